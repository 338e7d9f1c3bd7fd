# Builds tritium.bit.bin for a Kria KV260, in the current folder: four engines, one on each of the
# processor's HP ports.
#
#     vivado -mode batch -source hw/kv260/build.tcl
#
# UNTRIED: this script has never been run, since Vivado is not among the project's tools.

set here [file dirname [file normalize [info script]]]
set clock_mhz 250 ;# as in tritium.dtso

create_project -force tritium tritium_kv260 -part xck26-sfvc784-2LV-c
set_property board_part [lindex [get_board_parts -latest_file_version *:kv260_som:*] 0] \
    [current_project]
add_files [glob $here/../rtl/*.sv]
add_files $here/trit_kv260.v
update_compile_order -fileset sources_1

create_bd_design system
create_bd_cell -type module -reference trit_kv260 accelerator
create_bd_cell -type ip -vlnv xilinx.com:ip:proc_sys_reset reset
create_bd_cell -type ip -vlnv xilinx.com:ip:smartconnect registers
set_property -dict {CONFIG.NUM_SI 1 CONFIG.NUM_MI 1} [get_bd_cells registers]

set ps [create_bd_cell -type ip -vlnv xilinx.com:ip:zynq_ultra_ps_e ps]
apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e -config {apply_board_preset 1} $ps
set_property -dict [list \
    CONFIG.PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ $clock_mhz \
    CONFIG.PSU__USE__M_AXI_GP0 1 \
    CONFIG.PSU__MAXIGP0__DATA_WIDTH 128 \
    CONFIG.PSU__USE__M_AXI_GP1 0 \
    CONFIG.PSU__USE__M_AXI_GP2 0 \
    CONFIG.PSU__USE__IRQ0 1 \
    CONFIG.PSU__HIGH_ADDRESS__ENABLE 1] $ps

set clocked {ps/maxihpm0_fpd_aclk reset/slowest_sync_clk registers/aclk accelerator/aclk}
foreach engine {0 1 2 3} {
    # Vivado numbers the ports HP0 to HP3 as GP2 to GP5.
    set port [expr {$engine + 2}]
    set_property -dict [list \
        CONFIG.PSU__USE__S_AXI_GP$port 1 \
        CONFIG.PSU__SAXIGP${port}__DATA_WIDTH 128] $ps
    connect_bd_intf_net [get_bd_intf_pins accelerator/m${engine}_axi] \
        [get_bd_intf_pins ps/S_AXI_HP${engine}_FPD]
    lappend clocked ps/saxihp${engine}_fpd_aclk
}

connect_bd_intf_net [get_bd_intf_pins ps/M_AXI_HPM0_FPD] [get_bd_intf_pins registers/S00_AXI]
connect_bd_intf_net [get_bd_intf_pins registers/M00_AXI] [get_bd_intf_pins accelerator/s_axil]
connect_bd_net [get_bd_pins ps/pl_clk0] [get_bd_pins $clocked]
connect_bd_net [get_bd_pins ps/pl_resetn0] [get_bd_pins reset/ext_reset_in]
connect_bd_net [get_bd_pins reset/peripheral_aresetn] \
    [get_bd_pins {registers/aresetn accelerator/aresetn}]
connect_bd_net [get_bd_pins accelerator/irq] [get_bd_pins ps/pl_ps_irq0]

assign_bd_address -offset 0xA0000000 -range 4K [get_bd_addr_segs accelerator/s_axil/*]
assign_bd_address
validate_bd_design
save_bd_design

add_files [make_wrapper -top -files [get_files system.bd]]
set_property top system_wrapper [current_fileset]
launch_runs impl_1 -to_step write_bitstream -jobs 4
wait_on_run impl_1
if {[get_property PROGRESS [get_runs impl_1]] ne "100%"} {
    error "The build failed. Its logs are in tritium_kv260/tritium.runs."
}
if {[get_property STATS.WNS [get_runs impl_1]] < 0} {
    error "Timing is not met at $clock_mhz MHz. Lower the clock, here and in tritium.dtso."
}

# The kernel's FPGA manager takes the bitstream in bootgen's form.
file copy -force tritium_kv260/tritium.runs/impl_1/system_wrapper.bit tritium.bit
set recipe [open tritium.bif w]
puts $recipe {all: { [destination_device = pl] tritium.bit }}
close $recipe
exec bootgen -w -arch zynqmp -image tritium.bif -o tritium.bit.bin

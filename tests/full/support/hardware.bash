# shellcheck shell=bash
# Sourced, after builds.bash, by the checks that need the simulated hardware.

# prepare_hardware TARGET... builds those, with the simulations in them.
prepare_hardware() (
    scripts/install-packages build test verilator
    mkdir -p "$TRITIUM_BUILD"
    exec 9>"$TRITIUM_BUILD/hardware.lock" # checks run side by side, and share this build
    flock 9
    # The build may be older than Verilator; configuring it again brings the backends in.
    cmake -S . -B "$TRITIUM_BUILD" -G Ninja --log-level=WARNING -DTRITIUM_TESTS=ON >/dev/null
    ninja -C "$TRITIUM_BUILD" --quiet "$@"
)

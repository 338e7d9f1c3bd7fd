# Gathers what Verilator generated in FOLDER, under names of its own, into two files: cold.cpp has
# the code that runs once, and hot.cpp the rest.
file(GLOB hot RELATIVE ${FOLDER} ${FOLDER}/V*.cpp)
list(TRANSFORM hot REPLACE ".+" "#include \"\\0\"\n")
set(cold ${hot})
list(FILTER hot EXCLUDE REGEX "__Slow|__Syms")
list(FILTER cold INCLUDE REGEX "__Slow|__Syms")
file(WRITE ${FOLDER}/hot.cpp ${hot})
file(WRITE ${FOLDER}/cold.cpp ${cold})

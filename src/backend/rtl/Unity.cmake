# Writes FOLDER/model.cpp, which includes all that Verilator generated there under names of its own.
file(GLOB sources RELATIVE ${FOLDER} ${FOLDER}/V*.cpp)
list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
file(WRITE ${FOLDER}/model.cpp ${sources})

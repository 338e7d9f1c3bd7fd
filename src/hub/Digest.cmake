# Writes converter_digest.c from the contents of SOURCES.
foreach(source ${SOURCES})
  file(SHA256 ${source} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 16 digest)
file(WRITE converter_digest.c "const char tri_converter_digest[] = \"${digest}\";\n")

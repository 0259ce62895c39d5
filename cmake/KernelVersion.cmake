# A script that writes the header OUTPUT, with a hash of all that decides how fast the kernels
# are: the files in the list SOURCES, and the compiler and flags in BUILD.

set(text "${BUILD}")
foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} hash)
  string(APPEND text " ${hash}")
endforeach()
string(SHA256 version "${text}")
file(WRITE ${OUTPUT} "#pragma once
namespace tune::tuning {
constexpr const char *kernelVersion = \"${version}\";
} // namespace tune::tuning
")

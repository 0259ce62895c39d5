# What the wheel holds besides Python. It has one copy of the compiler: libtune_compiler also
# holds the tools that need MLIR, and their programs only call it.

add_custom_target(TuneWheel)

target_sources(tune_compiler PRIVATE Dialects.cpp Streams.c)
target_link_options(tune_compiler PRIVATE LINKER:--wrap=stdout LINKER:--wrap=stderr)

foreach(tool tune tune-opt tune-translate)
  string(MAKE_C_IDENTIFIER ${tool} name)
  set(source ${PROJECT_SOURCE_DIR}/tools/${tool}/${tool}.cpp)
  add_library(${name}_main OBJECT ${source})
  target_compile_definitions(${name}_main PRIVATE
    TUNE_VERSION="${PROJECT_VERSION}" TUNE_MAIN=${name}_main)
  target_compile_options(${name}_main PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/Main.h)
  target_link_libraries(${name}_main PRIVATE TuneDriver TuneRegistration)
  target_link_libraries(tune_compiler PRIVATE ${name}_main)

  add_executable(${name}_launcher Launcher.c)
  target_compile_definitions(${name}_launcher PRIVATE TUNE_MAIN=${name}_main)
  target_link_libraries(${name}_launcher PRIVATE tune_compiler)
  set_target_properties(${name}_launcher PROPERTIES
    OUTPUT_NAME ${tool} INSTALL_RPATH $ORIGIN/../lib
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  install(TARGETS ${name}_launcher DESTINATION tune_mlir/bin)
  add_dependencies(TuneWheel ${name}_launcher)
endforeach()

# A wheel cannot hold links, so each library has one name. It is not that of an installed copy,
# which the process may have loaded too.
foreach(part runtime compiler)
  set_property(TARGET tune_${part} PROPERTY VERSION)
  set_property(TARGET tune_${part} PROPERTY SOVERSION)
  set_target_properties(tune_${part} PROPERTIES
    OUTPUT_NAME tune_mlir_${part} INSTALL_RPATH $ORIGIN)
endforeach()
set_target_properties(TunePython PROPERTIES INSTALL_RPATH $ORIGIN/lib)

# The module throws exceptions to nanobind's backend, so both must use the system's libstdc++.
# With an old release's headers, it calls nothing that an old system lacks.
set(TUNE_MODULE_CXX_HEADERS "" CACHE STRING "Folders of libstdc++'s headers, for the module")
foreach(folder IN LISTS TUNE_MODULE_CXX_HEADERS)
  target_compile_options(TunePython PRIVATE -stdlib++-isystem${folder})
endforeach()

install(TARGETS tune_compiler tune_runtime DESTINATION tune_mlir/lib)
install(TARGETS tune-run DESTINATION tune_mlir/bin)
install(TARGETS TunePython DESTINATION tune_mlir)
add_dependencies(TuneWheel TunePython tune-run)

# scripts/build-wheel.sh adds the licences of what comes from conda-forge.
file(GLOB licence ${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${licence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME nanobind.txt)
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "*/" end)
string(SUBSTRING "${header}" 0 ${end} notice)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${notice}*/\n")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt
  DESTINATION ${SKBUILD_METADATA_DIR}/licenses)

# What `cmake --install` and CPack deliver. The result can be moved as a whole.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Tune)

# tune_install(target name): installs the target, if it is built, as Tune::name.
function(tune_install target name)
  if(NOT TARGET ${target})
    return()
  endif()
  # MLIR's libraries may lie outside the loader's path.
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} EXPORT Tune
    LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

tune_install(tune_runtime runtime)
tune_install(tune_runtime_static runtime_static)
tune_install(tune_tidl tidl)
tune_install(tune_compiler compiler)
tune_install(TunePlugin plugin)
foreach(tool tune tune-opt tune-run tune-translate)
  tune_install(${tool} ${tool})
endforeach()

set_target_properties(tidl_api PROPERTIES INSTALL_RPATH $ORIGIN/../..)
install(TARGETS tidl_api LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/tune/tidl)

set(headers Error.h Runtime.h Subgraph.h Tidl.h)
set(pkg_config_files tune-runtime.pc)
if(TUNE_BUILD_COMPILER)
  list(APPEND headers Compiler.h)
  list(APPEND pkg_config_files tune-compiler.pc)
endif()
list(TRANSFORM headers PREPEND include/tune-c/)
install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tune-c)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(EXPORT Tune NAMESPACE Tune:: FILE TuneTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/TuneConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES
  cmake/package/TuneConfig.cmake cmake/package/TuneAddModel.cmake
  cmake/package/EmbeddedModel.c.in cmake/package/EmbeddedModel.h.in
  ${PROJECT_BINARY_DIR}/package/TuneConfigVersion.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(file IN LISTS pkg_config_files)
  configure_file(cmake/package/${file}.in package/${file} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${file}
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(TUNE_BUILD_COMPILER)
  set(CPACK_PACKAGE_NAME tune-mlir)
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Quantizes and tunes neural networks for the CPU")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The compiler, its tools, the runtime, and their C headers.")
  # Both hold the runtime.
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS tune-mlir-runtime)
  set(CPACK_DEBIAN_PACKAGE_REPLACES tune-mlir-runtime)
  set(CPACK_DEBIAN_PACKAGE_PROVIDES "tune-mlir-runtime (= ${PROJECT_VERSION})")
  # Misled by a link in the -dev package, dpkg-shlibdeps sometimes misses this one.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libllvm${LLVM_VERSION_MAJOR})
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS mlir-${LLVM_VERSION_MAJOR}-tools)
else()
  set(CPACK_PACKAGE_NAME tune-mlir-runtime)
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs neural networks that tune has compiled")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The runtime and its C headers.")
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "The tune project")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/cmake/package/triggers)
include(CPack)

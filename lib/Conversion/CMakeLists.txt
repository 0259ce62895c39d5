tune_add_library(TuneConversion
  SOURCES LowerToKernels.cpp
  LINK TuneKernelDialect TuneTransforms)

add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Conversion
                 ${PROJECT_BINARY_DIR}/include/tune/Conversion)
add_subdirectory(Linalg)
add_subdirectory(Offload)
add_subdirectory(Tosa)

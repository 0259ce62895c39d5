add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Target/TFLite
                 ${PROJECT_BINARY_DIR}/include/tune/Target/TFLite)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/Schema_generated.h
  COMMAND ${TUNE_FLATC} --cpp --scoped-enums -o ${generated}
          ${CMAKE_CURRENT_SOURCE_DIR}/Schema.fbs
  DEPENDS Schema.fbs
  VERBATIM)

tune_add_library(TuneTFLite
  SOURCES
    ${generated}/Schema_generated.h
    Export.cpp
    Import.cpp
    ModelFile.cpp
    ModelReader.cpp
    Names.cpp
    OpTable.cpp
    Operation.cpp
    Ops/Arithmetic.cpp
    Ops/Constants.cpp
    Ops/Dense.cpp
    Ops/Functions.cpp
    Ops/Images.cpp
    Ops/Indexing.cpp
    Ops/Norms.cpp
    Ops/Reductions.cpp
    Ops/Shapes.cpp
    Ops/Slicing.cpp
    Ops/Windows.cpp
    RangeWriter.cpp
    TensorReader.cpp
  LINK TuneDialect
  LINK_PRIVATE TuneImport TuneSupport TuneTransforms
  DEPENDS TuneTFLiteIncGen
)
target_include_directories(TuneTFLite PRIVATE .)
target_include_directories(TuneTFLite SYSTEM PRIVATE ${generated})

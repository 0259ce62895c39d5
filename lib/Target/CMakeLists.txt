tune_add_library(TuneImport FOLDER Import LINK TuneDialect)
tune_add_library(TuneTargetTuned FOLDER Tuned LINK TuneBridge TuneKernelDialect)

tune_add_library(TuneOnnx FOLDER ONNX EXCEPT Export LINK TuneImport LINK_PRIVATE onnx_proto)
target_include_directories(TuneOnnx PRIVATE ONNX)
tune_add_library(TuneOnnxExport FOLDER ONNX/Export LINK TuneBridge LINK_PRIVATE onnx_proto)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/TFLite/generated)
add_custom_command(
  OUTPUT ${generated}/Schema_generated.h
  COMMAND ${TUNE_FLATC} --cpp --scoped-enums -o ${generated}
          ${CMAKE_CURRENT_SOURCE_DIR}/TFLite/Schema.fbs
  DEPENDS TFLite/Schema.fbs
  VERBATIM)
add_custom_target(TuneTFLiteSchema DEPENDS ${generated}/Schema_generated.h)
tune_add_library(TuneTFLite FOLDER TFLite EXCEPT Export LINK TuneBridge TuneImport
  DEPENDS TuneTFLiteSchema)
tune_add_library(TuneTFLiteExport FOLDER TFLite/Export LINK TuneBridge DEPENDS TuneTFLiteSchema)
target_include_directories(TuneTFLiteExport SYSTEM PRIVATE ${generated})
target_include_directories(TuneTFLite PRIVATE TFLite)
target_include_directories(TuneTFLite SYSTEM PRIVATE ${generated})

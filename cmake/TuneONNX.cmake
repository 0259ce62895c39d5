# Provides onnx_proto, the classes of ONNX's messages: the installed ones, or generated ones.

set(TUNE_ONNX_PROTO "$ENV{TUNE_ONNX_PROTO}" CACHE FILEPATH
  "An onnx-ml.proto to compile, where ONNX's C++ library is not installed")

find_package(Protobuf REQUIRED)
if(NOT TUNE_ONNX_PROTO)
  find_package(ONNX REQUIRED CONFIG)
  return()
endif()

block()
  set(folder ${PROJECT_BINARY_DIR}/onnx-proto)
  # The importer needs reflection, which the lite runtime lacks.
  file(READ ${TUNE_ONNX_PROTO} schema)
  string(REPLACE "option optimize_for = LITE_RUNTIME;" "" schema "${schema}")
  file(CONFIGURE OUTPUT ${folder}/onnx/onnx-ml.proto CONTENT "@schema@" @ONLY)
  file(CONFIGURE OUTPUT ${folder}/onnx/onnx_pb.h CONTENT "#include \"onnx/onnx-ml.pb.h\"\n")
  add_custom_command(
    OUTPUT ${folder}/onnx/onnx-ml.pb.cc ${folder}/onnx/onnx-ml.pb.h
    COMMAND protobuf::protoc --cpp_out=. onnx/onnx-ml.proto
    WORKING_DIRECTORY ${folder}
    DEPENDS ${folder}/onnx/onnx-ml.proto
    VERBATIM)
  add_library(onnx_proto STATIC ${folder}/onnx/onnx-ml.pb.cc)
  target_include_directories(onnx_proto SYSTEM PUBLIC ${folder})
  target_link_libraries(onnx_proto PUBLIC protobuf::libprotobuf)
  target_compile_options(onnx_proto PRIVATE -w $<$<CONFIG:Release>:-O1>)
  set_target_properties(onnx_proto PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endblock()

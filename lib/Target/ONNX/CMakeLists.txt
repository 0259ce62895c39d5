find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

tune_add_library(TuneOnnx
  SOURCES
    Census.cpp
    Import.cpp
    ModelReader.cpp
    Node.cpp
    NodeOrder.cpp
    Ops/Activations.cpp
    Ops/Arithmetic.cpp
    Ops/Attention.cpp
    Ops/Constants.cpp
    Ops/Convolutions.cpp
    Ops/Dense.cpp
    Ops/Einsum.cpp
    Ops/Gathers.cpp
    Ops/Logic.cpp
    Ops/Norms.cpp
    Ops/Pools.cpp
    Ops/Quantization.cpp
    Ops/Recurrences.cpp
    Ops/Reducing.cpp
    Ops/Resizing.cpp
    Ops/Shapes.cpp
    Ops/Slices.cpp
    Ops/WindowAttributes.cpp
    OpSurvey.cpp
    OpTable.cpp
    Scopes.cpp
    TensorReader.cpp
  LINK TuneDialect
  LINK_PRIVATE TuneImport TuneSupport onnx_proto
)
target_include_directories(TuneOnnx PRIVATE .)

add_subdirectory(Export)

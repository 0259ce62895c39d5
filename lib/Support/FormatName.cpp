//===- FormatName.cpp - The format that a file's name promises ------------===//

#include "tune/Support/FormatName.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

namespace tune {

/// Each format, with its extensions between spaces.
constexpr std::pair<std::string_view, std::string_view> formats[] = {
    {"a tuned model", ".tuned "},
    {"IR", ".mlir .mlirbc "},
    {"ONNX", ".onnx "},
    {"ONNX as text", ".onnxtxt .pbtxt "},
    {"ONNX Runtime's own format", ".ort "},
    {"TFLite", ".tflite .lite "},
    {"circle", ".circle "},
    {"TensorFlow or Keras", ".pb .keras "},
    {"PyTorch", ".pt .pth .pt2 .pte .ptl "},
    {"Core ML", ".mlmodel .mlpackage "},
    {"TensorRT", ".engine .trt "},
    {"another runtime's model", ".dlc .gguf .mnn .rknn .tosa .vmfb "},
    {"safetensors", ".safetensors "},
    {"HDF5", ".h5 .hdf5 "},
    {"one NumPy array", ".npy "},
    {"a NumPy archive", ".npz "},
    {"a table", ".csv .tsv "},
    {"JSON", ".json "},
    {"YAML", ".yaml .yml "},
    {"XML", ".xml "},
    {"HTML", ".html "}};

Status checkFormatName(const std::string &path,
                       const std::vector<std::string_view> &written) {
  std::string extension = std::filesystem::path(path).extension();
  for (char &letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  if (extension.empty() || std::ranges::count(written, extension) != 0)
    return {};
  for (const auto &[format, extensions] : formats) {
    if (extensions.find(extension + " ") == std::string_view::npos)
      continue;
    std::string expected;
    for (size_t i = 0; i < written.size(); ++i)
      expected += concat(i == 0                   ? ""
                         : i + 1 < written.size() ? ", "
                                                  : " or ",
                         "OUT", written[i]);
    return makeError("'", path, "' is a name for ", format,
                     ", which is not written here; expected ", expected);
  }
  return {};
}

} // namespace tune

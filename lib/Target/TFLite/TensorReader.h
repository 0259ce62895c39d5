//===- TensorReader.h - Types, parameters and constants ---------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_TENSORREADER_H
#define TUNE_LIB_TARGET_TFLITE_TENSORREADER_H

#include "ModelFile.h"
#include "tune/Target/Import/Quantized.h"

namespace tune::tflite {

/// The type of a tensor's values once read. 16-bit floats and int4 constants
/// are widened.
std::optional<rt::ElementType> elementType(const ModelFile &file,
                                           int32_t index);

/// F16 or BF16, if the file has the tensor so.
std::optional<rt::ElementType> shortFloatType(const ModelFile &file,
                                              int32_t index);

std::string typeName(const schema::Tensor &tensor);

/// Such as "sparse tensors", if that is why the tensor cannot be read.
std::optional<std::string> unsupportedKind(const ModelFile &file,
                                           int32_t index);

/// Nothing unless the tensor holds integers of at most 16 bits with a scale. A
/// wider one is a bias, whose scale follows from its op's other operands.
std::optional<importer::SourceParameters> readParameters(const ModelFile &file,
                                                         int32_t index);

/// Whether the file gives all of the tensor's elements, if it has any.
bool isConstant(const ModelFile &file, int32_t index);

/// The stored elements of a constant that is of no unsupported kind.
Result<importer::Value> readConstant(const ModelFile &file, int32_t index);

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_TENSORREADER_H

//===- Dims.h - Sizes given to symbolic dimensions --------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_DIMS_H
#define TUNE_TARGET_IMPORT_DIMS_H

#include "tune/Support/Result.h"

#include <cstdint>
#include <map>
#include <vector>

namespace tune {

/// The sizes wanted for each symbolic dimension, ascending.
using Dims = std::map<std::string, std::vector<int64_t>>;

/// One size for each of them: an entry point.
using DimSizes = std::map<std::string, int64_t>;

/// What `--dim` calls an open dimension that has no name, or a placeholder.
inline std::string nameOfAxis(size_t axis) { return concat("axis", axis); }

/// Adds `NAME=16,32,64`, the argument of `--dim`.
Status addDim(Dims &dims, std::string_view argument);

/// Every combination, with the last name varying fastest. With no dimensions
/// there is one, which is empty.
std::vector<DimSizes> combine(const Dims &dims);

} // namespace tune

#endif // TUNE_TARGET_IMPORT_DIMS_H

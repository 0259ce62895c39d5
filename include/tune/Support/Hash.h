//===- Hash.h - Hashes that files store -------------------------*- C++ -*-===//

#ifndef TUNE_SUPPORT_HASH_H
#define TUNE_SUPPORT_HASH_H

#include <string>

namespace tune {

/// The same on every machine, as 16 hexadecimal digits.
std::string hashBytes(std::string_view bytes);

/// Hashes of a source model's own content, which no importer or fusion changes.
/// Empty for a model that came as IR.
struct SourceIdentity {
  /// Of its ops and their results' names, so that retraining keeps it.
  std::string structure;
  /// Of all that its results depend on.
  std::string weights;
};

} // namespace tune

#endif // TUNE_SUPPORT_HASH_H

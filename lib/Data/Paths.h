//===- Paths.h - Files in folders and lists ---------------------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_PATHS_H
#define TUNE_LIB_DATA_PATHS_H

#include "tune/Support/Result.h"

#include <vector>

namespace tune::data {

using Paths = std::vector<std::string>;

/// What a file's name says that it is.
enum class FileKind {
  Numpy,
  /// JPEG or PNG.
  Image,
  /// An image in a format that is not read.
  OtherImage,
  /// Such as `.bin`.
  Raw,
  Table,
  /// Other text that people keep beside their data, such as a README.
  Note,
  Unknown
};

FileKind kindOfFile(std::string_view path);

/// Whether `text` ends in something like an extension.
bool looksLikeFile(std::string_view text);

/// Entries in the order of their names, with numbers by value. Hidden files and
/// those that desktops leave behind are not among them.
struct Listing {
  Paths files;
  Paths folders;
};

Result<Listing> listFolder(const std::string &folder);

/// The files of a folder, and then those below each of its subfolders.
Result<Paths> listTree(const std::string &folder);

/// The file that `list` means by `name`: one beside the list or one in the
/// working directory. Nothing if there is none, and an error if there are two.
Result<std::optional<std::string>> findListedFile(const std::string &list,
                                                  std::string_view name);

/// The same, where there must be one. Errors do not name the list.
Result<std::string> requireListedFile(const std::string &list,
                                      std::string_view name);

Error atLine(const std::string &path, size_t line, const Error &cause);

} // namespace tune::data

#endif // TUNE_LIB_DATA_PATHS_H

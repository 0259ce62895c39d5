//===- Paths.cpp - Files in folders and lists -----------------------------===//

#include "Paths.h"

#include "Text.h"
#include "tune/Support/InputLog.h"

#include <algorithm>
#include <filesystem>

namespace fs = std::filesystem;

namespace tune::data {
namespace {

bool isAmong(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) != 0;
}

bool isStray(const std::string &name) {
  return name.starts_with('.') || name.ends_with('~') ||
         name.ends_with(":Zone.Identifier") ||
         isAmong(toLower(name),
                 "thumbs.db ehthumbs.db desktop.ini __macosx __pycache__ "
                 "@eadir $recycle.bin lost+found icon\r");
}

/// Pads numbers with zeros, so that "2.npz" sorts before "10.npz".
std::string sortKey(const std::string &name) {
  constexpr size_t width = 20;
  std::string key;
  for (size_t i = 0; i < name.size();) {
    size_t end = std::min(name.find_first_not_of("0123456789", i), name.size());
    if (end > i)
      key.append(width - std::min(width, end - i), '0');
    end = std::max(end, i + 1);
    key += name.substr(i, end - i);
    i = end;
  }
  return key;
}

/// `above` holds the folders on the way here, to which a link may lead back.
Status addTree(const std::string &folder, Paths &above, Paths &files) {
  std::error_code error;
  for (const std::string &outer : above)
    if (fs::equivalent(outer, folder, error))
      return {};
  Result<Listing> listing = listFolder(folder);
  TUNE_TRY(listing);
  files.insert(files.end(), listing->files.begin(), listing->files.end());
  above.push_back(folder);
  for (const std::string &inner : listing->folders)
    TUNE_TRY(addTree(inner, above, files));
  above.pop_back();
  return {};
}

} // namespace

FileKind kindOfFile(std::string_view path) {
  using enum FileKind;
  constexpr std::pair<FileKind, std::string_view> extensions[] = {
      {Numpy, "npz npy"},
      {Image, "jpg jpeg jpe jfif png"},
      {OtherImage, "bmp gif webp tif tiff heic heif avif jxl jp2 ppm pgm"},
      {Raw, "bin raw dat data"},
      {Table, "csv tsv"},
      {Note, "txt lst list md rst json xml yaml yml toml log py sh ipynb"}};
  std::string name = toLower(path.substr(path.find_last_of("/\\") + 1));
  if (size_t dot = name.rfind('.'); dot != std::string::npos)
    for (const auto &[kind, words] : extensions)
      if (isAmong(name.substr(dot + 1), words))
        return kind;
  return isAmong(name, "readme license licence") ? Note : Unknown;
}

bool looksLikeFile(std::string_view text) {
  size_t dot = text.rfind('.');
  if (dot == text.npos)
    return false;
  std::string extension = toLower(text.substr(dot + 1));
  return !extension.empty() && extension.front() >= 'a' &&
         extension.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") ==
             extension.npos;
}

Result<Listing> listFolder(const std::string &folder) {
  TUNE_TRY(InputLog::note(folder));
  std::vector<std::tuple<std::string, std::string, bool>> entries;
  std::error_code error;
  for (fs::directory_iterator item(folder, error), end; !error && item != end;
       item.increment(error)) {
    std::string name = item->path().filename();
    // A broken link counts as a file, so that reading it says what is wrong.
    std::error_code broken;
    if (!isStray(name) && !item->is_other(broken))
      entries.emplace_back(sortKey(name), item->path(),
                           item->is_directory(broken));
  }
  if (error)
    return makeError("cannot read '", folder, "': ", toLower(error.message()));
  std::ranges::sort(entries);
  Listing listing;
  for (auto &[key, path, isFolder] : entries)
    (isFolder ? listing.folders : listing.files).push_back(std::move(path));
  return listing;
}

Result<Paths> listTree(const std::string &folder) {
  Paths above, files;
  TUNE_TRY(addTree(folder, above, files));
  return files;
}

Result<std::optional<std::string>> findListedFile(const std::string &list,
                                                  std::string_view name) {
  std::string slashed(name);
  std::ranges::replace(slashed, '\\', '/');
  Paths spellings{std::string(name), slashed, compose(slashed),
                  decompose(slashed)};
  spellings.erase(std::unique(spellings.begin(), spellings.end()),
                  spellings.end());
  for (const std::string &here : spellings) {
    std::string beside = fs::path(list).parent_path() / here;
    std::error_code error;
    bool isHere = fs::is_regular_file(here, error);
    bool isBeside = fs::is_regular_file(beside, error);
    if (isHere && isBeside && !fs::equivalent(here, beside, error))
      return makeError("'", name, "' may be '", beside, "' or the file in the ",
                       "working directory; run from another directory, or list "
                       "absolute paths");
    if (isHere || isBeside)
      return std::optional(isBeside ? beside : here);
  }
  return std::optional<std::string>();
}

Result<std::string> requireListedFile(const std::string &list,
                                      std::string_view name) {
  auto found = findListedFile(list, name);
  TUNE_TRY(found);
  if (*found)
    return **found;
  return makeError("there is no file '", name, "'",
                   name.starts_with('/')
                       ? ""
                       : " beside the list or in the working directory");
}

Error atLine(const std::string &path, size_t line, const Error &cause) {
  return makeError("'", path, "', line ", line, ": ", cause.message);
}

} // namespace tune::data

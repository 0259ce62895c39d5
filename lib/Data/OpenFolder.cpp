//===- OpenFolder.cpp - What a folder holds -------------------------------===//

#include "ClassLabels.h"
#include "Sources.h"

#include <algorithm>
#include <filesystem>

namespace tune::data {
namespace {

Paths select(const Paths &files, std::initializer_list<FileKind> kinds) {
  Paths selected;
  for (const std::string &file : files)
    if (std::ranges::count(kinds, kindOfFile(file)) != 0)
      selected.push_back(file);
  return selected;
}

Error ambiguous(const std::string &folder, const std::string &file,
                const std::string &image) {
  return makeError("'", folder, "': holds both '", file, "' and '", image,
                   "'; say which are the samples with --input-data-format (or "
                   "--validation-format) ",
                   kindOfFile(file) == FileKind::Numpy ? "numpy" : "dir",
                   " or images");
}

Error holdsNone(const std::string &folder, std::string_view what) {
  return makeError("'", folder, "' is a directory with no ", what);
}

/// Each subfolder is a class. Nothing if the images are not sorted so.
std::optional<Result<ClassLabels>> labelByFolder(const std::string &folder,
                                                 const Listing &listing,
                                                 const Paths &images,
                                                 ClassOrder order) {
  // Listing a folder's path and a name joins them in this way.
  size_t start = (std::filesystem::path(folder) / "").string().size();
  std::vector<std::string> names, classes;
  for (const std::string &image : images)
    if (size_t end = image.find('/', start); end != std::string::npos)
      names.push_back(image.substr(start, end - start));
  if (names.empty())
    return std::nullopt;
  if (names.size() != images.size())
    return makeError("'", images.front(), "' lies outside the class folders, ",
                     "so it has no label");
  for (const std::string &inner : listing.folders)
    classes.push_back(inner.substr(start));
  ClassLabels labels = numberClasses(folder, names, std::move(classes), order);
  if (labels.names.count == 1)
    return std::nullopt;
  return labels;
}

Result<Opened> openImages(const std::string &folder, const Listing &listing,
                          const Paths &tree, const Settings &settings) {
  using enum FileKind;
  Paths images = select(tree, {Image});
  if (images.empty()) {
    Paths others = select(tree, {OtherImage});
    return holdsNone(folder, concat("JPEG or PNG image",
                                    others.empty() ? ""
                                                   : "; convert those like '" +
                                                         others.front() + "'"));
  }
  auto source = createImageSource(folder, images, settings.images);
  if (Paths rest = select(tree, {OtherImage, Unknown}); !rest.empty())
    source->addWarning(concat(
        "'", rest.front(), "' ",
        rest.size() == 1 ? "is" : concat("and ", rest.size() - 1, " more are"),
        " left out: only JPEG and PNG images are read"));
  if (auto labels = labelByFolder(folder, listing, images, settings.classOrder))
    source = withLabels(std::move(source), std::move(*labels));
  return Opened{std::move(source), std::move(images)};
}

Result<Opened> openRecords(const std::string &folder, const Listing &listing,
                           const Settings &settings) {
  using enum FileKind;
  Paths files = select(listing.files, {Raw, Unknown});
  if (files.empty() && settings.format == DataFormat::Directory)
    files = listing.files;
  if (files.empty())
    return holdsNone(folder, "samples, expected NumPy files, JPEG or PNG "
                             "images, or raw records");
  std::vector<Paths> records;
  for (const std::string &file : files)
    records.push_back({file});
  auto source = openRaw(folder, records);
  TUNE_TRY(source);
  return Opened{std::move(*source), std::move(files)};
}

} // namespace

Result<Opened> openFolder(const std::string &path, const Settings &settings) {
  using enum FileKind;
  Result<Listing> listing = listFolder(path);
  TUNE_TRY(listing);
  Paths arrays = select(listing->files, {Numpy});
  switch (settings.format) {
  case DataFormat::Numpy:
    if (arrays.empty())
      return holdsNone(path, ".npz or .npy file");
    return openFiles(path, std::move(arrays), settings);
  case DataFormat::Directory:
    return openRecords(path, *listing, settings);
  case DataFormat::Hdf5:
  case DataFormat::List:
  case DataFormat::Table:
    return makeError("'", path, "': is a directory, but the format that is ",
                     "given is that of a file");
  case DataFormat::Detect:
    if (arrays.empty())
      break;
    if (Paths images = select(listing->files, {Image}); !images.empty())
      return ambiguous(path, arrays.front(), images.front());
    return openFiles(path, std::move(arrays), settings);
  case DataFormat::Images:
    break;
  }

  Result<Paths> tree = listTree(path);
  TUNE_TRY(tree);
  if (settings.format == DataFormat::Detect) {
    Paths images = select(*tree, {Image, OtherImage});
    if (images.empty())
      return openRecords(path, *listing, settings);
    if (Paths raw = select(listing->files, {Raw}); !raw.empty())
      return ambiguous(path, raw.front(), images.front());
  }
  return openImages(path, *listing, *tree, settings);
}

} // namespace tune::data

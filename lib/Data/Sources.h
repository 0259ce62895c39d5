//===- Sources.h - The kinds of sample source -------------------*- C++ -*-===//
//
// `path` is always the DATA that the user gave, for messages.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_DATA_SOURCES_H
#define TUNE_LIB_DATA_SOURCES_H

#include "Paths.h"
#include "Settings.h"
#include "tune/Data/SampleSource.h"

namespace tune::data {

/// A source, with the file of each sample or image if each has its own.
struct Opened {
  std::unique_ptr<SampleSource> source;
  Paths files;
};

Result<Opened> openFolder(const std::string &path, const Settings &settings);
Result<Opened> openList(const std::string &path, const Settings &settings);
Result<Opened> openTable(const std::string &path, const Settings &settings);

/// Images, NumPy files or raw records, as their names say. At least one.
Result<Opened> openFiles(const std::string &path, Paths files,
                         const Settings &settings);

Result<std::unique_ptr<SampleSource>> openNumpy(const std::string &path);
Result<std::unique_ptr<SampleSource>> openNumpyFiles(const std::string &path,
                                                     const Paths &files);

bool isHdf5(const std::string &path);
Result<std::unique_ptr<SampleSource>> openHdf5(const std::string &path);

/// A record is one file with all inputs, or one file for each input.
Result<std::unique_ptr<SampleSource>>
openRaw(const std::string &path, const std::vector<Paths> &records);

std::unique_ptr<SampleSource> createImageSource(const std::string &path,
                                                Paths files,
                                                const ImageSettings &settings);

std::unique_ptr<SampleSource> createRandomSource(int64_t count, uint32_t seed);

} // namespace tune::data

#endif // TUNE_LIB_DATA_SOURCES_H

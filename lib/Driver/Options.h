//===- Options.h - Options that several commands take -----------*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_OPTIONS_H
#define TUNE_LIB_DRIVER_OPTIONS_H

#include "Command.h"
#include "tune/Data/ReadOptions.h"

namespace tune::driver {

/// The options of all groups, in order.
std::vector<Option>
joinOptions(std::initializer_list<std::vector<Option>> groups);

/// `--input-shape` and `--dim`, for readModelFile().
std::vector<Option> shapeOptions();

/// How samples are read, for readModelFile().
std::vector<Option> dataOptions(data::DataUse use);

/// `--jobs` and `--json`.
std::vector<Option> runOptions();

/// Reads a number of threads, if the option was given.
Status readCount(const Arguments &arguments, const std::string &name,
                 int &count);

/// Fails if `written` cannot be written or is one of `others`. Empty paths
/// stand for no file.
Status checkOutput(const std::string &written,
                   const std::vector<std::string> &others);

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_OPTIONS_H

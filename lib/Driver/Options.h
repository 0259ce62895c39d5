//===- Options.h - Options that several commands take -----------*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_OPTIONS_H
#define TUNE_LIB_DRIVER_OPTIONS_H

#include "tune/Data/ReadOptions.h"
#include "tune/Driver/Command.h"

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

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_OPTIONS_H

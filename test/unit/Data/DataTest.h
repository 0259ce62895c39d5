//===- DataTest.h - Making NumPy files for tests ----------------*- C++ -*-===//

#ifndef TUNE_TEST_UNIT_DATA_DATATEST_H
#define TUNE_TEST_UNIT_DATA_DATATEST_H

#include "../Support/TestSupport.h"
#include "tune/Data/SampleSource.h"
#include "tune/Support/File.h"

#include <numeric>
#include <zip.h>

namespace tune::test {

using rt::ElementType;
using Inputs = std::vector<data::InputSpec>;
using Floats = std::vector<float>;

inline Floats ramp(size_t count, float first = 0) {
  Floats values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// An `.npy` file whose shape is given in Python's syntax.
template <typename T>
std::string npy(std::string_view type, std::string_view shape,
                const std::vector<T> &values, bool fortranOrder = false) {
  std::string header =
      concat("{'descr': ",
             type.starts_with('[') ? concat(type) : concat("'", type, "'"),
             ", 'fortran_order': ", fortranOrder ? "True" : "False",
             ", 'shape': ", shape, ", }\n");
  return concat("\x93NUMPY",
                std::string{1, 0, static_cast<char>(header.size()), 0}, header,
                std::string_view(reinterpret_cast<const char *>(values.data()),
                                 values.size() * sizeof(T)));
}

class DataTest : public FolderTest {
protected:
  std::string file() const { return path("data"); }

  void save(std::string_view bytes) { ASSERT_TRUE(writeFile(file(), bytes)); }

  void saveNpz(const std::vector<std::pair<std::string, std::string>> &arrays,
               int method = ZIP_CM_STORE) {
    zip *archive = zip_open(file().c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto &[name, bytes] : arrays) {
      zip_int64_t index = zip_file_add(
          archive, (name + ".npy").c_str(),
          zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
      zip_set_file_compression(archive, index, method, 0);
    }
    ASSERT_EQ(zip_close(archive), 0);
  }

  Result<std::unique_ptr<data::SampleReader>> open(const Inputs &inputs) const {
    auto source = data::openSamples(file());
    TUNE_TRY(source);
    return (*source)->createReader(inputs);
  }

  /// All samples, one after another, for a model with the one input "x".
  template <typename T = float>
  Result<std::vector<T>> readAll(const rt::Shape &shape,
                                 ElementType type = ElementType::F32) const {
    auto reader = open({{"x", type, shape}});
    TUNE_TRY(reader);
    int64_t size = rt::elementCount(shape);
    std::vector<T> values((*reader)->count() * size);
    for (int64_t i = 0; i < (*reader)->count(); ++i) {
      void *buffers[] = {&values[i * size]};
      TUNE_TRY((*reader)->read(i, buffers));
    }
    return values;
  }
};

} // namespace tune::test

#endif // TUNE_TEST_UNIT_DATA_DATATEST_H

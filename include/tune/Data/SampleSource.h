//===- SampleSource.h - Streams of model inputs -----------------*- C++ -*-===//
//
// A source is opened without a model and can say which shapes it holds. Given
// the model's inputs, it makes readers. Every error names the file.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_DATA_SAMPLESOURCE_H
#define TUNE_DATA_SAMPLESOURCE_H

#include "tune/Data/ReadOptions.h"
#include "tune/Runtime/Tensor.h"
#include "tune/Support/Named.h"

namespace tune::data {

/// What one run of the model takes for one input.
struct InputSpec {
  std::string name;
  rt::ElementType type = rt::ElementType::F32;
  /// A negative dimension takes whatever size a sample has.
  rt::Shape shape;
  /// Whether the model keeps what lies along the first axis apart. Only then is
  /// an array cut into samples along it.
  bool hasBatchAxis = true;
};

/// An array as the file holds it, with all its samples. Samples that are stored
/// apart count as one array that holds the largest.
struct StoredArray {
  std::string name;
  /// Such as "float64".
  std::string type;
  rt::Shape shape;
};

/// The names of classes that labels were made from.
struct ClassNames {
  /// 0 if the labels are plain class numbers.
  int64_t count = 0;
  /// The names are numbers and were taken as the labels, but as text they would
  /// sort otherwise, and no option says which is meant.
  bool areAmbiguous = false;
};

/// Reads samples for one thread. A sample is what one run of the model takes.
class SampleReader {
public:
  virtual ~SampleReader() = default;

  /// At least 1.
  virtual int64_t count() const = 0;

  /// The shape of each input in a sample, which must exist. A batch for which
  /// too few items are left has a shorter first axis than its input.
  virtual std::vector<rt::Shape> shapes(int64_t sample) const = 0;

  /// Fills one buffer for each input, of its size in this sample and aligned
  /// for its type. Any order works; ascending is fastest, also with gaps.
  virtual Status read(int64_t sample, std::span<void *const> buffers) = 0;

  /// The file that holds this sample and no other, or nothing.
  virtual std::string origin(int64_t sample) const { return ""; }
  /// Such as "sample 3" or "sample 3 ('cats/a.jpg')".
  std::string describe(int64_t sample) const;

  virtual bool hasLabels() const { return false; }

  virtual ClassNames classNames() const { return {}; }

  /// The class numbers of all samples, in order: count() of them, times the
  /// batch size if that is above 1. A short batch repeats its last. Labels are
  /// not checked before this call.
  virtual Result<std::vector<int64_t>> readLabels();
};

/// Its methods may be called from several threads at once.
class SampleSource {
public:
  virtual ~SampleSource() = default;

  /// What is known of the samples' shapes, which may be nothing. A source with
  /// no names or layout of its own takes them from `inputs`, whatever their
  /// types.
  virtual std::vector<StoredArray>
  arrays(std::span<const InputSpec> inputs) const {
    return {};
  }

  /// Whether each sample is stored apart, with shapes of its own.
  virtual bool isRagged() const { return false; }

  /// Whether each part that is stored apart may hold several samples.
  virtual bool holdsBatches() const { return false; }

  virtual bool holdsImages() const { return false; }

  /// Checks that the data suits `inputs`. Readers are independent of each other
  /// and of the source, so each thread makes its own.
  virtual Result<std::unique_ptr<SampleReader>>
  createReader(std::span<const InputSpec> inputs) const = 0;

  /// What the user should be told once.
  const std::vector<std::string> &warnings() const { return notes; }
  /// Only before the source is shared.
  void addWarning(std::string text) { notes.push_back(std::move(text)); }

private:
  std::vector<std::string> notes;
};

/// In place of a path, this stands for seeded random samples.
constexpr std::string_view randomData = "random";

/// Opens any kind of DATA that docs/data.md describes.
Result<std::unique_ptr<SampleSource>>
openSamples(const std::string &path, const ReadOptions &options = {});

/// The samples that a compile is given. Copies share one open source.
class Samples : public Named {
public:
  Samples() = default;
  explicit Samples(std::string path) : Named(std::move(path)) {}
  Samples(std::string name, std::shared_ptr<const SampleSource> given)
      : Named(std::move(name)), given(std::move(given)) {}

  /// Opens them anew only if they are to be read in another way than before.
  Result<std::shared_ptr<const SampleSource>>
  open(const ReadOptions &options) const;

private:
  struct State {
    std::mutex mutex;
    ReadOptions options;
    std::shared_ptr<const SampleSource> source;
  };
  std::shared_ptr<const SampleSource> given;
  std::shared_ptr<State> state = std::make_shared<State>();
};

} // namespace tune::data

#endif // TUNE_DATA_SAMPLESOURCE_H

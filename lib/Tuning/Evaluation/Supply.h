//===- Supply.h - The inputs that samples may leave out ---------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_EVALUATION_SUPPLY_H
#define TUNE_LIB_TUNING_EVALUATION_SUPPLY_H

#include "tune/Data/SampleSource.h"
#include "tune/Runtime/State.h"

#include <functional>

namespace tune::tuning {

using ReaderResult = Result<std::unique_ptr<data::SampleReader>>;

/// Has the samples of another reader.
class WrappingReader : public data::SampleReader {
public:
  explicit WrappingReader(std::unique_ptr<data::SampleReader> inner)
      : inner(std::move(inner)) {}

  int64_t count() const override { return inner->count(); }
  std::vector<rt::Shape> shapes(int64_t sample) const override {
    return inner->shapes(sample);
  }
  std::string origin(int64_t sample) const override {
    return inner->origin(sample);
  }
  bool hasLabels() const override { return inner->hasLabels(); }
  data::ClassNames classNames() const override { return inner->classNames(); }
  Result<std::vector<int64_t>> readLabels() override {
    return inner->readLabels();
  }

protected:
  std::unique_ptr<data::SampleReader> inner;
};

/// Makes a first run of each sample. A state that it lacks is the initial one,
/// or an empty cache. A decoder's mask and positions follow from its tokens.
class Supply {
public:
  /// Opens a reader of the inputs with these numbers.
  using Opener = std::function<ReaderResult(std::span<const size_t>)>;

  /// A decoder's sequences are cut after `mostTokens`.
  static Result<std::shared_ptr<const Supply>>
  create(const rt::Graph &graph, const data::SampleSource &source,
         const Opener &open, int64_t mostTokens);

  /// A reader of all inputs. The supply must outlive it.
  ReaderResult createReader(const Opener &open) const;

  bool givesState() const;
  /// The bytes of a state input of this shape before the first run.
  std::vector<std::byte> makeInitial(size_t input,
                                     const rt::Shape &shape) const;
  /// Raises the sizes at which a decoder's cache would be empty, and makes the
  /// mask as long as the cache and the tokens.
  rt::Symbols fillOut(rt::Symbols sizes) const;

private:
  class Reader;

  const rt::Tensor &inputAt(size_t input) const {
    return graph.tensors[graph.inputs[input].tensor];
  }
  std::optional<size_t> find(rt::InputRole role) const;
  /// Whether an input's last axis is that of the tokens.
  bool followsTokens(size_t input) const;
  int64_t countPast(const rt::Symbols &sizes) const;
  void fitMask(rt::Symbols &sizes) const;
  Status findColumns(data::SampleReader &reader);

  /// Its ports alone.
  rt::Graph graph;
  std::vector<rt::InputRole> roles;
  /// The inputs that the samples hold; ascending.
  std::vector<size_t> given;
  /// Each cache's input, with the axis along which it grows.
  std::vector<std::pair<size_t, size_t>> caches;
  int64_t mostTokens = 0;
  /// For each sample, the positions that its mask shows. Empty for all.
  std::vector<std::vector<int64_t>> columns;
};

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_EVALUATION_SUPPLY_H

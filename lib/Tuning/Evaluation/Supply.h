//===- Supply.h - The inputs that samples may leave out ---------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_EVALUATION_SUPPLY_H
#define TUNE_LIB_TUNING_EVALUATION_SUPPLY_H

#include "tune/Data/SampleSource.h"
#include "tune/Runtime/Session.h"
#include "tune/Runtime/State.h"

#include <functional>
#include <mutex>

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
/// A merged decoder runs every other sample's first token by itself, and has
/// the rest as the sample, so that both its branches are seen.
class Supply {
public:
  /// Opens a reader of the inputs with these numbers.
  using Opener = std::function<ReaderResult(std::span<const size_t>)>;

  /// A decoder's sequences are cut after `mostTokens`.
  static Result<std::shared_ptr<Supply>>
  create(const rt::Graph &graph, const data::SampleSource &source,
         const Opener &open, int64_t mostTokens);

  /// A reader of all inputs. The supply must outlive it.
  ReaderResult createReader(const Opener &open) const;

  /// Says which samples are every other one.
  void alternate(std::span<const int64_t> order);
  /// Whether a sample goes on from its first token, if it has more.
  bool continues(int64_t sample) const {
    return !continuing.empty() && continuing[sample];
  }

  bool givesState() const;
  int64_t count = 0;
  /// The bytes of a state input of this shape before the first run.
  std::vector<std::byte> makeInitial(size_t input,
                                     const rt::Shape &shape) const;
  /// Makes a decoder's mask as long as its cache and its tokens.
  void fitMask(rt::Symbols &sizes) const;

private:
  class Reader;

  const rt::Tensor &inputAt(size_t input) const {
    return graph.tensors[graph.inputs[input].tensor];
  }
  std::optional<size_t> find(rt::InputRole role) const;
  /// Whether an input's last axis is that of the tokens.
  bool followsTokens(size_t input) const;
  int64_t countPast(const rt::Symbols &sizes) const;
  bool givesEmptyCaches(const data::SampleReader &reader) const;
  Status findColumns(data::SampleReader &reader);

  Result<std::shared_ptr<const rt::Program>> prepare() const;

  rt::Graph graph;
  /// For first tokens; made when it is first needed.
  mutable std::shared_ptr<const rt::Program> program;
  mutable std::mutex mutex;
  std::vector<bool> continuing;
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

//===- FloatMemo.h - Float outputs that need no second run ------*- C++ -*-===//
//
// Most passes want the float model's outputs, or its tensors' moments, on
// samples that an earlier one has run. They are found by all that they depend
// on, so a pass gets the same bits with the memo as without it, and the IR
// stays the whole state.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_EVALUATION_FLOATMEMO_H
#define TUNE_TUNING_EVALUATION_FLOATMEMO_H

#include "tune/Solver/Tails.h"
#include "tune/Tuning/Analysis/Padding.h"
#include "tune/Tuning/Evaluation/Ports.h"

#include <deque>
#include <mutex>

namespace tune::tuning {

using TensorMoments = std::vector<std::pair<rt::TensorId, solver::Moments>>;

/// While it lives, it serves the runs of samples that this thread starts. When
/// it is full, the oldest go.
class FloatMemo {
public:
  explicit FloatMemo(size_t mostBytes = size_t{128} << 20);
  FloatMemo(const FloatMemo &) = delete;
  FloatMemo &operator=(const FloatMemo &) = delete;
  ~FloatMemo();

  /// The runs of one graph. Any thread may use it.
  class Page {
  public:
    /// Says which run it is. `padding` is that of each tensor.
    std::string identify(const rt::Symbols &sizes, const PortBuffers &inputs,
                         std::span<const Padding> padding) const;
    /// False if that run is not known with all that is asked for. `moments`
    /// may be null.
    bool recall(const std::string &run, PortBuffers &outputs,
                TensorMoments *moments) const;
    void keep(const std::string &run, const PortBuffers &outputs,
              const TensorMoments *moments) const;

  private:
    friend FloatMemo;
    Page(FloatMemo &memo, const rt::Graph &graph, std::string name);

    FloatMemo *memo;
    std::string name;
    /// Equal graphs may number their tensors differently, so the memo goes by
    /// positions among the inputs and results.
    std::vector<rt::TensorId> ids, positions;
    size_t inputCount;
  };

  /// Nothing if there is no memo, the graph has integer layers, or its outputs
  /// are too large to keep for many samples.
  static std::optional<Page> open(const rt::Graph &graph);

private:
  struct Run {
    PortBuffers outputs;
    std::optional<TensorMoments> moments;

    size_t countBytes() const;
  };

  FloatMemo *outer;
  size_t mostBytes;
  std::mutex mutex;
  std::map<std::string, Run> runs;
  /// The keys of `runs`, the oldest first.
  std::deque<std::string> order;
  size_t bytes = 0;
};

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_FLOATMEMO_H

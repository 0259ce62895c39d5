//===- Pieces.h - Running a graph one layer at a time -----------*- C++ -*-===//

#ifndef TUNE_TUNING_PLAN_PIECES_H
#define TUNE_TUNING_PLAN_PIECES_H

#include "tune/Runtime/Session.h"
#include "tune/Tuning/Analysis/Frames.h"
#include "tune/Tuning/Plan/Plan.h"

namespace tune::tuning {

/// One layer of a float graph at `precision`, with conversions from and to f32.
Result<rt::Graph> buildLayerPlan(const rt::Graph &floats, size_t layer,
                                 rt::Precision precision,
                                 const PlanInputs &inputs);

/// A graph that rounds one of a float graph's tensors to u8, and gives it back
/// as f32.
Result<rt::Graph> buildRoundingPlan(const rt::Graph &floats, rt::TensorId id,
                                    const PlanInputs &inputs);

/// A prepared graph whose ports stand for tensors of a larger one.
struct Piece {
  std::shared_ptr<const rt::Program> program;
  std::vector<rt::TensorId> inputs;
  rt::TensorId output = rt::noTensor;

  static Result<Piece> prepare(Result<rt::Graph> graph,
                               std::vector<rt::TensorId> inputs,
                               rt::TensorId output);
};

/// Where the values of each tensor are, and the sample's sizes for
/// FramedSession.
struct TensorValues : std::vector<const void *> {
  rt::Symbols sizes;
};

/// Runs the layers of a float graph on one thread. What it gives holds until
/// its next call.
class PieceRunner {
public:
  /// `layers` has a piece for each unit of listUnits(), and empty ones between.
  /// Both arguments must outlive it.
  static Result<PieceRunner> create(const rt::Graph &graph,
                                    std::span<const Piece> layers);

  /// Every tensor, given the graph's inputs.
  Result<TensorValues> runAll(std::span<const void *const> inputs,
                              rt::Symbols sizes = {});

  /// The graph's outputs if the tensor `changed` held `replacement`. Only the
  /// layers that depend on it run; the rest is taken from `values`.
  Result<TensorValues> runChanged(TensorValues values, rt::TensorId changed,
                                  const void *replacement);

  /// The result of a piece that writes f32.
  Result<std::vector<float>> runAlone(const Piece &piece,
                                      const TensorValues &values) const;

private:
  using Buffer = std::vector<std::byte>;

  PieceRunner(const rt::Graph &graph, std::span<const Piece> layers)
      : graph(graph), layers(layers), flow(analyzeDataflow(graph)),
        units(listUnits(graph)), held(graph.tensors.size()) {}

  Status runLayer(size_t layer, TensorValues &values);
  void release(rt::TensorId id);

  const rt::Graph &graph;
  std::span<const Piece> layers;
  Dataflow flow;
  std::vector<size_t> units;
  std::map<size_t, FramedSession> sessions;
  /// For each tensor; empty unless this runner computed it.
  std::vector<Buffer> held;
  /// By size. Taking them again keeps a run within the cache.
  std::map<size_t, std::vector<Buffer>> spare;
};

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_PIECES_H

//===- Layers.h - Reading and editing layers with weights -------*- C++ -*-===//

#ifndef TUNE_LIB_RECOVERY_LAYERS_H
#define TUNE_LIB_RECOVERY_LAYERS_H

#include "tune/Recovery/Recovery.h"
#include "tune/Tuning/Analysis/Dataflow.h"

namespace tune::recovery {

/// The operands of a conv or matmul. A norm's scale and shift stand where the
/// weights and the bias do.
enum Operand : uint8_t { Input, Weights, Bias, Residual };

/// For each computed tensor, the name that it has in every entry point.
std::vector<std::string> nameTensors(const rt::Graph &graph);

/// The layer's or input's own name, from one of those.
std::string ownName(const std::string &shared);

int64_t countChannels(const rt::Tensor &tensor);

/// Whether the activation, if any, commutes with a positive factor.
bool isHomogeneous(const rt::Layer &layer);
/// Whether the activation is a clamp from 0, such as ReLU or ReLU6.
bool isRectified(const rt::Layer &layer);

/// Whether the weights and the bias, where present, are constants.
bool hasConstantParameters(const rt::Graph &graph, const rt::Layer &layer);

/// Weights as outputs x taps x groupInputs.
struct WeightLayout {
  WeightLayout(const rt::Graph &graph, const rt::Layer &layer);

  int64_t depth() const { return taps * groupInputs; }
  int64_t groupOutputs() const { return outputs / groups; }
  /// The first input channel that an output channel reads.
  int64_t firstInput(int64_t output) const {
    return output / groupOutputs() * groupInputs;
  }

  int64_t outputs, taps, groupInputs, groups;
};

/// An f32 operand, or `fill` for each output channel if it is left out.
std::vector<float> readOperand(const rt::Graph &graph, const rt::Layer &layer,
                               Operand operand, float fill = 0);

/// Gives the layer a constant of its own, since others may share the old one.
void writeOperand(rt::Graph &graph, rt::Layer &layer, Operand operand,
                  std::shared_ptr<const void> floats);

std::optional<size_t> findLayer(const rt::Graph &graph,
                                const std::string &sharedName);

/// Whether another layer has the same weights, as the steps of a recurrence do.
/// A change for one alone would make a copy of them.
bool sharesWeights(const Model &model, const std::string &sharedName);

tuning::Granularity granularityOf(const tuning::PlanInputs &inputs,
                                  size_t layer);

/// Makes `model.inputs` cover the tensors that have been added.
void coverNewTensors(Model &model);

Result<std::vector<rt::Graph>> buildPlans(const Model &model);

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_LAYERS_H

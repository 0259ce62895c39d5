//===- PortTypes.h - The types of a model's inputs and outputs --*- C++ -*-===//
//
// A port that holds real values is f32 while a model is tuned, whatever its
// source has. It takes its final type once the layers have theirs.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_PLAN_PORTTYPES_H
#define TUNE_TUNING_PLAN_PORTTYPES_H

#include "tune/Solver/Range.h"
#include "tune/Tuning/Analysis/Entry.h"
#include "tune/Tuning/Plan/Plan.h"

#include <functional>

namespace tune::tuning {

/// "float32", "uint8", ...: the names in options and recipes.
std::string_view portTypeName(rt::ElementType type);
Result<rt::ElementType> parsePortType(std::string_view name);

/// Whether a real-valued port of this type has a scale.
bool isQuantizedPortType(rt::ElementType type);

struct PortRequest {
  /// Empty if the request goes by position, or is for all ports.
  std::string port;
  rt::ElementType type;
};

/// Reads one TYPE for all ports, a TYPE for each in order, or NAME=TYPE items.
Result<std::vector<PortRequest>>
parsePortRequests(std::span<const std::string> pieces);

/// By the name of a port.
using PortTypes = std::map<std::string, rt::ElementType>;

/// The requested types of the f32 ones of `ports`, which are the inputs or the
/// outputs of a float graph, as `kind` says: "input" or "output".
Result<PortTypes> matchPortRequests(std::span<const PortRequest> requests,
                                    const rt::Graph &graph,
                                    std::span<const rt::Port> ports,
                                    std::string_view kind);

/// `format` in another type that holds exactly the same values, if it can.
std::optional<PortFormat> restate(const PortFormat &format,
                                  rt::ElementType type);

/// Takes the parameters of the first of `known` that can be restated, and else
/// those of `range`. Nothing if the type needs some and there are none.
std::optional<PortFormat> choosePortFormat(rt::ElementType type,
                                           std::span<const PortFormat> known,
                                           std::optional<solver::Range> range);

/// Gives an integer precision to the float layers that only move data between
/// a quantized port and an integer layer, so that nothing is converted to f32
/// and back. `mayRun` says whether a layer may take a precision.
void extendToPorts(const rt::Graph &graph, const PortTypes &inputs,
                   const PortTypes &outputs,
                   const std::function<bool(size_t, rt::Precision)> &mayRun,
                   std::span<rt::Precision> precisions);

/// Rounds the f32 inputs and outputs of a plan as ports of these types will.
/// `inputs` is that of its float graph `floats`.
void roundAtPorts(rt::Graph &plan, const rt::Graph &floats,
                  const PlanInputs &inputs, const PortTypes &inputTypes,
                  const PortTypes &outputTypes);

/// A final plan with conversions around it, so that its real-valued ports are
/// f32 like those of the float model. Tensors keep their numbers.
Entry withRealPorts(Entry plan);

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_PORTTYPES_H

//===- Annotations.h - What passes leave in the IR --------------*- C++ -*-===//
//
// The discardable attributes, which the dialect verifies. docs/passes.md gives
// their meaning.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_DIALECT_TUNE_ANNOTATIONS_H
#define TUNE_DIALECT_TUNE_ANNOTATIONS_H

#include "tune/Dialect/Tune/TuneOps.h"
#include "tune/Dialect/Tune/Values.h"

#define GET_ATTRDEF_CLASSES
#include "tune/Dialect/Tune/TuneAttrs.h.inc"

namespace tune::annotation {

/// The attribute of this name on an op, or on the op or argument that defines a
/// value, in today's form. Null if there is none.
mlir::Attribute find(mlir::Operation *op, llvm::StringRef name);
mlir::Attribute find(mlir::Value value, llvm::StringRef name);
mlir::Attribute find(mlir::DictionaryAttr port, llvm::StringRef name);
/// A null attribute removes it.
void put(mlir::Operation *op, llvm::StringRef name, mlir::Attribute attribute);
void put(mlir::Value value, llvm::StringRef name, mlir::Attribute attribute);

/// Removes the annotations within `root` that a tool without the dialect could
/// not parse.
void dropRecords(mlir::Operation *root);

/// The name of an annotation that holds a T; see Values.h.
template <typename T>
struct Name : llvm::StringRef {
  using StringRef::StringRef;

  std::optional<T> get(auto owner) const {
    mlir::Attribute attribute = annotation::find(owner, *this);
    return attribute ? std::optional(unpack<T>(attribute)) : std::nullopt;
  }
  /// An empty T if there is none.
  T of(auto owner) const { return get(owner).value_or(T()); }

  void set(mlir::Operation *op, const T &value) const {
    put(op, *this, pack(op->getContext(), value));
  }
  void set(mlir::Value owner, const T &value) const {
    put(owner, *this, pack(owner.getContext(), value));
  }
  /// Changes one field of a record.
  void update(mlir::Operation *op, auto member, const auto &field) const {
    T value = of(op);
    value.*member = field;
    set(op, value);
  }
};

using Range = RangeAttr::Fields;
using QParams = QParamsAttr::Fields;
using Timings = std::vector<TimingAttr::Fields>;
using Texts = std::vector<std::string>;

// On the layer or the argument that defines a tensor.
constexpr Name<Range> range = "tune.range";
constexpr Name<Range> wideRange = "tune.wide_range";
constexpr Name<QParams> qparams = "tune.qparams";
constexpr Name<QParams> wideQParams = "tune.wide_qparams";
constexpr Name<Timings> quantizeTimings = "tune.quantize_timings";
constexpr Name<Timings> dequantizeTimings = "tune.dequantize_timings";
constexpr Name<Timings> requantizeTimings = "tune.requantize_timings";
constexpr Name<Range> sourceRange = "tune.source_range";
constexpr Name<QParams> sourceQParams = "tune.source_qparams";

// On an argument or a result.
constexpr Name<std::string> portName = "tune.name";
constexpr Name<PortAttr::Fields> sourcePort = "tune.source_port";
constexpr Name<std::string> portType = "tune.port_type";
/// After tune-lower-to-linalg. It is a dictionary, for a host without the
/// dialect.
constexpr Name<PortAttr::Fields> storage = "tune.storage";
constexpr Name<Texts> axes = "tune.axes";

// On a layer.
constexpr Name<Timings> timings = "tune.timings";
constexpr Name<std::string> pin = "tune.pin";
constexpr Name<std::map<std::string, double>> sensitivity = "tune.sensitivity";
constexpr Name<std::string> precision = "tune.precision";
constexpr Name<std::string> granularity = "tune.granularity";
constexpr Name<TransformAttr::Fields> transform = "tune.transform";
constexpr Name<RoundingAttr::Fields> rounding = "tune.rounding";
constexpr Name<RoundingAttr::Fields> transformedRounding =
    "tune.transformed_rounding";
constexpr Name<std::string> floatReason = "tune.float_reason";
constexpr Name<CallAttr::Fields> call = "tune.call";
constexpr Name<mlir::UnitAttr> rescaled = "tune.rescaled";
constexpr Name<WeightsAttr::Fields> sourceWeights = "tune.source_weights";
constexpr Name<std::vector<QParams>> sourceConstants = "tune.source_constants";
constexpr Name<std::vector<AbsorbedAttr::Fields>> sourceAbsorbed =
    "tune.source_absorbed";

// On an entry point.
constexpr Name<SourceAttr::Fields> source = "tune.source";
constexpr Name<std::map<std::string, int64_t>> dims = "tune.dims";
constexpr Name<rt::Symbols> symbols = "tune.symbols";
constexpr Name<std::map<std::string, rt::Symbols>> foundSizes =
    "tune.found_sizes";
constexpr Name<std::map<std::string, std::string>> conditions =
    "tune.conditions";
constexpr Name<std::map<std::string, std::string>> fixedAxes =
    "tune.fixed_axes";
constexpr Name<int64_t> weightBits = "tune.weight_bits";
constexpr Name<std::string> exportTarget = "tune.export_target";
constexpr Name<Texts> fixedInputs = "tune.fixed_inputs";
constexpr Name<std::map<std::string, std::string>> readOptions =
    "tune.read_options";
constexpr Name<CalibrationAttr::Fields> calibration = "tune.calibration";
constexpr Name<ReferenceAttr::Fields> reference = "tune.reference";
constexpr Name<HoldOutAttr::Fields> holdOut = "tune.hold_out";
constexpr Name<BudgetAttr::Fields> budget = "tune.budget";
constexpr Name<SearchAttr::Fields> search = "tune.search";
constexpr Name<TargetAttr::Fields> target = "tune.target";
constexpr Name<std::vector<RecoveryAttr::Fields>> recovery = "tune.recovery";
constexpr Name<VerificationAttr::Fields> verification = "tune.verification";
constexpr Name<int64_t> subgraph = "tune.subgraph";

} // namespace tune::annotation

#endif // TUNE_DIALECT_TUNE_ANNOTATIONS_H

//===- GraphBuilder.h - Layers from the source's ops ------------*- C++ -*-===//
//
// Importers build a plain runtime graph, and need no MLIR to do so.
// EmitModule.h turns the graph into IR.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TARGET_IMPORT_GRAPHBUILDER_H
#define TUNE_TARGET_IMPORT_GRAPHBUILDER_H

#include "tune/Target/Import/FoldingBudget.h"
#include "tune/Target/Import/SizeTracer.h"

#include "tune/Quant/Source.h"
#include "tune/Runtime/Ops.h"
#include "tune/Support/Hash.h"

#include <set>

namespace tune::importer {

/// How the source holds a port that is f32 in the graph.
struct SourcePort {
  rt::ElementType type = rt::ElementType::F32;
  rt::Quantization quantization;
};

struct ImportedGraph {
  rt::Graph graph;
  /// Layer names that are no tensor of the source.
  std::set<std::string> generatedNames;
  /// For the user. Each names the file.
  std::vector<std::string> warnings;
  /// By the port's name.
  std::map<std::string, SourcePort> sourceInputs, sourceOutputs;
  std::map<rt::TensorId, quantization::SourceTensor> sources;
  /// nameAxes() of each input; may be empty.
  std::vector<std::vector<std::string>> inputAxes;
  /// Inputs of the source that became their default values.
  std::vector<std::string> fixedInputs;
  SourceIdentity source;
  /// See SizeTracer::fixed.
  std::map<std::string, std::string> fixedAxes;
};

/// Null stands for an operand that is left out.
using Operands = std::vector<const Value *>;

Operands operandsOf(const std::vector<Value> &values);

class GraphBuilder {
public:
  /// Generated names avoid `sourceNames`. Without a tracer, no size is open.
  explicit GraphBuilder(std::set<std::string> sourceNames,
                        SizeTracer *tracer = nullptr)
      : tracer(tracer), takenNames(std::move(sourceNames)) {}

  Value addInput(const std::string &name, const Shape &shape,
                 rt::ElementType type = rt::ElementType::F32);
  Status addOutput(const std::string &name, const Value &value);
  /// An i64 tensor of a fixed `shape`, which is a constant unless a size is
  /// open.
  Value addSizes(const rt::Shape &shape, const Shape &sizes);

  /// Calls `import` for the source's op of this description. If the op cannot
  /// take `operands` that depend on sizes, their symbols are fixed.
  Status importOp(const std::string &description, const Operands &operands,
                  const std::function<Status()> &import);

  /// Says that the f32 port that was added last is a 16-bit float.
  void noteShortInput(rt::ElementType type);
  void noteShortOutput(rt::ElementType type);

  /// Sets the source tensor that the next layers work towards.
  void setTarget(std::string name);
  const std::string &currentTarget() const { return target; }

  /// Adds the one layer that takes the target's name. Its result may still
  /// need a transpose or reshape. If all operands are constant, so is the
  /// result, and no layer is added.
  Result<Value> layer(const rt::Op &op, const Operands &operands);
  /// Adds a layer with a generated name.
  Result<Value> helper(const rt::Op &op, const Operands &operands);

  /// Unless a layer has the target's name, gives it to the helper since
  /// setTarget() that computes `value`: if there is one, the last that is no
  /// transpose or reshape.
  void claim(const Value &value);

  /// A helper, or none for a constant or if nothing changes. The permutation
  /// must be valid, and the shape must keep the number of elements.
  Result<Value> transpose(const Value &value, const Ints &permutation);
  Result<Value> reshape(const Value &value, const Shape &shape);

  /// The target as `value` in `shape`, which may be the same.
  Result<Value> rename(const Value &value, const Shape &shape);

  /// A symbol that a run sets to an integer or bool of one element, which must
  /// not be negative. The import goes on as if it were `guess`. `copy` gets
  /// the layer's result.
  Result<Dim> readSize(const Value &value, int64_t guess,
                       Value *copy = nullptr);
  /// The same for one element of a small tensor, unless that is known.
  Result<Dim> readElement(const Value &value, int64_t index, int64_t guess);
  /// `value`, or for an empty one a tensor that becomes empty when it is bound.
  Result<Value> materialize(const Value &value);

  /// The one constant element that a computed value repeats, if it does.
  std::optional<Value> findFill(const Value &value) const;
  SizeTracer &getTracer() const { return *tracer; }
  void warn(std::string text) { result.warnings.push_back(std::move(text)); }

  /// What is built once and used again. That of a block ends with it.
  struct Memo {
    /// So that all convs that read a tensor share one channels-last copy.
    std::map<std::pair<rt::TensorId, Ints>, Value> transposed;
    /// By the top of an element's Ratio.
    std::map<int64_t, Dim> readElements;
  };
  Memo memo;

  size_t countLayers() const { return result.graph.layers.size(); }
  /// Moves the layers from `first` on to `place`.
  void hoistLayers(size_t first, size_t place);

  /// Keeps a range that another tool recorded, to serve as calibration.
  Status recordRange(const Value &value, float min, float max);
  /// Says that the weights of the layers since setTarget() came in blocks, and
  /// that ours of so many bits hold them.
  void noteBlocks(int64_t bits);
  /// For Quantized.h: gives u8 parameters to the result of a clamp.
  void setParameters(const Value &clamped, const rt::Quantization &parameters);
  /// For Quantized.h: says that the layers since one of the two have computed
  /// the other from it.
  void noteIntegers(const Value &stored, const Value &real,
                    const rt::Quantization &parameters);

  /// A port of such integers is replaced by their real values.
  ImportedGraph finish();

  /// The builder spends on what it evaluates and on what layers read. A reader
  /// earns for what the file stores, and spends on the results of ops.
  FoldingBudget budget;

private:
  struct Encoding {
    rt::TensorId real;
    SourcePort format;
  };

  void liftInput(rt::Port &port);
  /// `shape` with the formulas that the op gives it.
  Result<Shape> inferOpenShape(const rt::Op &op, const Operands &operands,
                               const rt::Shape &shape);
  Result<rt::TensorId> place(const Value &value);
  Result<Value> add(const std::string &name, const rt::Op &op,
                    Operands operands);
  /// Keeps the parameters of an operand of the layer that writes `written`.
  void noteConstant(rt::TensorId written, const Value &constant,
                    OperandRole role);

  SizeTracer *tracer;
  ImportedGraph result;
  /// By the tensor that holds the integers.
  std::map<rt::TensorId, Encoding> encodings;
  std::set<std::string> takenNames;
  /// The last number in use for each stem of a generated name.
  std::map<std::string, int> lastNumbers;
  std::string target;
  /// The first layer that was added for the target.
  size_t targetStart = 0;
  int64_t dynamicOps = 0;
};

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_GRAPHBUILDER_H

//===- Op.h - What a layer computes -----------------------------*- C++ -*-===//
//
// TuneOps.td declares each op's operands, attributes and traits, and the
// dialect reference gives their meaning. This makes C++ of them.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RUNTIME_OP_H
#define TUNE_RUNTIME_OP_H

#include "tune/Runtime/Tensor.h"
#include "tune/Support/Result.h"

#include <functional>
#include <map>
#include <tuple>
#include <typeinfo>
#include <variant>

namespace tune {

#define TUNE_OP_ENUMS
#include "tune/Runtime/OpDefs.inc"
#undef TUNE_OP_ENUMS

/// The last step of a layer, after its bias and residual.
struct Activation {
  ActivationKind kind = ActivationKind::None;
  /// Low and high, or alpha and beta.
  std::array<float, 2> args = {};

  explicit operator bool() const { return kind != ActivationKind::None; }
  bool operator==(const Activation &) const = default;
};

/// What a product does to each row of its input before it scales it to u8.
struct InputTransform {
  /// The size of the Hadamard blocks; 1 for none.
  int64_t rotation = 1;
  /// One for each channel, or both empty.
  std::vector<float> factors, offsets;

  static constexpr int64_t mostRotation = 32;

  explicit operator bool() const { return *this != InputTransform(); }
  bool operator==(const InputTransform &) const = default;
  void apply(std::span<float> row) const;
  /// The last step alone. Doing it twice multiplies by `rotation`.
  void rotate(std::span<float> row) const;
};

enum class OpFamily : uint8_t {
  /// Sums products, which is what quantization is there to speed up.
  Products,
  /// Combines values along some axes.
  Axes,
  /// Operands have the result's rank, and dimensions of 1 broadcast.
  Elementwise,
  /// Each element of the result is one of an operand's, or a fill.
  Movement,
  /// Control flow, and what else has no counterpart at fixed sizes.
  Dynamic,
};

enum class OperandRole : uint8_t {
  /// Computed or constant, in the precision's activation type.
  Activation,
  /// Constant, with output channels along the first axis.
  Weights,
  /// Constant, one value for each output channel.
  Bias,
  /// Computed or constant, and never quantized.
  Plain,
};

struct OperandInfo {
  std::string_view name;
  OperandRole role = OperandRole::Activation;
  bool optional = false;
};

/// What an op writes when it runs at an integer precision.
enum class IntegerResult : uint8_t {
  /// The op has no integer form.
  Unsupported,
  /// Integers with parameters of their own, or f32.
  Requantized,
  /// Integers with the parameters of its first input.
  SameAsInput,
  /// The op converts between storage types.
  Conversion,
};

struct OpInfo {
  OpKind kind;
  std::span<const OperandInfo> operands;
  OpFamily family;
  /// For most attributes; rt::integerResultOf() has the answer for a layer.
  IntegerResult integerResult;
  /// Whether the last of `operands` may be repeated.
  bool isVariadic = false;
  /// Whether the result holds each element of the input once.
  bool rearranges = false;
  /// Whether it has a form with f32 results and a scale for each row of its
  /// input.
  bool scalesRows = false;
  /// Whether it sets symbols or says which layers run. See ControlFlow.h.
  bool steers = false;
  /// Results after the first are never quantized, and may be left out from the
  /// end.
  size_t maxResults = 1;

  const OperandInfo &operandAt(size_t index) const {
    return index < operands.size() ? operands[index] : operands.back();
  }
  bool hasWeights() const { return operandAt(1).role == OperandRole::Weights; }
};

template <typename Struct, typename T>
struct OpField {
  constexpr OpField(std::string_view name, T Struct::*member,
                    bool optional = false)
      : name(name), member(member), optional(optional) {}
  std::string_view name;
  T Struct::*member;
  bool optional;
};

/// A struct of attributes for each op, in the order of OpKind.
namespace op {
#include "tune/Runtime/OpDefs.inc"
} // namespace op

namespace rt {

/// An op with its attributes.
class Op {
public:
  template <typename T>
    requires requires { T::info; }
  Op(T attributes) : value(std::in_place_type<T>, std::move(attributes)) {}
  // These are slow to compile for so large a variant, so one file has them.
  Op();
  Op(const Op &);
  Op(Op &&) noexcept;
  Op &operator=(const Op &);
  Op &operator=(Op &&) noexcept;
  ~Op();

  OpKind kind() const { return static_cast<OpKind>(value.index()); }
  const OpInfo &info() const;
  std::string_view name() const { return toString(kind()); }

  template <typename T>
  const T &as() const {
    return std::get<T>(value);
  }
  template <typename T>
  const T *getIf() const {
    return std::get_if<T>(&value);
  }

  /// Calls `visitor` with the struct, so it must take every op's.
  template <typename Visitor>
  decltype(auto) visit(Visitor &&visitor) const {
    return std::visit(visitor, value);
  }
  template <typename Visitor>
  decltype(auto) visit(Visitor &&visitor) {
    return std::visit(visitor, value);
  }
  /// The same for an op that is known to be of this family.
  template <OpFamily Family, typename Return, typename Visitor>
  Return visitIn(Visitor &&visitor) const {
    return visit([&]<typename T>(const T &op) -> Return {
      if constexpr (T::info.family == Family)
        return visitor(op);
      __builtin_unreachable();
    });
  }

  /// Whether the op, its `kind` or its activation is one of these.
  template <typename... Kinds>
  bool is(Kinds... kinds) const {
    return (has(kinds) || ...);
  }
  /// The name of its `kind`, if it has one.
  std::string_view kindName() const;
  std::optional<int64_t> axis() const;
  /// None for an op that takes none.
  Activation activation() const;
  /// False if the op takes none.
  bool setActivation(const Activation &activation);
  /// Empty, and ignored, for an op that takes none.
  InputTransform inputTransform() const;
  void setInputTransform(const InputTransform &transform);
  /// Likewise.
  std::span<const float> outputFactors() const;
  void setOutputFactors(std::vector<float> factors);
  /// Likewise, with 0.
  int64_t weightBits() const;
  void setWeightBits(int64_t bits);
  /// Calls `visit` with each attribute that may have formulas.
  void forEachSizes(const std::function<void(Sizes &)> &visit);

private:
  bool has(OpKind which) const { return kind() == which; }
  bool has(OpFamily family) const { return info().family == family; }
  bool has(ActivationKind which) const { return activation().kind == which; }
  template <typename Kind>
  bool has(Kind which) const {
    return hasKind(typeid(Kind), static_cast<int>(which));
  }
  bool hasKind(const std::type_info &type, int which) const;

  op::Any value;
};

template <typename T, typename... Ops>
concept OneOf = (std::is_same_v<T, Ops> || ...);

/// The choice for the op's family, which is not Dynamic.
template <typename T>
T byFamily(const Op &op, T products, T axes, T elementwise, T movement) {
  return std::array{products, axes, elementwise,
                    movement}[static_cast<size_t>(op.info().family)];
}

/// Attributes as files and the IR store them. A single number is a list of one,
/// and Sizes have formulas.
using Attribute =
    std::variant<std::vector<int64_t>, std::vector<float>, std::string, Sizes>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// Leaves out those that have their initial value.
Attributes storeAttributes(const Op &op);
/// Checks names and types; inferShape() checks the values.
Result<Op> readOp(std::string_view name, const Attributes &attributes);
const OpInfo &infoOf(OpKind kind);

} // namespace rt
} // namespace tune

#endif // TUNE_RUNTIME_OP_H

//===- Emitter.h - Formulas and loop nests as upstream ops ------*- C++ -*-===//
//
// The lowerings are written against this header, which includes no MLIR, so
// that only Emitter.cpp pays for compiling linalg's.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_CONVERSION_LINALG_EMITTER_H
#define TUNE_LIB_CONVERSION_LINALG_EMITTER_H

#include "tune/Runtime/Tensor.h"

#include <concepts>
#include <functional>

namespace mlir {
class DialectRegistry;
class OpBuilder;
class Operation;
} // namespace mlir

namespace tune::lowering {

class Emitter;
using Ints = std::vector<int64_t>;

/// Integers have no sign of their own, as in `arith`: U8 is never used.
using Type = rt::ElementType;

inline Type signless(rt::ElementType type) {
  return type == Type::U8 ? Type::I8 : type;
}

/// A value inside a loop nest, or a number, which takes the type of the value
/// that it meets.
struct Scalar {
  Scalar() = default;
  Scalar(double number) : real(number) {}
  Scalar(std::integral auto number) : real(number), whole(number) {}

  /// False for a number, and for an element of an array that is left out.
  bool isValue() const { return handle != nullptr; }
  bool isFloat() const { return type == Type::F32; }

  Emitter *emitter = nullptr;
  /// An mlir::Value.
  const void *handle = nullptr;
  Type type = Type::F32;
  double real = 0;
  int64_t whole = 0;
};

/// The op of that name, such as "math.exp", whose operands and result have one
/// type. Here and below, at least one operand is a value.
Scalar call(std::string_view op, std::initializer_list<Scalar> operands);

// Integers are signed. Each float operation rounds on its own.
Scalar operator+(Scalar a, Scalar b);
Scalar operator-(Scalar a, Scalar b);
Scalar operator*(Scalar a, Scalar b);
Scalar operator/(Scalar a, Scalar b);
Scalar operator%(Scalar a, Scalar b);
Scalar operator-(Scalar a);
Scalar operator&(Scalar a, Scalar b);
Scalar operator|(Scalar a, Scalar b);
Scalar operator^(Scalar a, Scalar b);

/// These pass a NaN on.
Scalar min(Scalar a, Scalar b);
Scalar max(Scalar a, Scalar b);
inline Scalar clamp(Scalar a, Scalar low, Scalar high) {
  return min(max(a, low), high);
}

/// With a NaN, all but `differ` are false.
Scalar equal(Scalar a, Scalar b);
Scalar differ(Scalar a, Scalar b);
Scalar less(Scalar a, Scalar b);
Scalar lessOrEqual(Scalar a, Scalar b);
Scalar choose(Scalar condition, Scalar ifTrue, Scalar ifFalse);

/// Integers wrap. A float that becomes an integer is truncated, and must fit.
Scalar convert(Scalar a, Type to, bool isUnsigned = false);
Scalar bitCast(Scalar a, Type to);

/// A tensor, or an operand that is left out.
struct Array {
  /// An mlir::Value.
  const void *handle = nullptr;
  Type type = Type::F32;
  rt::Shape shape;
};

/// A position along an axis: `loop * stride + tap * dilation`, of two loops'
/// counters. An axis of size 1 that has a plain loop is broadcast along it.
struct Subscript {
  Subscript(int64_t loop) : loop(loop) {}
  Subscript(int64_t loop, int64_t stride, int64_t tap, int64_t dilation)
      : loop(loop), stride(stride), tap(tap), dilation(dilation) {}

  int64_t loop, stride = 1, tap = 0, dilation = 0;
};

struct Read {
  Array array;
  std::vector<Subscript> at;
};

/// Reads `array` with its last axis along the last of `rank` loops.
Read aligned(const Array &array, size_t rank);

class Emitter {
public:
  /// Takes an element of each array that is read.
  using Elements = std::span<const Scalar>;
  using Formula = std::function<Scalar(Elements)>;
  using Update = std::function<Scalar(Scalar total, Elements)>;

  static void addDialects(mlir::DialectRegistry &registry);

  /// New ops take the location of `source`.
  Emitter(mlir::OpBuilder &builder, mlir::Operation *source)
      : builder(builder), source(source) {}

  /// A nest with a loop for each axis of `shape`.
  Array generate(const rt::Shape &shape, const std::vector<Read> &reads,
                 const Formula &formula);
  /// The same for arrays that broadcast as in NumPy.
  Array map(const std::vector<Array> &arrays, const Formula &formula);
  /// A nest with a loop for each axis of `shape`, and then for each of `inner`.
  Array accumulate(const rt::Shape &shape, const Ints &inner,
                   const std::vector<Read> &reads, Scalar start,
                   const Update &update);

  // Inside a nest. Counters and positions are i64.
  Scalar counter(int64_t loop);
  std::vector<Scalar> counters(size_t count);
  Scalar element(const Array &array, std::span<const Scalar> position);
  /// Ends the program with `message` unless `condition` holds.
  void require(Scalar condition, const std::string &message);

  /// `number` itself if it is a value.
  Scalar constant(Type type, Scalar number);
  Array constant(const rt::Tensor &tensor);
  Array constant(const rt::Shape &shape, std::vector<float> values);

  Array reshape(const Array &array, const rt::Shape &shape);
  /// The steps are positive.
  Array slice(const Array &array, const Ints &starts, const Ints &sizes,
              const Ints &steps);
  Array pad(const Array &array, const Ints &before, const Ints &after,
            Scalar filler);
  Array join(std::span<const Array> parts, int64_t axis);

  mlir::OpBuilder &builder;
  mlir::Operation *const source;

private:
  Array nest(const rt::Shape &shape, const Ints &inner, std::vector<Read> reads,
             const Scalar *start, const Update &update);
  Array empty(Type type, const rt::Shape &shape);
};

} // namespace tune::lowering

#endif // TUNE_LIB_CONVERSION_LINALG_EMITTER_H

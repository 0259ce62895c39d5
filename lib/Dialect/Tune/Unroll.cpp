//===- Unroll.cpp - Recurrent layers as plain ones ------------------------===//

#include "tune/Dialect/Tune/Unroll.h"

#include "StepBuilder.h"
#include "tune/Support/Limits.h"

namespace tune {
namespace {

using mlir::Value;

class Unroller : StepBuilder<RecurrentOp> {
public:
  explicit Unroller(RecurrentOp source)
      : StepBuilder(source), op(source.getOp().as<op::Recurrent>()),
        batch(source.getType().getDimSize(1)),
        units(source.getType().getDimSize(2)),
        width(units * rt::countGates(op.kind)), hidden(source.getHidden()),
        cell(source.getCell()) {}

  Value run(int64_t steps) {
    const Value rows =
        add(op::Reshape{{steps * batch, width}}, {source.getInput()});
    const Value lengths = source.getLengths() ? add(op::Reshape{{batch, 1}},
                                                    {source.getLengths()})
                                              : Value();
    llvm::SmallVector<Value> states(steps);
    for (int64_t count = 0; count < steps; ++count) {
      const int64_t index = op.reverse ? steps - 1 - count : count;
      const Value before[] = {hidden, cell};
      step(add(op::Slice{{index * batch, 0}, {batch, width}, {1, 1}}, {rows}));
      if (lengths) {
        const Value number = createConstant(
            builder, source.getLoc(),
            {.type = rt::ElementType::I32,
             .shape = {1, 1},
             .data = rt::ownData(std::vector{static_cast<int32_t>(index)})});
        const Value moves =
            add(op::Compare{CompareKind::Less}, {number, lengths});
        hidden = add(op::Select(), {moves, hidden, before[0]});
        cell = cell ? add(op::Select(), {moves, cell, before[1]}) : cell;
      }
      states[index] = hidden;
    }
    if (cell)
      states.push_back(cell);
    return add(op::Reshape{source.getType().getShape().vec()},
               {add(op::Concat{0}, states)});
  }

private:
  Value binary(BinaryKind kind, Value a, Value b, Activation activation = {}) {
    return add(op::Binary{kind, activation}, {a, b});
  }
  Value part(Value gates, int64_t gate) {
    return add(op::Slice{{0, gate * units}, {batch, units}, {1, 1}}, {gates});
  }
  Value multiply(Value state) {
    return add(op::MatMul(), {state, source.getWeights(), source.getBias()});
  }

  void step(Value given) {
    using enum BinaryKind;
    const Activation tanh = {ActivationKind::Tanh};
    const Value products = multiply(hidden);
    if (width == units) {
      hidden = binary(Add, given, products,
                      op.kind == RecurrentKind::Rnn
                          ? tanh
                          : Activation{ActivationKind::Clamp, {0, INFINITY}});
      return;
    }
    const Value open = binary(Add, given, products, {ActivationKind::Sigmoid});
    const Value first = part(open, 0), second = part(open, 1);
    if (cell) {
      const Value fresh =
          binary(Mul, first, part(binary(Add, given, products, tanh), 3));
      cell = binary(Add, fresh, binary(Mul, part(open, 2), cell),
                    op.cellClip > 0 ? Activation{ActivationKind::Clamp,
                                                 {-op.cellClip, op.cellClip}}
                                    : Activation());
      hidden = binary(Mul, second, add(op::Unary{tanh}, {cell}));
      return;
    }
    const Value reset = op.kind == RecurrentKind::Gru
                            ? binary(Mul, second, part(products, 2))
                            : part(multiply(binary(Mul, second, hidden)), 2);
    const Value fresh = binary(Add, part(given, 2), reset, tanh);
    hidden = binary(Add, fresh, binary(Mul, first, binary(Sub, hidden, fresh)));
  }

  op::Recurrent op;
  int64_t batch, units, width;
  Value hidden, cell;
};

} // namespace

Status unrollRecurrentLayers(mlir::Operation *function) {
  Status status;
  function->walk([&](RecurrentOp op) {
    const int64_t steps = op.getInput().getType().getDimSize(0);
    if (steps > limits::maxUnrolledSteps) {
      status = makeError("layer '", op.getName().str(), "' has ", steps,
                         " steps, expected at most ", limits::maxUnrolledSteps);
      return;
    }
    op.replaceAllUsesWith(Unroller(op).run(steps));
    op.erase();
  });
  return status;
}

} // namespace tune

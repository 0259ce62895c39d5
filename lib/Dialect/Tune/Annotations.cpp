//===- Annotations.cpp - Verifying the tune.* attributes ------------------===//

#include "tune/Dialect/Tune/Annotations.h"

#include "Upgrade.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/States.h"
#include "tune/Runtime/Routines.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace tune;

#define GET_ATTRDEF_CLASSES
#include "tune/Dialect/Tune/TuneAttrs.cpp.inc"

void TuneDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tune/Dialect/Tune/TuneAttrs.cpp.inc"
      >();
}

LogicalResult PortAttr::verify(EmitError emitError, Attribute type,
                               Attribute scale, Attribute zeroPoint) {
  const auto name = unpack<std::string>(type);
  const bool isInteger = StringRef(name).contains("int");
  if (isInteger != bool(scale) || isInteger != bool(zeroPoint))
    return emitError() << "a port has a scale and a zero point if, and only "
                          "if, it holds integers";
  const int64_t least = name == "int8" ? -128 : 0,
                most = name == "int16" ? 0 : least + 255;
  if (auto value = unpack<int64_t>(zeroPoint); value < least || value > most)
    return emitError() << "the zero point is " << value << ", expected "
                       << least << " to " << most;
  return success();
}

namespace {

enum Place : uint8_t { OnOp = 1, OnArgument = 2, OnResult = 4 };

struct Known {
  /// `rule` is what the type leaves unsaid.
  template <typename T, typename Rule = bool (*)(const T &)>
  Known(
      annotation::Name<T> name, int places, const char *expected,
      Rule rule = [](const T &) { return true; })
      : name(name), places(places), expected(expected),
        upgrade(tune::upgrade<T>),
        holds([=](Attribute value) { return tune::holds<T>(value, rule); }) {}

  StringRef name;
  int places;
  const char *expected;
  Attribute (*upgrade)(Attribute, EmitError);
  std::function<bool(Attribute)> holds;
};

ArrayRef<Known> listKnown() {
  using namespace annotation;
  constexpr int onTensor = OnOp | OnArgument, onPort = OnArgument | OnResult;
  static const Known all[] = {
      {range, onTensor, "#tune.range"},
      {wideRange, onTensor, "#tune.range"},
      {sourceRange, onTensor, "#tune.range"},
      {qparams, onTensor, "#tune.qparams"},
      {sourceQParams, onTensor, "#tune.qparams"},
      {wideQParams, onTensor, "#tune.qparams with no zero point",
       [](const QParams &own) { return own.zeroPoint == 0; }},
      {quantizeTimings, onTensor, "a list of #tune.timing"},
      {dequantizeTimings, onTensor, "a list of #tune.timing"},
      {requantizeTimings, onTensor, "a list of #tune.timing"},
      {portName, onPort, "a string"},
      {sourcePort, onPort, "#tune.port"},
      {storage, onPort, "#tune.port"},
      {portType, onPort, "float32, float16, bfloat16, uint8, int8 or int16",
       [](StringRef name) {
         return llvm::is_contained<StringRef>(
             {"float32", "float16", "bfloat16", "uint8", "int8", "int16"},
             name);
       }},
      {axes, OnArgument, "a list of strings"},
      {timings, OnOp, "a list of #tune.timing"},
      {pin, OnOp, "PRECISION[/VARIANT]", rt::precisionOfRoutine},
      {sensitivity, OnOp, "a dictionary of floats"},
      {precision, OnOp, "a precision", rt::parsePrecision},
      {granularity, OnOp, R"("tensor")",
       [](StringRef name) { return name == "tensor"; }},
      {transform, OnOp, "#tune.transform"},
      {rounding, OnOp, "#tune.rounding",
       [](const RoundingAttr::Fields &own) {
         return bool(verifyPayload(own.steps));
       }},
      {transformedRounding, OnOp, "#tune.rounding",
       [](const RoundingAttr::Fields &own) {
         return bool(verifyPayload(own.steps));
       }},
      {floatReason, OnOp, "a string"},
      {call, OnOp, "#tune.call"},
      {rescaled, OnOp, "no value"},
      {sourceWeights, OnOp, "#tune.weights"},
      {sourceConstants, OnOp, "a list of #tune.qparams"},
      {sourceAbsorbed, OnOp, "a list of #tune.absorbed"},
      {source, OnOp, "#tune.source"},
      {dims, OnOp, "a dictionary of sizes",
       [](const auto &sizes) {
         return llvm::all_of(sizes, [](const auto &dim) {
           return rt::isValidShape({&dim.second, 1});
         });
       }},
      {symbols, OnOp, "a dictionary of sizes",
       [](const auto &sizes) {
         return llvm::all_of(sizes, [&](const auto &symbol) {
           return symbol.second >= 0 && symbol.second <= rt::maxElements &&
                  llvm::all_of(symbol.first, rt::isSymbolCharacter) &&
                  symbol.first > "A";
         });
       }},
      {foundSizes, OnOp, "a dictionary of dictionaries of sizes"},
      {conditions, OnOp, "a dictionary of strings"},
      {fixedAxes, OnOp, "a dictionary of strings"},
      {states, OnOp, "a dictionary of strings"},
      {initialStates, OnOp, "a dictionary of f32 arrays"},
      {weightBits, OnOp, "7 or 8",
       [](int64_t bits) { return bits == 7 || bits == 8; }},
      {exportTarget, OnOp, "litert, onnxruntime or one",
       [](const std::string &name) {
         return name == "litert" || name == "onnxruntime" || name == "one";
       }},
      {fixedInputs, OnOp, "a list of strings"},
      {readOptions, OnOp, "a dictionary of strings"},
      {calibration, OnOp, "#tune.calibration"},
      // The parser reads a file's resources after its attributes.
      {reference, OnOp, "#tune.reference with its data",
       [](const auto &own) { return verifyPayload(own.outputs); }},
      {holdOut, OnOp, "#tune.hold_out"},
      {budget, OnOp, "#tune.budget"},
      {search, OnOp, "#tune.search"},
      {target, OnOp, "#tune.target"},
      {recovery, OnOp, "a list of #tune.recovery"},
      {verification, OnOp, "#tune.verification"},
      {subgraph, OnOp, "a subgraph's number",
       [](int64_t id) { return id >= 0 && id < INT32_MAX; }}};
  return all;
}

LogicalResult verifyAnnotation(Operation *op, Place place,
                               NamedAttribute named) {
  const std::string name = named.getName().str();
  auto here = llvm::make_filter_range(
      listKnown(), [&](const Known &known) { return known.places & place; });
  // Those of a layer's further results end in the result's number.
  auto [stem, suffix] = StringRef(name).rsplit('.');
  unsigned result = 0;
  const bool isFurther = !suffix.getAsInteger(10, result) && result > 0 &&
                         result < op->getNumResults();
  auto known = llvm::find_if(here, [&](const Known &each) {
    return isFurther ? each.name == stem && (each.places & OnArgument)
                     : each.name == name;
  });
  if (known == here.end())
    return emitError(op->getLoc())
           << "unknown attribute '" << name << "'"
           << didYouMean(name, llvm::map_to_vector(here, [](const Known &each) {
                           return each.name.str();
                         }));
  Attribute value = known->upgrade(named.getValue(), [&] {
    return emitError(op->getLoc()) << "'" << name << "': ";
  });
  if (value && !known->holds(value))
    return emitError(op->getLoc()) << "'" << name << "' is " << value
                                   << ", expected " << known->expected;
  return success(bool(value));
}

Attribute inTodaysForm(Attribute verified, StringRef name) {
  if (!isa_and_present<DictionaryAttr, ArrayAttr, DenseF32ArrayAttr>(verified))
    return verified;
  const Known *known = llvm::find_if(
      listKnown(), [&](const Known &each) { return each.name == name; });
  return known->upgrade(verified, [&] {
    return emitError(UnknownLoc::get(verified.getContext()));
  });
}

std::string nameFor(Value result, StringRef name) {
  unsigned number = cast<OpResult>(result).getResultNumber();
  return number == 0 ? name.str() : tune::concat(name, ".", number);
}

FunctionOpInterface functionOf(BlockArgument argument) {
  return argument.getOwner()->isEntryBlock()
             ? dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp())
             : nullptr;
}

} // namespace

Attribute annotation::find(Operation *op, StringRef name) {
  return inTodaysForm(op->getDiscardableAttr(name), name);
}

Attribute annotation::find(DictionaryAttr port, StringRef name) {
  return port ? inTodaysForm(port.get(name), name) : nullptr;
}

Attribute annotation::find(Value value, StringRef name) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return inTodaysForm(
        value.getDefiningOp()->getDiscardableAttr(nameFor(value, name)), name);
  FunctionOpInterface function = functionOf(argument);
  return function ? find(function.getArgAttrDict(argument.getArgNumber()), name)
                  : nullptr;
}

void annotation::put(Operation *op, StringRef name, Attribute attribute) {
  if (attribute)
    op->setDiscardableAttr(name, attribute);
  else
    op->removeDiscardableAttr(name);
}

void annotation::put(Value value, StringRef name, Attribute attribute) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    put(value.getDefiningOp(), nameFor(value, name), attribute);
  else if (attribute)
    functionOf(argument).setArgAttr(argument.getArgNumber(), name, attribute);
  else
    functionOf(argument).removeArgAttr(argument.getArgNumber(), name);
}

void annotation::dropRecords(Operation *root) {
  auto keepPlain = [](DictionaryAttr all) {
    NamedAttrList kept;
    for (NamedAttribute named : all)
      if (!named.getValue()
               .walk([](Attribute part) {
                 return isa<TuneDialect>(part.getDialect())
                            ? WalkResult::interrupt()
                            : WalkResult::advance();
               })
               .wasInterrupted())
        kept.push_back(named);
    return kept.getDictionary(all.getContext());
  };
  root->walk([&](Operation *op) {
    op->setDiscardableAttrs(keepPlain(op->getDiscardableAttrDictionary()));
    auto function = dyn_cast<FunctionOpInterface>(op);
    for (unsigned i = 0; function && function.getAllArgAttrs() &&
                         i < function.getNumArguments();
         ++i)
      function.setArgAttrs(i, keepPlain(function.getArgAttrDict(i)));
    for (unsigned i = 0; function && function.getAllResultAttrs() &&
                         i < function.getNumResults();
         ++i)
      function.setResultAttrs(i, keepPlain(function.getResultAttrDict(i)));
  });
}

std::vector<rt::State> tune::getStates(Operation *entry) {
  auto initial = annotation::initialStates.of(entry);
  std::vector<rt::State> states;
  for (const auto &[input, output] : annotation::states.of(entry))
    states.push_back({input, output, std::move(initial[input])});
  return states;
}

void tune::setStates(Operation *entry, ArrayRef<rt::State> states) {
  std::map<std::string, std::string> outputs;
  std::map<std::string, std::vector<float>> initial;
  for (const rt::State &state : states) {
    outputs[state.input] = state.output;
    if (!state.initial.empty())
      initial[state.input] = state.initial;
  }
  annotation::put(entry, annotation::states,
                  outputs.empty() ? nullptr
                                  : pack(entry->getContext(), outputs));
  annotation::put(entry, annotation::initialStates,
                  initial.empty() ? nullptr
                                  : pack(entry->getContext(), initial));
}

LogicalResult TuneDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute named) {
  return verifyAnnotation(op, OnOp, named);
}

LogicalResult TuneDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                    unsigned,
                                                    NamedAttribute named) {
  return verifyAnnotation(op, OnArgument, named);
}

LogicalResult TuneDialect::verifyRegionResultAttribute(Operation *op, unsigned,
                                                       unsigned,
                                                       NamedAttribute named) {
  return verifyAnnotation(op, OnResult, named);
}

//===- Summary.cpp - What `tune compile` ends with ------------------------===//

#include "tune/Driver/Summary.h"

#include "BudgetSummary.h"
#include "Figures.h"
#include "Format.h"
#include "Notes.h"
#include "Ports.h"
#include "tune/Bridge/FiguresAttr.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Data/PortValues.h"
#include "tune/Dialect/Kernel/KernelOps.h"
#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/Source.h"
#include "tune/Dialect/Tune/States.h"
#include "tune/Driver/Console.h"
#include "tune/Support/Suggest.h"
#include "tune/Tuning/Analysis/Dataflow.h"
#include "tune/Tuning/Plan/ExportTarget.h"

using namespace mlir;

namespace tune::driver {
namespace {

/// What the passes left on one entry.
struct Facts {
  explicit Facts(kernel::EntryOp entry);

  bool isFloat() const {
    return llvm::all_of(layers, [](auto counted) {
      return counted.first == rt::Precision::F32 || counted.second == 0;
    });
  }

  Operation *op;
  std::string name;
  std::string isa;
  int64_t threads;
  tuning::ExportTarget target =
      *parseEnum<tuning::ExportTarget>(annotation::exportTarget.of(op));
  /// Named after their ports.
  std::vector<rt::Tensor> inputs, outputs;
  std::map<rt::Precision, int64_t> layers;
  int64_t conversions = 0;
  std::vector<RecoveryAttr::Fields> recovery;
  std::map<std::string, std::vector<std::string>> floatLayersByReason;
  /// Empty if there was no calibration.
  std::string method;
  tuning::CalibrationNotes calibration;
  std::optional<double> milliseconds;
  /// Where they were measured; empty for this process.
  std::string device;
  std::vector<solver::Figures> errors;
  int64_t errorSamples = 0;
  /// "calibration", "validation" or "set-aside".
  std::string errorData;
};

rt::Tensor readPort(StringRef name, Value buffer) {
  rt::Tensor tensor = kernel::tensorOf(buffer);
  tensor.name = name;
  return tensor;
}

Facts::Facts(kernel::EntryOp entry)
    : op(entry), name(entry.getSymName()), isa(entry.getTunedFor()),
      threads(entry.getThreadsAttr().getInt()) {
  for (rt::Precision precision : rt::allPrecisions)
    layers[precision] = 0;
  recovery = annotation::recovery.of(op);
  for (auto input : entry.getOps<kernel::InputOp>())
    inputs.push_back(readPort(input.getName(), input.getResult()));
  for (auto output : entry.getOps<kernel::OutputOp>())
    outputs.push_back(readPort(output.getName(), output.getBuffer()));
  entry.walk([&](kernel::LayerOp layer) {
    if (rt::infoOf(layer.getOp()).integerResult == IntegerResult::Conversion)
      ++conversions;
    else
      ++layers[layer.getPrecision()];
    if (auto reason = layer->getAttrOfType<StringAttr>(annotation::floatReason))
      floatLayersByReason[reason.str()].push_back(layer.getName().str());
  });
  calibration = getCalibrationNotes(entry);
  method = calibration.methods.method;
  auto fields = annotation::verification.get(op);
  if (!fields)
    return;
  errorData = !fields->heldOut             ? "calibration"
              : isCheckedOnSetAside(entry) ? "set-aside"
                                           : "validation";
  milliseconds = fields->milliseconds;
  device = fields->device;
  errorSamples = fields->samples;
  errors = decodeFigures(fields->outputs);
}

raw_ostream &row(StringRef label) {
  return out() << llvm::formatv("  {0,-12}", label);
}

/// The speed, the size and the verdict.
void printHeadline(const Facts &facts, const std::string &path,
                   uint64_t bytes) {
  std::string speed = describeSpeedUp(facts.op);
  std::string verdict = describeVerdict(facts.op);
  if (facts.isFloat())
    speed = "all float";
  else if (auto share = annotation::search.of(facts.op).byteShare)
    speed = llvm::formatv("{0:f0}% of the work in 8 bits", 100 * *share);
  else if (speed.empty())
    speed = "not timed against float";
  if (verdict.empty() && !facts.isFloat())
    verdict = facts.errors.empty() ? "error not measured" : "no budget";
  out() << (path.empty() ? "Tuned" : "Wrote " + path) << " ("
        << formatBytes(bytes) << "): " << speed << (verdict.empty() ? "" : ", ")
        << verdict << "\n";
}

/// A long list is for the report, the JSON summary and `tune inspect`.
std::string nameOrCount(ArrayRef<std::string> layers) {
  constexpr size_t longest = 60;
  std::string names = quoteNames(layers);
  return names.size() <= longest && layers.size() <= 6
             ? names
             : countOf(std::ssize(layers), "layer");
}

void printLayers(const Facts &facts) {
  raw_ostream &counts = row("layers");
  for (auto [precision, count] : facts.layers)
    if (precision != rt::Precision::F32 &&
        (count != 0 || precision == rt::Precision::QInt8))
      counts << count << " " << tuning::describe(precision) << ", ";
  counts << facts.layers.at(rt::Precision::F32) << " float, "
         << countOf(facts.conversions, "conversion") << "\n";
  if (facts.method.empty() && facts.isFloat()) {
    row("float") << "the result is float, since no calibration data was given "
                    "(--calibration)\n";
  } else {
    for (const auto &[reason, layers] : facts.floatLayersByReason)
      row("float") << reason << ": " << nameOrCount(layers) << "\n";
  }
  if (facts.method == annotation::sourceMethod)
    row("ranges") << "the source's own scales and zero points\n";
  else if (facts.method == annotation::recordedMethod)
    row("ranges") << "recorded in the source\n";
  else if (!facts.method.empty())
    row("ranges") << describeCalibration(facts.calibration) << "\n";
  if (!facts.recovery.empty())
    row("recovery") << describeRecovery(facts.recovery) << "\n";
}

/// Those whose values a caller must convert, and the sizes that they take.
void printPorts(const Facts &facts) {
  for (auto [kind, ports] :
       {std::pair{"input", &facts.inputs}, {"output", &facts.outputs}})
    for (const rt::Tensor &port : *ports)
      if (data::isEncoded(port))
        row(kind) << port.name << ": " << describePort(port) << "\n";
  if (const std::vector<rt::State> states = getStates(facts.op);
      !states.empty()) {
    row("state") << states[0].input << " = " << states[0].output;
    if (states.size() > 1)
      out() << ", and " << states.size() - 1 << " more";
    out() << "\n";
  }
  rt::Symbols open, read;
  for (const auto &symbol : findSymbols(facts.op)) {
    auto names = [&](const rt::Tensor &port) {
      return llvm::any_of(port.formulas, [&](const std::string &formula) {
        return rt::mentions(formula, symbol.first);
      });
    };
    if (llvm::any_of(facts.inputs, names))
      open.insert(symbol);
    else if (llvm::any_of(facts.outputs, names))
      read.insert(symbol);
  }
  if (!open.empty())
    row("open axes") << "tuned at " << describeSymbols(open) << "\n";
  if (!read.empty())
    row("read sizes") << "tuned at " << describeSymbols(read) << "\n";
  for (const auto &[symbol, reason] : annotation::fixedAxes.of(facts.op))
    row("fixed axis") << symbol << ", at " << reason << "\n";
}

void printMeasurements(const Facts &facts) {
  if (facts.target != tuning::ExportTarget::None)
    row("target") << describe(facts.target)
                  << ", where our times do not hold: a search prefers the most "
                     "work in 8 bits\n";
  else if (facts.milliseconds)
    row("time") << llvm::formatv("{0:f3} ms", *facts.milliseconds) << " on "
                << countOf(facts.threads, "thread")
                << (facts.isa.empty() ? "" : ", ") << facts.isa
                << (facts.device.empty() ? "" : ", on the device ")
                << facts.device << "\n";
  else
    row("time") << "not measured\n";
  if (facts.errors.empty())
    return;
  row("error") << "against float, on "
               << countOf(facts.errorSamples, facts.errorData + " sample")
               << (facts.errorData == "calibration"
                       ? " (--validation takes others)\n"
                       : "\n");
  for (const solver::Figures &figures : facts.errors)
    for (const std::string &line : describeFigures(figures))
      row("") << line << "\n";
}

void printJson(llvm::json::OStream &json, const Facts &facts) {
  json.attribute("name", jsonText(facts.name));
  json.attribute("tuned_for", jsonText(facts.isa));
  json.attribute("threads", facts.threads);
  json.attribute("target", facts.target == tuning::ExportTarget::None
                               ? nullptr
                               : jsonText(toString(facts.target)));
  json.attribute("work_in_8_bits", annotation::search.of(facts.op).byteShare);
  for (auto [key, ports] :
       {std::pair{"inputs", &facts.inputs}, {"outputs", &facts.outputs}})
    json.attributeArray(key, [&] {
      for (const rt::Tensor &port : *ports)
        json.object([&] {
          json.attribute("name", jsonText(port.name));
          printTensor(json, port);
        });
    });
  printStates(json, getStates(facts.op));
  json.attributeObject("fixed_axes", [&] {
    for (const auto &[symbol, reason] : annotation::fixedAxes.of(facts.op))
      json.attribute(symbol, jsonText(reason));
  });
  json.attributeObject("precisions", [&] {
    for (auto [precision, count] : facts.layers)
      json.attribute(toString(precision), count);
  });
  json.attribute("conversions", facts.conversions);
  json.attribute("recovery", recoveryAsJson(facts.recovery));
  json.attributeArray("float_layers", [&] {
    for (const auto &[reason, layers] : facts.floatLayersByReason)
      for (const std::string &layer : layers)
        json.value(llvm::json::Object{{"name", jsonText(layer)},
                                      {"reason", jsonText(reason)}});
  });
  json.attribute("calibration", facts.method.empty()
                                    ? llvm::json::Value(nullptr)
                                    : toJson(facts.calibration));
  json.attribute("median_ms", facts.milliseconds);
  json.attribute("device",
                 facts.device.empty() ? nullptr : jsonText(facts.device));
  printBudgetJson(json, facts.op);

  if (facts.errors.empty()) {
    json.attribute("error", nullptr);
    return;
  }
  json.attributeObject("error", [&] {
    json.attribute("data", facts.errorData);
    json.attribute("samples", facts.errorSamples);
    json.attributeArray("outputs", [&] {
      for (const solver::Figures &figures : facts.errors)
        printFigures(json, figures);
    });
  });
}

} // namespace

void printSummary(ModuleOp module, const std::string &path, uint64_t bytes,
                  bool asJson) {
  std::vector<Facts> entries;
  for (kernel::EntryOp entry : module.getOps<kernel::EntryOp>())
    entries.emplace_back(entry);

  if (!asJson) {
    const Facts &first = entries.front();
    printHeadline(entries.back(), path, bytes);
    bool alike = llvm::all_of(entries, [&](const Facts &facts) {
      return facts.layers == first.layers && facts.method == first.method &&
             facts.conversions == first.conversions &&
             facts.floatLayersByReason == first.floatLayersByReason;
    });
    if (alike)
      printLayers(first);
    for (const Facts &facts : entries) {
      if (entries.size() > 1)
        out() << "Entry " << facts.name << "\n";
      if (!alike)
        printLayers(facts);
      printPorts(facts);
      printMeasurements(facts);
    }
    for (const auto &[label, text] : listBudgetRows(first.op))
      row(label) << text << "\n";
    return;
  }
  llvm::json::OStream json(out(), 2);
  json.object([&] {
    json.attribute("output", path.empty() ? nullptr : jsonText(path));
    json.attribute("file_bytes", bytes);
    printJson(json, entries.front());
    json.attributeArray("other_entries", [&] {
      for (const Facts &facts : llvm::drop_begin(entries))
        json.object([&] { printJson(json, facts); });
    });
  });
  out() << "\n";
}

} // namespace tune::driver

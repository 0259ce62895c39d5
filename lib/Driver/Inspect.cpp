//===- Inspect.cpp - tune inspect -----------------------------------------===//

#include "Format.h"
#include "Ports.h"
#include "tune/Driver/Command.h"
#include "tune/Driver/Console.h"
#include "tune/Driver/ModelFile.h"
#include "tune/Runtime/ModelFile.h"
#include "tune/Runtime/Ops.h"
#include "tune/Runtime/Routines.h"
#include "tune/Runtime/Session.h"
#include "llvm/Support/FileSystem.h"

namespace tune::driver {
namespace {

struct LayerRow {
  const rt::Layer *layer;
  const rt::Tensor *result;
  /// What the file asks for, and what runs on this machine.
  rt::Routine stored;
  rt::Routine resolved;
  /// Layers of one resolved call have the same number.
  size_t call;
  int64_t macs;
  uint64_t weightBytes;
};

struct EntryReport {
  const rt::Graph *graph;
  std::vector<LayerRow> rows;
  int64_t macs = 0;
  uint64_t weightBytes = 0;
  uint64_t arenaBytes = 0;
};

Result<EntryReport> examine(const rt::Graph &graph, const rt::Target &target) {
  auto program = rt::Program::prepare(graph, target);
  TUNE_TRY(program);
  EntryReport report{.graph = &graph, .arenaBytes = (*program)->arenaBytes()};
  for (const rt::Tensor &tensor : graph.tensors)
    report.weightBytes += tensor.isConstant() ? tensor.byteSize() : 0;
  for (const rt::Layer &layer : graph.layers) {
    LayerRow row{.layer = &layer,
                 .result = &graph.tensors[layer.outputs[0]],
                 .stored = {std::string(toString(layer.precision))},
                 .macs = rt::countMacs(graph, layer)};
    for (rt::TensorId id : layer.inputs)
      if (id != rt::noTensor && graph.tensors[id].isConstant())
        row.weightBytes += graph.tensors[id].byteSize();
    report.macs += row.macs;
    report.rows.push_back(row);
  }
  auto row = report.rows.begin();
  for (const rt::Call &call : graph.calls)
    for (uint32_t i = 0; i < call.layerCount; ++i, ++row)
      row->stored = call.routine;
  row = report.rows.begin();
  for (auto [index, call] : llvm::enumerate((*program)->graph().calls))
    for (uint32_t i = 0; i < call.layerCount; ++i, ++row) {
      row->resolved = call.routine;
      row->call = index;
    }
  return report;
}

std::string describe(const rt::Tensor &tensor) {
  return concat(rt::formatShape(tensor.shape), " ", toString(tensor.type));
}

void printTable(const std::vector<std::vector<std::string>> &table) {
  std::vector<size_t> widths(table.front().size());
  for (const auto &row : table)
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::max(width, cell.size());
  for (const auto &row : table) {
    std::string line;
    for (auto [width, cell] : llvm::zip(widths, row))
      line += "  " + cell + std::string(width - cell.size(), ' ');
    out() << llvm::StringRef(line).rtrim() << "\n";
  }
}

void printReport(const EntryReport &report) {
  const rt::Graph &graph = *report.graph;
  out() << "\nEntry " << graph.name
        << (graph.tunedFor.empty() ? "" : ", tuned for ") << graph.tunedFor
        << ": " << countOf(std::ssize(graph.layers), "layer") << ", "
        << llvm::formatv("{0:N}", report.macs) << " MACs, "
        << formatBytes(report.weightBytes) << " of weights, "
        << formatBytes(report.arenaBytes) << " of arena\n";
  for (auto [kind, ports] :
       {std::pair{"input ", &graph.inputs}, {"output", &graph.outputs}})
    for (const rt::Port &port : *ports)
      out() << "  " << kind << " " << port.name << ": "
            << describePort(graph.tensors[port.tensor]) << "\n";
  for (const rt::State &state : graph.states)
    out() << "  state  " << state.input << " = " << state.output << "\n";
  if (!graph.sizes.empty())
    out() << "  tuned at " << describeSymbols(graph.sizes) << "\n";
  for (const auto &[condition, origin] : graph.conditions)
    out() << "  needs " << condition << ", for " << origin << "\n";

  std::vector<std::vector<std::string>> table = {
      {"call", "layer", "op", "result", "MACs", "weights", "routine"}};
  for (const LayerRow &row : report.rows) {
    std::string routine = toString(row.resolved);
    if (row.stored != row.resolved)
      routine += " (stored: " + toString(row.stored) + ")";
    table.push_back({std::to_string(row.call), row.layer->name,
                     std::string(row.layer->op.name()), describe(*row.result),
                     row.macs ? llvm::formatv("{0:N}", row.macs).str() : "-",
                     row.weightBytes ? formatBytes(row.weightBytes) : "-",
                     routine});
  }
  out() << "\n";
  printTable(table);
}

void printRoutine(llvm::json::OStream &json, const std::string &prefix,
                  const rt::Routine &routine) {
  json.attribute(prefix + "routine", jsonText(routine.name));
  json.attributeObject(prefix + "parameters", [&] {
    for (const auto &[name, value] : routine.parameters)
      json.attribute(*jsonText(name).getAsString(), value);
  });
}

void printLayer(llvm::json::OStream &json, const LayerRow &row) {
  json.attribute("name", jsonText(row.layer->name));
  json.attribute("op", llvm::StringRef(row.layer->op.name()));
  json.attribute("precision", jsonText(toString(row.layer->precision)));
  json.attribute("call", row.call);
  printRoutine(json, "", row.resolved);
  printRoutine(json, "stored_", row.stored);
  printTensor(json, *row.result);
  json.attribute("macs", row.macs);
  json.attribute("weight_bytes", row.weightBytes);
}

void printJson(llvm::json::OStream &json, const EntryReport &report) {
  const rt::Graph &graph = *report.graph;
  json.attribute("name", jsonText(graph.name));
  json.attribute("tuned_for", jsonText(graph.tunedFor));
  json.attribute("macs", report.macs);
  json.attribute("weight_bytes", report.weightBytes);
  json.attribute("arena_bytes", report.arenaBytes);
  printStates(json, graph.states);
  json.attributeArray("conditions", [&] {
    for (const auto &[condition, origin] : graph.conditions)
      json.value(jsonText(condition));
  });
  for (auto [key, ports] :
       {std::pair{"inputs", &graph.inputs}, {"outputs", &graph.outputs}})
    json.attributeArray(key, [&] {
      for (const rt::Port &port : *ports)
        json.object([&] {
          json.attribute("name", jsonText(port.name));
          printTensor(json, graph.tensors[port.tensor]);
        });
    });
  json.attributeArray("layers", [&] {
    for (const LayerRow &row : report.rows)
      json.object([&] { printLayer(json, row); });
  });
}

Status inspect(const Named &file, bool asJson) {
  const std::string &path = file.name();
  Result<rt::Model> model = loadTuned(file);
  TUNE_TRY(model);
  Result<rt::Isa> isa = rt::selectIsa();
  TUNE_TRY(isa);
  std::vector<EntryReport> reports;
  for (const rt::Graph &graph : model->entries) {
    Result<EntryReport> report = examine(graph, {*isa, model->threads});
    if (!report)
      return makeError(path, ": ", report.error().message);
    reports.push_back(std::move(*report));
  }
  // A pipe has no size.
  uint64_t bytes = file.bytes() ? file.bytes()->size() : 0;
  std::ignore = llvm::sys::fs::file_size(file.path(), bytes);

  if (!asJson) {
    out() << path << ": " << formatBytes(bytes) << ", for "
          << countOf(model->threads, "thread") << "; routines as resolved on "
          << toString(*isa) << "\n";
    llvm::for_each(reports, printReport);
    return {};
  }
  llvm::json::OStream json(out(), 2);
  json.object([&] {
    json.attribute("file_bytes", bytes);
    json.attribute("threads", model->threads);
    json.attribute("isa", jsonText(toString(*isa)));
    printJson(json, reports.front());
    json.attributeArray("other_entries", [&] {
      for (const EntryReport &report : llvm::drop_begin(reports))
        json.object([&] { printJson(json, report); });
    });
  });
  out() << "\n";
  return {};
}

ExitStatus runInspect(const Arguments &arguments) {
  Status status = inspect(arguments.file, arguments.has("--json"));
  return status ? Done : fail(BadInput, status.error());
}

} // namespace

Command inspectCommand() {
  return {"inspect", "MODEL.tuned",
          "Lists a model's ports, layers, precisions, routines and sizes.",
          listOptionsOf("inspect"), runInspect};
}

} // namespace tune::driver

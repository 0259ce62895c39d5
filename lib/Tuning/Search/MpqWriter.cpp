//===- MpqWriter.cpp - Precisions as a .mpq.json file ---------------------===//

#include "tune/Tuning/Plan/Json.h"
#include "tune/Tuning/Search/Search.h"

#include <algorithm>
#include <set>

namespace tune::tuning {
namespace {

std::string_view dtypeOf(rt::Precision precision) {
  return precision == rt::Precision::QInt8    ? "uint8"
         : precision == rt::Precision::QInt16 ? "int16"
         : precision == rt::Precision::F32    ? "float32"
                                              : toString(precision);
}

const char *nameOf(Granularity granularity) {
  return granularity == Granularity::Tensor ? "layer" : "channel";
}

/// The fewest pins with which a default of int8 gives `precisions`. Pinning one
/// layer can change what its neighbours get by default.
Result<Pins> findExceptions(const rt::Graph &graph, const PlanInputs &inputs,
                            const Precisions &precisions, Pins pins) {
  for (bool changed = true; changed;) {
    Result<Candidates> read =
        listCandidates(graph, inputs, {rt::Precision::QInt8}, pins);
    TUNE_TRY(read);
    changed = false;
    for (size_t i = 0; i < pins.size(); ++i) {
      if ((*read)[i].contains(precisions[i]))
        continue;
      pins[i] = precisions[i];
      changed = true;
    }
  }
  return pins;
}

} // namespace

Result<std::string> formatMpqConfig(const SearchProblem &problem,
                                    const ModelPrecisions &precisions) {
  std::vector<Granularity> lead = problem.lead().inputs.granularities;
  const Granularity common =
      std::ranges::count(lead, Granularity::Tensor) >
              std::ranges::count(lead, Granularity::Channel)
          ? Granularity::Tensor
          : Granularity::Channel;
  std::string layers;
  std::set<std::string> listed;
  for (size_t entry = problem.entries.size(); entry-- > 0;) {
    const rt::Graph &graph = problem.entries[entry].graph;
    const PlanInputs &inputs = problem.facts[entry].inputs;
    std::vector<Granularity> granularities = inputs.granularities;
    granularities.resize(graph.layers.size(), common);
    Pins known(graph.layers.size());
    for (size_t i = 0; i < known.size(); ++i)
      if (hasWeights(graph.layers[i]) && granularities[i] != common)
        known[i] = precisions[entry][i];
    auto pins = findExceptions(graph, inputs, precisions[entry], known);
    TUNE_TRY(pins);
    for (size_t i = 0; i < pins->size(); ++i)
      if ((*pins)[i] && listed.insert(graph.layers[i].name).second)
        layers +=
            concat(layers.empty() ? "\n    " : ",\n    ",
                   formatJson({{"name", graph.layers[i].name},
                               {"dtype", dtypeOf(*(*pins)[i])},
                               {"granularity", nameOf(granularities[i])}}));
  }
  return concat("{\n  \"default_quantization_dtype\": \"uint8\",\n",
                "  \"default_granularity\": \"", nameOf(common), "\",\n",
                "  \"model_path\": ", formatJson(problem.modelPath), ",\n",
                "  \"layers\": [", layers, layers.empty() ? "" : "\n  ",
                "]\n}\n");
}

} // namespace tune::tuning

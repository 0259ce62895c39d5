//===- AssignmentEncoding.cpp - Assignment as a cost network --------------===//

#include "AssignmentEncoding.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tune::solver {
namespace {

/// One bit for each format.
using FormatSet = unsigned;

FormatSet only(Format format) { return 1u << format; }

FormatSet formatsOf(std::span<const TensorUse> uses, int tensor) {
  FormatSet formats = 0;
  for (const TensorUse &use : uses)
    if (use.tensor == tensor)
      formats |= only(use.format);
  return formats;
}

bool covers(const Candidate &candidate, int layer) {
  return std::ranges::count(candidate.layers, layer) != 0;
}

/// A value of a tensor's variable. Both sets are empty if a group hides it.
struct TensorState {
  FormatSet stored = 0;
  FormatSet available = 0;
  double cost = 0;
};

std::vector<TensorState> listStates(const TensorCosts &tensor,
                                    FormatSet written, FormatSet read) {
  FormatSet demanded = tensor.outputFormat ? only(*tensor.outputFormat) : 0;
  std::vector<TensorState> states;
  for (Format from = 0; from < maxFormats; ++from) {
    if (!(written & only(from)))
      continue;
    FormatSet least = only(from) | demanded;
    for (FormatSet set = 0; set < only(maxFormats); ++set) {
      if ((set & least) != least || (set & ~(least | read)))
        continue;
      double cost = 0;
      for (Format to = 0; to < maxFormats; ++to)
        if (to != from && (set & only(to)))
          cost += tensor.conversion[from][to];
      states.push_back({only(from), set, cost});
    }
  }
  return states;
}

class Encoder {
public:
  Encoder(const AssignmentProblem &problem, std::span<const int> allowed)
      : problem(problem), allowed(allowed), users(problem.tensors.size()) {}

  Result<AssignmentEncoding> run() {
    TUNE_TRY(addLayers());
    tieGroups();
    findUsers();
    for (size_t tensor = 0; tensor < users.size(); ++tensor)
      TUNE_TRY(addTensor(tensor));
    return std::move(encoding);
  }

private:
  struct Users {
    FormatSet read = 0;
    FormatSet written = 0;
    /// Layers that between them are in every candidate that reads the tensor.
    std::set<int> readers;
    /// The layers that are in every candidate that writes it.
    std::vector<int> writers;
  };

  int addVariable(std::vector<double> costs, int nearbyLayer) {
    int variable = encoding.network.sizes.size();
    encoding.network.sizes.push_back(costs.size());
    encoding.network.factors.push_back({{variable}, std::move(costs)});
    encoding.nearbyLayers.push_back(nearbyLayer);
    return variable;
  }

  /// Allows a candidate of `layer` with a value of `variable` if `agree` does.
  template <typename Agree>
  void constrain(int layer, int variable, Agree agree) {
    Factor factor{{layer, variable}, {}};
    for (int index : encoding.candidates[layer])
      for (int value = 0; value < encoding.network.sizes[variable]; ++value)
        factor.costs.push_back(
            agree(problem.candidates[index], value) ? 0 : infiniteCost);
    if (std::ranges::count(factor.costs, infiniteCost) != 0)
      encoding.network.factors.push_back(std::move(factor));
  }

  Status addLayers() {
    encoding.candidates.resize(problem.layerCount);
    for (int index : allowed)
      for (int layer : problem.candidates[index].layers)
        encoding.candidates[layer].push_back(index);
    for (int layer = 0; layer < problem.layerCount; ++layer) {
      std::vector<double> costs;
      // Sharing a group's cost among its layers keeps split tables informative.
      for (int index : encoding.candidates[layer]) {
        const Candidate &candidate = problem.candidates[index];
        costs.push_back(candidate.cost / candidate.layers.size());
      }
      if (costs.empty())
        return makeError("no routine can run ", describeLayer(problem, layer));
      addVariable(std::move(costs), layer);
    }
    return {};
  }

  /// Makes all layers of a group choose it, or none.
  void tieGroups() {
    std::set<std::pair<int, int>> links;
    for (int index : allowed) {
      const std::vector<int> &layers = problem.candidates[index].layers;
      for (size_t i = 1; i < layers.size(); ++i)
        links.insert(std::minmax(layers[i - 1], layers[i]));
    }
    for (std::pair<int, int> link : links) {
      constrain(link.first, link.second, [&](const Candidate &own, int value) {
        const Candidate &other =
            problem.candidates[encoding.candidates[link.second][value]];
        return &own == &other ||
               (!covers(own, link.second) && !covers(other, link.first));
      });
    }
  }

  void findUsers() {
    // Single layers go first: a group then reads a tensor through a layer that
    // is tied to it anyway, and the network gets no wider.
    std::vector<int> bySize(allowed.begin(), allowed.end());
    std::ranges::sort(bySize, {}, [&](int index) {
      return std::pair(problem.candidates[index].layers.size(), index);
    });
    for (int index : bySize) {
      const Candidate &candidate = problem.candidates[index];
      for (const TensorUse &use : candidate.reads) {
        Users &found = users[use.tensor];
        found.read |= only(use.format);
        if (std::ranges::none_of(candidate.layers, [&](int layer) {
              return found.readers.contains(layer);
            }))
          found.readers.insert(candidate.layers.front());
      }
      for (const TensorUse &use : candidate.writes) {
        Users &found = users[use.tensor];
        if (!found.written)
          found.writers = candidate.layers;
        found.written |= only(use.format);
        std::erase_if(found.writers,
                      [&](int layer) { return !covers(candidate, layer); });
      }
    }
  }

  Status addTensor(int tensor) {
    const TensorCosts &costs = problem.tensors[tensor];
    const Users &found = users[tensor];
    if (found.written && found.writers.empty())
      return makeError("the candidates that write tensor ", tensor,
                       " have no layer in common");
    int writer = found.written ? found.writers.front() : -1;

    std::vector<TensorState> states = listStates(
        costs, costs.inputFormat ? only(*costs.inputFormat) : found.written,
        found.read);
    std::erase_if(states, [](const TensorState &state) {
      return std::isinf(state.cost);
    });
    if (!costs.outputFormat && mayBeHidden(tensor, writer))
      states.emplace_back();
    if (states.empty())
      return makeError("no routine or conversion gives output tensor ", tensor,
                       " in its format");

    std::vector<double> stateCosts(states.size());
    std::ranges::transform(states, stateCosts.begin(), &TensorState::cost);
    int variable =
        addVariable(std::move(stateCosts),
                    found.readers.empty() ? writer : *found.readers.begin());
    if (writer >= 0)
      constrain(writer, variable, [&](const Candidate &candidate, int value) {
        return formatsOf(candidate.writes, tensor) == states[value].stored;
      });
    for (int reader : found.readers)
      constrain(reader, variable, [&](const Candidate &candidate, int value) {
        return !(formatsOf(candidate.reads, tensor) & ~states[value].available);
      });
    return {};
  }

  bool mayBeHidden(int tensor, int writer) const {
    if (writer < 0)
      return !problem.tensors[tensor].inputFormat;
    return std::ranges::any_of(encoding.candidates[writer], [&](int index) {
      return !formatsOf(problem.candidates[index].writes, tensor);
    });
  }

  const AssignmentProblem &problem;
  std::span<const int> allowed;
  std::vector<Users> users;
  AssignmentEncoding encoding;
};

} // namespace

Result<AssignmentEncoding> encodeAssignment(const AssignmentProblem &problem,
                                            std::span<const int> allowed) {
  return Encoder(problem, allowed).run();
}

std::string describeLayer(const AssignmentProblem &problem, int layer) {
  if (static_cast<size_t>(layer) < problem.layerNames.size())
    return concat("layer '", problem.layerNames[layer], "'");
  return concat("layer ", layer);
}

} // namespace tune::solver

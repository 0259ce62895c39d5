//===- FindState.cpp - State that nobody declared -------------------------===//

#include "tune/Tuning/Evaluation/FindState.h"

#include "tune/Runtime/Stream.h"
#include "tune/Solver/OutputError.h"
#include "tune/Tuning/Analysis/Dataflow.h"
#include "tune/Tuning/Analysis/Frames.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>
#include <cctype>
#include <cmath>

namespace tune::tuning {
namespace {

constexpr int64_t inspectedSteps = 32;
/// In dB. Another runtime wrote the samples, with other last bits.
constexpr double fedBackSqnr = 60;
/// Of a difference's energy. Where more is left, the mean noise over the
/// samples may be several dB below that of a longer stream.
constexpr double forgottenShare = 0.03;

/// An input and an output, by their numbers.
using Pair = std::pair<size_t, size_t>;

const rt::Tensor &tensorOf(const rt::Graph &graph, const rt::Port &port) {
  return graph.tensors[port.tensor];
}

/// A name without what says which side of a run it is on, such as "h" for
/// "h_in", "h0", "hn" and "new_h".
std::string findStem(const std::string &name) {
  constexpr std::string_view sides[] = {
      "in",      "input",   "inputs",  "out",  "output",
      "outputs", "prev",    "next",    "new",  "old",
      "init",    "initial", "updated", "past", "present"};
  std::string stem, word;
  for (const unsigned char letter : name + "_") {
    if (std::isalnum(letter)) {
      word += static_cast<char>(std::tolower(letter));
      continue;
    }
    if (std::ranges::count(sides, word) == 0)
      stem += word;
    word.clear();
  }
  return std::ranges::any_of(
             stem, [](unsigned char letter) { return std::isalpha(letter); })
             ? stem
             : "";
}

bool pairUp(const std::string &input, const std::string &output) {
  std::string before = findStem(input);
  const std::string after = findStem(output);
  if (before.empty() || before == after)
    return !before.empty();
  if (before.ends_with('0'))
    before.pop_back();
  return after == before + "n";
}

/// The ports that are not state yet and hold the same kind of tensor. A model
/// of one input has none.
std::vector<Pair> listAlikePorts(const rt::Graph &graph) {
  std::vector<Pair> pairs;
  const std::vector<rt::InputRole> roles = rt::findInputRoles(graph);
  if (std::ranges::count(roles, rt::InputRole::Given) < 2 ||
      rt::findLogits(graph))
    return pairs;
  for (size_t i = 0; i < graph.inputs.size(); ++i)
    for (size_t k = 0; k < graph.outputs.size(); ++k) {
      const rt::Tensor &input = tensorOf(graph, graph.inputs[i]),
                       &output = tensorOf(graph, graph.outputs[k]);
      if (roles[i] == rt::InputRole::Given && !rt::isStateOutput(graph, k) &&
          input.type == output.type && input.shape == output.shape &&
          input.formulas == output.formulas && &input != &output)
        pairs.emplace_back(i, k);
    }
  return pairs;
}

std::vector<Pair> listLikelyPairs(const rt::Graph &graph) {
  std::vector<Pair> pairs = listAlikePorts(graph), named;
  std::ranges::copy_if(pairs, std::back_inserter(named), [&](const Pair &pair) {
    return pairUp(graph.inputs[pair.first].name,
                  graph.outputs[pair.second].name);
  });
  std::erase_if(pairs, [&](const Pair &pair) {
    const rt::Tensor &input = tensorOf(graph, graph.inputs[pair.first]);
    // The first input is the signal, of which a result may well have the shape.
    if (graph.outputs.size() < 2 || !rt::isReal(input.type) ||
        input.shape == tensorOf(graph, graph.inputs[0]).shape ||
        std::ranges::count(named, pair.first, &Pair::first) != 0 ||
        std::ranges::count(named, pair.second, &Pair::second) != 0)
      return true;
    std::vector<bool> marks(graph.tensors.size());
    marks[graph.inputs[pair.first].tensor] = true;
    return !markDependents(graph, marks)[graph.outputs[pair.second].tensor];
  });
  std::ranges::copy_if(named, std::back_inserter(pairs), [&](const Pair &pair) {
    return pair.first > 0 && graph.outputs.size() > 1;
  });
  return pairs;
}

/// Those of `pairs` that are the only one with their input and their output.
std::vector<Pair> keepUnambiguous(std::span<const Pair> pairs) {
  std::vector<Pair> kept;
  for (const Pair &pair : pairs)
    if (std::ranges::count(pairs, pair.first, &Pair::first) == 1 &&
        std::ranges::count(pairs, pair.second, &Pair::second) == 1)
      kept.push_back(pair);
  return kept;
}

std::vector<rt::State> toStates(const rt::Graph &graph,
                                std::span<const Pair> pairs) {
  std::vector<rt::State> states;
  for (auto [input, output] : pairs)
    states.push_back({graph.inputs[input].name, graph.outputs[output].name});
  return states;
}

/// The ports of one run, as real numbers.
struct Step {
  std::vector<std::vector<float>> inputs, outputs;
};

class Recorder final : public SampleVisitor {
public:
  Recorder(const rt::Graph &graph, std::span<const Pair> pairs,
           std::vector<Step> &steps)
      : graph(graph), pairs(pairs), steps(steps) {}

  void beforeRun(const PortBuffers &inputs) override {
    for (auto [input, output] : pairs)
      step.inputs.push_back(
          toFloats(tensorOf(graph, graph.inputs[input]), inputs[input].data()));
  }

  Status commit(const PortBuffers &outputs) override {
    for (auto [input, output] : pairs)
      step.outputs.push_back(toFloats(tensorOf(graph, graph.outputs[output]),
                                      outputs[output].data()));
    steps.push_back(std::move(step));
    return {};
  }

private:
  const rt::Graph &graph;
  std::span<const Pair> pairs;
  std::vector<Step> &steps;
  Step step;
};

/// Those of `pairs` whose input has the output before in most of the first
/// samples in which it changes.
std::vector<Pair> findFedBack(const SampleSet &set,
                              std::span<const Pair> pairs) {
  const size_t entry = set.entryOf(0);
  std::vector<int64_t> samples;
  for (int64_t sample = 0; sample < std::min(set.count(), inspectedSteps) &&
                           set.entryOf(sample) == entry;
       ++sample)
    samples.push_back(sample);
  std::vector<Step> steps;
  // Calibration reports a sample that fails, or leaves it out.
  std::ignore = runSamples(set, entry, samples, 1, "", [&] {
    return std::make_unique<Recorder>(set.graph(entry), pairs, steps);
  });
  std::vector<Pair> found;
  for (size_t k = 0; k < pairs.size(); ++k) {
    int lead = 0;
    for (size_t next = 1; next < steps.size(); ++next) {
      if (steps[next].inputs[k] == steps[next - 1].inputs[k])
        continue;
      solver::OutputError error;
      error.add(steps[next].inputs[k], steps[next - 1].outputs[k]);
      lead += error.sqnr() > fedBackSqnr ? 1 : -1;
    }
    if (lead > 0 &&
        std::ranges::count(found, pairs[k].first, &Pair::first) == 0 &&
        std::ranges::count(found, pairs[k].second, &Pair::second) == 0)
      found.push_back(pairs[k]);
  }
  return found;
}

/// Those of `pairs` whose input is zeros in every sample.
Result<std::vector<Pair>> keepBlank(const SampleSet &set,
                                    std::vector<Pair> pairs) {
  auto reader = set.createReader();
  TUNE_TRY(reader);
  for (int64_t sample = 0; sample < set.count() && !pairs.empty(); ++sample) {
    const rt::Graph &graph = set.graph(set.entryOf(sample));
    Ports inputs(graph, graph.inputs);
    TUNE_TRY(set.fill(**reader, sample, inputs));
    std::erase_if(pairs, [&](const Pair &pair) {
      return std::ranges::any_of(
          toFloats(tensorOf(graph, graph.inputs[pair.first]),
                   inputs.pointers[pair.first]),
          [](float value) { return value != 0; });
    });
  }
  return pairs;
}

/// Those of `pairs` whose input has no array, if all others have one.
std::vector<Pair> keepLeftOut(const rt::Graph &graph,
                              const data::SampleSource &source,
                              std::vector<Pair> pairs) {
  std::vector<data::StoredArray> arrays = source.arrays({});
  std::erase_if(arrays,
                [](const auto &array) { return array.name == "labels"; });
  std::erase_if(pairs, [&](const Pair &pair) {
    return std::ranges::count(arrays, graph.inputs[pair.first].name,
                              &data::StoredArray::name) != 0;
  });
  const size_t others =
      graph.inputs.size() - graph.states.size() - pairs.size();
  // An array of another name may be the input's, misspelled.
  return arrays.size() == others ? pairs : std::vector<Pair>();
}

/// Its first and last sample.
std::pair<int64_t, int64_t> findLongestStream(const SampleSet &set) {
  std::pair<int64_t, int64_t> longest;
  for (int64_t first = 0, sample = 0; sample < set.count(); ++sample)
    if (!set.continuesStream(sample))
      first = sample;
    else if (sample - first > longest.second - longest.first)
      longest = {first, sample};
  return longest;
}

/// Runs a stream on its own state.
Status runStep(rt::Stream &stream, const Ports &inputs) {
  const rt::Graph &graph = stream.graph();
  const std::vector<rt::InputRole> roles = rt::findInputRoles(graph);
  for (size_t i = 0; i < roles.size(); ++i)
    if (roles[i] == rt::InputRole::Given)
      TUNE_TRY(stream.setInput(i, tensorOf(graph, graph.inputs[i]).shape,
                               inputs.buffers[i]));
  return stream.run();
}

/// Elements that `other` lacks are 0.
double measureSquaredDistance(std::span<const float> own,
                              std::span<const float> other) {
  double sum = 0;
  for (size_t i = 0; i < own.size(); ++i)
    sum += std::pow(own[i] - (i < other.size() ? other[i] : 0), 2);
  return sum;
}

} // namespace

std::vector<rt::State> listLikelyStates(const rt::Graph &graph) {
  return toStates(graph, listLikelyPairs(graph));
}

Result<std::vector<rt::State>> findStates(Entries entries,
                                          const data::Samples &samples) {
  const rt::Graph &graph = entries.back().graph;
  const std::vector<Pair> alike = listAlikePorts(graph);
  if (alike.empty())
    return std::vector<rt::State>();
  std::vector<Pair> likely = listLikelyPairs(graph);
  Result<SampleSet> set = SampleSet::open(entries, samples);
  if (!set) {
    auto source = samples.open(entries.front().readOptions);
    TUNE_TRY(source);
    return toStates(graph,
                    keepLeftOut(graph, **source, keepUnambiguous(likely)));
  }
  std::vector<Pair> found = findFedBack(*set, alike);
  std::erase_if(likely, [&](const Pair &pair) {
    return std::ranges::count(found, pair.first, &Pair::first) != 0 ||
           std::ranges::count(found, pair.second, &Pair::second) != 0;
  });
  auto blank = keepBlank(*set, keepUnambiguous(likely));
  TUNE_TRY(blank);
  found.insert(found.end(), blank->begin(), blank->end());
  // A model that only feeds itself has nothing for samples to give.
  if (found.size() + graph.states.size() == graph.inputs.size())
    found.clear();
  return toStates(graph, found);
}

// A second stream joins in the middle, from the initial state. What is left of
// that difference at the end is what the model would keep of an error.
Result<std::vector<rt::State>> listLastingStates(Entries entries,
                                                 const data::Samples &samples,
                                                 double idleSqnr) {
  auto set = SampleSet::open(entries, samples);
  TUNE_TRY(set);
  auto reader = set->createReader();
  TUNE_TRY(reader);
  const auto [first, last] = findLongestStream(*set);
  const rt::Graph &graph = set->graph(set->entryOf(last));
  auto program = prepareOnHost(graph);
  TUNE_TRY(program);
  auto whole = rt::Stream::create({*program}),
       late = rt::Stream::create({*program});
  TUNE_TRY(whole);
  TUNE_TRY(late);
  auto read = [](const rt::Tensor *tensor) {
    return tensor ? toFloats(*tensor, tensor->data.get())
                  : std::vector<float>();
  };
  auto measure = [&](const rt::State &state) {
    const size_t input = *rt::findPort(graph.inputs, state.input);
    const rt::Tensor *own = late->input(input);
    return measureSquaredDistance(read(whole->input(input)),
                                  own ? read(own) : state.initial);
  };
  const int64_t middle = (first + last + 1) / 2;
  std::map<std::string, double> atFirst;
  std::vector<solver::OutputError> errors(graph.outputs.size());
  Ports inputs(graph, graph.inputs);
  for (int64_t sample = first; sample <= last; ++sample) {
    if (sample == middle)
      for (const rt::State &state : graph.states)
        atFirst[state.input] = measure(state);
    if (set->entryOf(sample) != set->entryOf(last))
      continue;
    TUNE_TRY(set->fill(**reader, sample, inputs));
    // Calibration reports a sample that fails, or leaves it out.
    if (!runStep(*whole, inputs) || sample < middle ||
        !runStep(*late, inputs) || last - sample > (last - first) / 8)
      continue;
    for (size_t i = 0; i < errors.size(); ++i)
      if (const std::vector<float> own = read(whole->output(i)),
          other = read(late->output(i));
          !own.empty() && own.size() == other.size())
        errors[i].add(own, other);
  }
  // Such as the cells of an LSTM that count up behind a saturated tanh.
  const bool isIdle =
      middle > first && std::ranges::all_of(errors, [&](const auto &error) {
        return error.samples() == 0 || error.sqnr() >= idleSqnr;
      });
  std::vector<rt::State> lasting;
  for (const rt::State &state : graph.states)
    if (!isIdle && measure(state) >= forgottenShare * atFirst[state.input])
      lasting.push_back(state);
  return lasting;
}

} // namespace tune::tuning

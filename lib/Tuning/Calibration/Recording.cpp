//===- Recording.cpp - Ranges and statistics into files -------------------===//

#include "tune/Tuning/Calibration/Recording.h"

#include "Auto.h"
#include "Gather.h"
#include "tune/Solver/RangeEstimator.h"
#include "tune/Support/FormatName.h"

#include <algorithm>
#include <charconv>

namespace tune::tuning {
namespace {

class Recorder {
public:
  Recorder(const NamedModel &unfused, const NamedModel &fused,
           const RecordingOptions &options)
      : unfused(unfused), fused(fused), options(options),
        methods(calibration.notes.methods) {}

  Result<Calibration> record() {
    TUNE_TRY(checkNotRescaled(fused.entries));
    auto method = solver::normalizeMethod(
        options.method.empty() ? solver::autoMethod : options.method);
    TUNE_TRY(method);
    methods.method = adaptMethod(*method, fused.entries);
    if (!options.data.empty()) {
      Result<SampleSet> opened = SampleSet::open(fused.entries, options.data);
      TUNE_TRY(opened);
      set = std::move(*opened);
    }

    ModelHashes model;
    if (!options.statistics.empty() || !options.saveStatistics.empty())
      model = hashModel(fused.entries);
    Result<Statistics> statistics =
        options.statistics.empty() ? gather() : merge(model);
    TUNE_TRY(statistics);
    TUNE_TRY(review(*statistics));

    // Nothing is written until all has been worked out.
    Result<std::string> ranges =
        options.output.empty() ? std::string() : estimate(*statistics);
    TUNE_TRY(ranges);
    if (!options.saveStatistics.empty())
      TUNE_TRY(
          options.saveStatistics.write(formatStatistics(*statistics, model)));
    if (!options.output.empty())
      TUNE_TRY(options.output.write(*ranges));
    return calibration;
  }

private:
  Result<Statistics> gather() const {
    std::vector<Entry> entries = unfused.entries;
    std::vector<Probe> probes;
    for (size_t i = 0; i < entries.size(); ++i)
      entries[i].graph =
          probes.emplace_back(probeSource(unfused, fused, i)).graph;
    Result<SampleSet> probed = SampleSet::open(entries, options.data);
    TUNE_TRY(probed);
    for (Probe &probe : probes)
      TUNE_TRY(probed->fitToFrames(probe.graph));
    Result<Shard> shard =
        options.shard.empty() ? Shard() : parseShard(options.shard);
    TUNE_TRY(shard);
    Result<bool> histograms = readsHistograms(methods);
    TUNE_TRY(histograms);

    std::vector<int64_t> all = probed->pick(INT64_MAX);
    auto cut = [&](int64_t shards) {
      return all.begin() + shards * std::ssize(all) / shard->count;
    };
    Result<Statistics> statistics = gatherStatistics(
        *probed, probes,
        {countAll({cut(shard->number - 1), cut(shard->number)}),
         *histograms || !options.saveStatistics.empty(), options.skipNonFinite,
         options.jobs});
    TUNE_TRY(statistics);
    statistics->shard = *shard;
    Result<std::string> preprocessing = describePreprocessing();
    TUNE_TRY(preprocessing);
    statistics->preprocessing = *preprocessing;
    return statistics;
  }

  /// Names with a colon are those of helpers, which vary between releases.
  Status checkTensorNames(const Statistics &statistics) const {
    std::set<std::string> watched;
    for (size_t i = 0; i < fused.entries.size(); ++i)
      for (Probe probe = probeSource(unfused, fused, i);
           const Watch &watch : probe.watches)
        watched.insert(watch.name);
    for (const auto &[name, tensor] : statistics.tensors)
      if (name.find(':') == name.npos && !watched.contains(name))
        return makeError(
            "the statistics are of another model: this one has no tensor '",
            name, "'");
    return {};
  }

  Result<Statistics> merge(const ModelHashes &model) {
    Result<Statistics> statistics = loadStatistics(options.statistics, model);
    if (statistics && !statistics->isChecked) {
      TUNE_TRY(checkTensorNames(*statistics));
      calibration.warnings.push_back(
          "statistics of version 1 cannot be checked against this model's "
          "weights; if they have changed since, calibrate again");
    }
    if (!statistics || statistics->preprocessing.empty() || !set)
      return statistics;
    // Trials on other inputs would choose ranges for those.
    Result<std::string> own = describePreprocessing();
    TUNE_TRY(own);
    if (!own->empty() && *own != statistics->preprocessing)
      return makeError("the statistics hold ", statistics->preprocessing,
                       ", but '", options.data, "' gives ", *own,
                       "; expected the same options");
    return statistics;
  }

  Result<std::string> describePreprocessing() const {
    const data::ReadOptions &read = fused.entries.front().readOptions;
    auto source = options.data.open(read);
    TUNE_TRY(source);
    if (!(*source)->holdsImages())
      return std::string();
    std::string flags;
    for (const auto &[name, value] : read.values)
      if (name.starts_with("image-"))
        flags += concat(" --", name, " ", value);
    return "images read with" + (flags.empty() ? " no options" : flags);
  }

  Status review(const Statistics &statistics) {
    bool isGathered = options.statistics.empty();
    // What is off scale is settled when ranges are, after any merge.
    if (options.output.empty())
      methods = {};
    return reviewSamples(
        statistics, isGathered ? options.data.name() : "the statistics",
        [&](int64_t sample) {
          return isGathered ? set->describe(sample) : concat("sample ", sample);
        },
        calibration);
  }

  Result<std::string> estimate(const Statistics &statistics) {
    Estimates estimates(statistics, calibration.notes.offScale);
    if (methods.method == solver::autoMethod) {
      std::vector<PlanInputs> inputs(fused.entries.size());
      TUNE_TRY(chooseMethods(
          fused.entries, *set, estimates,
          {inputs, set->count() == statistics.dataSize, options.jobs},
          methods));
    }
    Result<RangeMap> ranges = estimates.estimate(methods);
    TUNE_TRY(ranges);
    return formatRanges(
        {list(*ranges), methods.method, calibration.notes.samples});
  }

  /// In the source's order, and then what only the fused model has.
  std::vector<NamedRange> list(const RangeMap &ranges) const {
    std::set<std::string> stored, listed;
    for (const Entry &entry : fused.entries)
      for (const std::string &name : nameTensors(entry.graph))
        stored.insert(name);
    std::vector<NamedRange> list;
    auto add = [&](const std::string &name, const std::string &tensor,
                   const std::string &absorbedBy) {
      auto found = ranges.find(tensor);
      if (found == ranges.end() || !listed.insert(name).second)
        return;
      list.push_back({found->second, name,
                      methods.chosen.empty() ? "" : methods.of(tensor),
                      absorbedBy});
    };
    for (const NamedModel *model : {&unfused, &fused})
      for (const Entry &entry : model->entries)
        for (const std::string &name : nameTensors(entry.graph))
          add(name, name,
              stored.contains(name) || !fused.absorbedBy.contains(name)
                  ? ""
                  : fused.absorbedBy.at(name));
    for (const Entry &entry : fused.entries) {
      std::vector<std::string> names = nameTensors(entry.graph);
      for (const auto &[name, id] : entry.graph.outputs)
        add(name, names[id], names[id]);
    }
    return list;
  }

  const NamedModel &unfused;
  const NamedModel &fused;
  const RecordingOptions &options;
  Calibration calibration;
  RangeMethods &methods;
  std::optional<SampleSet> set;
};

} // namespace

Result<Shard> parseShard(std::string_view text) {
  auto parse = [](std::string_view digits) {
    int32_t value = 0;
    const char *first = digits.data(), *end = first + digits.size();
    return std::from_chars(first, end, value).ptr == end ? value : 0;
  };
  size_t slash = std::min(text.find('/'), text.size());
  Shard shard{parse(text.substr(0, slash)),
              parse(text.substr(std::min(slash + 1, text.size())))};
  if (shard.number < 1 || shard.number > shard.count)
    return makeError("the shard is '", text,
                     "', expected I/N with I from 1 to N, such as 1/4");
  return shard;
}

Status checkRecordingOptions(const RecordingOptions &options,
                             std::string_view dashes,
                             std::string_view dataOption) {
  auto method = solver::normalizeMethod(
      options.method.empty() ? solver::autoMethod : options.method);
  TUNE_TRY(method);
  TUNE_TRY(checkFormatName(options.output.path(), {".json"}));
  bool merges = !options.statistics.empty();
  if (options.output.empty() && options.saveStatistics.empty())
    return makeError("no file to write is given; add ", dashes, "output or ",
                     dashes, "save-statistics");
  if (options.data.empty() && !merges)
    return makeError("no samples are given; add ", dashes, dataOption, " or ",
                     dashes, "statistics");
  if (options.output.empty() && !options.method.empty())
    return makeError("statistics serve every method, so ", dashes,
                     "method has no effect without ", dashes, "output");
  if (merges && options.data.empty() && !options.output.empty() &&
      *method == solver::autoMethod)
    return makeError("the method 'auto' makes trials on a few samples; add ",
                     dashes, dataOption, ", or name another with ", dashes,
                     "method");
  if (merges && (options.skipNonFinite || !options.shard.empty()))
    return makeError(dashes,
                     options.skipNonFinite ? "skip-non-finite" : "shard",
                     " applies when statistics are saved, and has no effect "
                     "with ",
                     dashes, "statistics");
  if (options.shard.empty())
    return {};
  TUNE_TRY(parseShard(options.shard));
  if (!options.output.empty())
    return makeError("a shard gives statistics and no ranges; use ", dashes,
                     "save-statistics in place of ", dashes, "output");
  return {};
}

Result<Calibration> recordRanges(const NamedModel &unfused,
                                 const NamedModel &fused,
                                 const RecordingOptions &options) {
  TUNE_TRY(checkRecordingOptions(options, "", "data"));
  return Recorder(unfused, fused, options).record();
}

} // namespace tune::tuning

//===- StatisticsFile.cpp - Saving and merging statistics -----------------===//
//
// docs/formats.md gives the layout.
//
//===----------------------------------------------------------------------===//

#include "Statistics.h"
#include "tune/Support/File.h"
#include "tune/Tuning/Analysis/Signature.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace tune::tuning {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view identifier = "tune-statistics\n";
constexpr int64_t statisticsVersion = 2;
constexpr size_t checksumSize = 16;

struct Writer {
  void number(int64_t value) {
    bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
  }

  template <typename List>
  void list(const List &items) {
    number(std::ssize(items));
    bytes.append(reinterpret_cast<const char *>(items.data()),
                 items.size() * sizeof(*items.data()));
  }

  std::string bytes;
};

/// Gives zeros and empty lists once something does not hold.
struct Reader {
  int64_t number(int64_t max = INT64_MAX) {
    int64_t value = 0;
    if (expect(rest.size() >= sizeof value))
      take(&value, sizeof value);
    return expect(value >= 0 && value <= max) ? value : 0;
  }

  template <typename List>
  List list() {
    constexpr size_t itemSize = sizeof(typename List::value_type);
    size_t count = number();
    List items;
    if (expect(count <= rest.size() / itemSize) && count != 0) {
      items.resize(count);
      take(items.data(), count * itemSize);
    }
    return items;
  }

  bool expect(bool holds) { return isSound = isSound && holds; }

  void take(void *target, size_t size) {
    std::memcpy(target, rest.data(), size);
    rest.remove_prefix(size);
  }

  std::string_view rest;
  bool isSound = true;
};

TensorStatistics readTensor(Reader &reader, size_t samples) {
  TensorStatistics tensor{reader.list<std::vector<solver::Range>>(),
                          reader.list<std::vector<solver::Magnitude>>()};
  reader.expect(tensor.extremes.size() == samples);
  reader.expect(tensor.magnitudes.empty() ||
                tensor.magnitudes.size() == samples);
  for (solver::Range range : tensor.extremes)
    reader.expect(range == solver::noValues ||
                  (std::isfinite(range.min) && std::isfinite(range.max) &&
                   range.min <= range.max));
  for (auto [peak, mean] : tensor.magnitudes)
    reader.expect(std::isfinite(peak) && std::isfinite(mean));
  for (int64_t left = reader.number(); left > 0 && reader.isSound; --left) {
    uint64_t bin = reader.number(), count = reader.number();
    if (reader.expect(solver::Histogram::isBin(bin)))
      tensor.histogram.add({static_cast<uint32_t>(bin), count});
  }
  return tensor;
}

Result<Statistics> parseStatistics(std::string_view bytes,
                                   const ModelHashes &model) {
  if (!bytes.starts_with(identifier))
    return makeError("not a statistics file; 'tune calibrate "
                     "--save-statistics' writes one");
  Reader reader{bytes.substr(identifier.size())};
  const int64_t version = reader.number();
  if (version > statisticsVersion)
    return makeError("the file has version ", version,
                     ", and this release reads up to version ",
                     statisticsVersion, "; upgrade tune");
  const Error damaged = makeError("the file is damaged or cut short");
  size_t size = bytes.size() - checksumSize;
  if (reader.rest.size() < checksumSize ||
      hashBytes(bytes.substr(0, size)) != bytes.substr(size))
    return damaged;
  reader.rest.remove_suffix(checksumSize);
  bool isOther = reader.list<std::string>() != model.source && version > 1;
  if (version > 1) {
    // IR keeps its source when it is edited. Its graph is comparable within a
    // release.
    const bool isComparable = reader.list<std::string>() == TUNE_VERSION;
    isOther |= reader.list<std::string>() != model.graphs && isComparable;
  }
  if (isOther)
    return makeError("the statistics are of another model, other weights or "
                     "other input shapes");

  Statistics statistics{{reader.number(), reader.number()},
                        reader.number(INT32_MAX)};
  statistics.preprocessing = reader.list<std::string>();
  for (int64_t left = reader.number(); left > 0 && reader.isSound; --left)
    statistics.samples.push_back(
        {reader.number(statistics.dataSize - 1),
         static_cast<SampleRecord::Use>(reader.number(SampleRecord::SetAside)),
         reader.list<std::string>()});
  for (int64_t left = reader.number(); left > 0 && reader.isSound; --left) {
    auto name = reader.list<std::string>();
    statistics.tensors[name] = readTensor(reader, statistics.samples.size());
  }
  auto [number, count] = statistics.shard;
  if (!reader.expect(reader.rest.empty() && number >= 1 && number <= count))
    return damaged;
  statistics.isChecked = version > 1;
  return statistics;
}

Result<Statistics> load(const std::string &path, const ModelHashes &model) {
  Result<std::string> bytes = readFile(path);
  TUNE_TRY(bytes);
  Result<Statistics> statistics = parseStatistics(*bytes, model);
  if (!statistics)
    return makeError(path, ": ", statistics.error().message);
  return statistics;
}

struct Part {
  std::string path;
  Statistics statistics;

  std::string describe() const {
    auto [number, count] = statistics.shard;
    return concat(path, " holds ",
                  count == 1 ? "all" : concat("shard ", number, "/", count),
                  " of ", statistics.dataSize, " samples");
  }
};

/// Puts shards in order, or numbers the samples of whole files through.
Status arrange(std::vector<Part> &parts) {
  const int64_t count = parts.front().statistics.shard.count;
  for (const Part &part : parts)
    if (part.statistics.shard.count != count ||
        (count > 1 &&
         part.statistics.dataSize != parts.front().statistics.dataSize))
      return makeError(parts.front().describe(), ", but ", part.describe(),
                       "; expected shards of one set of samples, or no shards");

  std::map<std::string, const Part *> contents;
  int64_t total = 0;
  for (Part &part : parts) {
    std::string checksums;
    for (SampleRecord &sample : part.statistics.samples) {
      checksums += sample.checksum;
      sample.index += count == 1 ? total : 0;
    }
    total += part.statistics.dataSize;
    auto [first, isNew] = contents.emplace(
        count == 1 ? checksums : concat(part.statistics.shard.number), &part);
    if (!isNew)
      return makeError(first->second->path, " and ", part.path,
                       " hold the same samples");
  }
  if (count == 1) {
    parts.front().statistics.dataSize = total;
    return {};
  }
  for (int64_t number = 1; number <= count; ++number)
    if (!contents.contains(concat(number)))
      return makeError("the statistics of shard ", number, "/", count,
                       " are missing");
  std::ranges::sort(
      parts, {}, [](const Part &part) { return part.statistics.shard.number; });
  return {};
}

/// That of all parts that hold images.
Result<std::string> findPreprocessing(const std::vector<Part> &parts) {
  const Part *first = nullptr;
  for (const Part &part : parts) {
    const std::string &own = part.statistics.preprocessing;
    if (own.empty())
      continue;
    if (!first)
      first = &part;
    if (own != first->statistics.preprocessing)
      return makeError(first->path, " holds ", first->statistics.preprocessing,
                       ", but ", part.path, " holds ", own,
                       "; expected the same options");
  }
  return first ? first->statistics.preprocessing : std::string();
}

template <typename T>
void append(std::vector<T> &to, const std::vector<T> &items) {
  to.insert(to.end(), items.begin(), items.end());
}

} // namespace

ModelHashes hashModel(Entries entries) {
  std::string source, graphs;
  for (const Entry &entry : entries) {
    source += identifyStructure(entry) + entry.source.weights;
    graphs += describeWork(entry.graph);
    for (const rt::Tensor &tensor : entry.graph.tensors)
      if (tensor.isConstant())
        graphs += hashBytes(
            {static_cast<const char *>(tensor.data.get()), tensor.byteSize()});
  }
  return {hashBytes(source), hashBytes(graphs)};
}

std::string formatStatistics(const Statistics &statistics,
                             const ModelHashes &model) {
  Writer writer{std::string(identifier)};
  writer.number(statisticsVersion);
  writer.list(model.source);
  writer.list(std::string(TUNE_VERSION));
  writer.list(model.graphs);
  writer.number(statistics.shard.number);
  writer.number(statistics.shard.count);
  writer.number(statistics.dataSize);
  writer.list(statistics.preprocessing);
  writer.number(std::ssize(statistics.samples));
  for (const SampleRecord &sample : statistics.samples) {
    writer.number(sample.index);
    writer.number(sample.use);
    writer.list(sample.checksum);
  }
  writer.number(std::ssize(statistics.tensors));
  for (const auto &[name, tensor] : statistics.tensors) {
    writer.list(name);
    writer.list(tensor.extremes);
    writer.list(tensor.magnitudes);
    std::vector<solver::Histogram::Count> counts = tensor.histogram.counts();
    writer.number(std::ssize(counts));
    for (auto [bin, count] : counts) {
      writer.number(bin);
      writer.number(static_cast<int64_t>(count));
    }
  }
  return writer.bytes + hashBytes(writer.bytes);
}

Result<Statistics> loadStatistics(std::span<const std::string> paths,
                                  const ModelHashes &model) {
  // Histograms add in any order, so one of each is all that stays in memory.
  Statistics total;
  std::vector<Part> parts;
  for (const std::string &path : paths) {
    Result<Statistics> statistics = load(path, model);
    TUNE_TRY(statistics);
    total.isChecked &= statistics->isChecked;
    for (auto &[name, tensor] : statistics->tensors)
      total.tensors[name].histogram.merge(std::exchange(tensor.histogram, {}));
    parts.push_back({path, std::move(*statistics)});
  }
  TUNE_TRY(arrange(parts));
  Result<std::string> preprocessing = findPreprocessing(parts);
  TUNE_TRY(preprocessing);

  total.preprocessing = *preprocessing;
  total.dataSize = parts.front().statistics.dataSize;
  for (Part &part : parts) {
    size_t before = total.samples.size();
    append(total.samples, part.statistics.samples);
    for (auto &[name, tensor] : total.tensors) {
      const TensorStatistics &more = part.statistics.tensors[name];
      append(tensor.extremes, more.extremes);
      tensor.extremes.resize(total.samples.size(), solver::noValues);
      if (tensor.magnitudes.empty() && more.magnitudes.empty())
        continue;
      tensor.magnitudes.resize(before);
      append(tensor.magnitudes, more.magnitudes);
      tensor.magnitudes.resize(total.samples.size());
    }
  }
  return total;
}

} // namespace tune::tuning

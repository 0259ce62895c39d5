//===- SampleSet.h - Samples matched with entry points ----------*- C++ -*-===//

#ifndef TUNE_TUNING_EVALUATION_SAMPLESET_H
#define TUNE_TUNING_EVALUATION_SAMPLESET_H

#include "tune/Data/SampleSource.h"
#include "tune/Tuning/Analysis/Decisions.h"
#include "tune/Tuning/Analysis/Entry.h"
#include "tune/Tuning/Analysis/Padding.h"
#include "tune/Tuning/Evaluation/AttentionMask.h"
#include "tune/Tuning/Evaluation/Ports.h"
#include "tune/Tuning/Evaluation/Verification.h"

#include <functional>

namespace tune::tuning {

class Supply;

/// Whether a graph has state, all of which keeps its size.
bool isStream(const rt::Graph &graph);

/// Each sample belongs to the smallest entry point that holds it. It runs at
/// its own sizes along open axes, if the model takes those, and is padded along
/// others.
///
/// A decoder's sample is a whole sequence, for one run with an empty cache. A
/// stream's is a step, with the states that the set's own graphs reach.
class SampleSet {
public:
  /// Fails on a sample that none holds. `entries` must outlive the set.
  /// A decoder's sequences are cut after `mostTokens`.
  static Result<SampleSet> open(Entries entries, const data::Samples &samples,
                                int64_t mostTokens = INT64_MAX);

  /// The least sizes at which an entry point's open axes hold every sample, if
  /// the model takes those, and else its own. So too for the sizes that it
  /// reads, which it notes in `entry`. A decoder keeps its own.
  static Result<rt::Symbols> findFrame(Entry &entry,
                                       const data::Samples &samples);

  /// For messages.
  const std::string &name() const { return file; }
  /// At the sizes of its frames. Only a decoder's are not the entry point's.
  const rt::Graph &graph(size_t entry) const { return entries[entry].graph; }
  /// Gives a plan of an entry point those sizes.
  Status fitToFrames(rt::Graph &plan) const;
  /// Whether an input holds what the set's graphs computed.
  bool isFedBack(size_t input) const;
  /// Whether a sample takes the states of the one before.
  bool continuesStream(int64_t sample) const {
    return !starts.empty() && !starts[sample];
  }
  /// A decoder's new tokens in a sample.
  int64_t countTokens(int64_t sample) const { return tokens[sample]; }
  bool holdsSequences() const { return !tokens.empty(); }
  int64_t count() const { return std::ssize(homeOfSample); }
  size_t entryOf(int64_t sample) const { return homeOfSample[sample]->first; }
  /// For FramedSession.
  const rt::Symbols &sizesOf(int64_t sample) const {
    return homeOfSample[sample]->second;
  }

  /// The only entry point at the sizes of the median and the smallest sample,
  /// where they are well below the size before. None has an empty tensor.
  std::vector<rt::Graph> listSmallerGraphs() const;

  /// At most `most` of the samples that may be fitted to, evenly spread and
  /// ascending.
  std::vector<int64_t> pick(int64_t most) const;
  /// The same of the held-out samples for a use. If the search takes them all,
  /// the check does too.
  std::vector<int64_t> pickHeldOut(SampleUse use, bool isValidation,
                                   int64_t most) const;
  /// At most `most` of `samples` that are not in `leftOut`, evenly spread, and
  /// from both branches of a merged decoder.
  std::vector<int64_t> thin(std::vector<int64_t> samples,
                            std::span<const int64_t> leftOut,
                            int64_t most) const;

  /// What messages call a sample.
  std::string describe(int64_t sample) const {
    auto reader = createReader();
    return reader ? (*reader)->describe(sample) : concat("sample ", sample);
  }

  /// Each thread needs its own.
  Result<std::unique_ptr<data::SampleReader>> createReader() const;
  std::span<const data::InputSpec> inputSpecs() const { return specs; }

  /// Fills the inputs of a sample's entry point, with zeros past the sample's
  /// end, or the last item of a short batch. Gives the padding of each tensor.
  Result<std::vector<Padding>> read(data::SampleReader &reader, int64_t sample,
                                    Ports &inputs) const;

  /// The same, but it gives the extent of each input's data.
  Result<std::vector<rt::Shape>> fill(data::SampleReader &reader,
                                      int64_t sample, Ports &inputs) const;

private:
  static Result<SampleSet> describe(Entries entries,
                                    const data::Samples &samples,
                                    int64_t mostTokens = INT64_MAX);
  Result<std::unique_ptr<data::SampleReader>>
  openInputs(std::span<const size_t> inputs) const;
  /// Notes the sizes that the last entry point reads in `found`.
  Status assignSequences(std::map<std::string, rt::Symbols> &found);
  /// The samples in the order in which they are set aside.
  std::vector<int64_t> shuffleSamples() const;
  Status assignSamples();

  Entries entries;
  std::string file;
  std::shared_ptr<const data::SampleSource> source;
  std::vector<data::InputSpec> specs;
  /// An entry point and the sizes, which samples of one shape share.
  using Home = std::pair<size_t, rt::Symbols>;
  std::vector<std::shared_ptr<const Home>> homeOfSample;
  std::vector<AttentionMask> attentionMasks;
  /// Null unless the model is a decoder or a stream.
  std::shared_ptr<const Supply> supply;
  /// For a decoder, what `entries` points to, and each sample's length.
  std::shared_ptr<const std::vector<Entry>> framed;
  std::vector<int64_t> tokens;
  /// For a stream, whether it starts anew at each sample.
  std::vector<bool> starts;
};

/// Runs the samples of `reference`, which are all of one entry point, on that
/// one's float graph, and fills in the rest of it.
Status recordReference(const SampleSet &set, const JudgedGraph &judged,
                       Reference &reference, int jobs);

/// Gives at most `most` samples, ascending.
using SamplePicker =
    std::function<std::vector<int64_t>(const SampleSet &, int64_t most)>;

/// recordReferences() on the samples that `pick` gives.
Result<std::vector<Reference>> recordReferences(Entries entries,
                                                const data::Samples &data,
                                                const SamplePicker &pick,
                                                int jobs);

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_SAMPLESET_H

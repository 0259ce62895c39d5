//===- Search.h - Precisions by time and by error ---------------*- C++ -*-===//

#ifndef TUNE_TUNING_SEARCH_SEARCH_H
#define TUNE_TUNING_SEARCH_SEARCH_H

#include "tune/Tuning/Analysis/Entry.h"
#include "tune/Tuning/Evaluation/Metric.h"
#include "tune/Tuning/Search/TradeOff.h"

#include <functional>

namespace tune::tuning {

/// A model's precisions, for each entry point.
using ModelPrecisions = std::vector<Precisions>;

/// What is known of one entry point.
struct SearchEntry {
  PlanInputs inputs;
  Pins pins;
  Candidates candidates;
  /// With the other entry points' times added.
  Profile profile;
  /// Each of these layers takes the precision of the other, whatever its own
  /// is.
  std::map<size_t, size_t> twins;
};

/// The last entry point leads: the others follow its precisions, by name.
struct SearchProblem {
  Entries entries;
  /// One for each of `entries`.
  std::vector<SearchEntry> facts;
  /// The calibration samples and the validation samples; one may be empty.
  data::Samples data;
  data::Samples validation;
  int jobs = 0;
  /// For a budget that has one.
  const Metric *metric = nullptr;
  /// The calibration samples that were left out for being far off scale.
  std::vector<int64_t> offScale;
  /// Those that constants are fitted to, and not just ranges; ascending.
  std::vector<int64_t> learned;
  /// The precision whose error is 0 on the scale of a qerror ratio.
  rt::Precision finePrecision = rt::Precision::QInt16;
  /// If set, it takes the place of buildPlan(), and gives each entry point as
  /// the passes after selection will leave it at these precisions.
  std::function<Result<std::vector<Entry>>(const ModelPrecisions &)> finish;
  /// Whether that includes the rounding of inputs or outputs.
  bool roundsPorts = false;
  /// If set, it names the layers that those passes remove at these precisions.
  /// Their readers then read their first operands.
  std::function<std::set<std::string>(const ModelPrecisions &)> listRemoved;
  /// If set, it says whether `finish` corrects biases, once that has run.
  std::function<bool()> correctsBias;
  /// If not empty, the folder for ONE's intermediate files.
  std::string intermediates;
  /// What those files name as the source model.
  std::string modelPath;
  /// If set, those files hold each step's plan as the circle file that this
  /// makes of it, and not as a `.tuned` file.
  std::function<Result<std::string>(const rt::Graph &)> encodeCircle;

  const rt::Graph &leadGraph() const { return entries.back().graph; }
  const SearchEntry &lead() const { return facts.back(); }
  /// With each twin at the precision that it follows.
  ModelPrecisions tie(ModelPrecisions precisions) const;
  bool hasChoice() const;
  bool hasPins() const;
  /// Whether every layer has f32 among its candidates.
  bool allowsFloat() const;
};

/// A plan on the curve of time against error.
struct SearchPoint {
  double nanoseconds = 0;
  /// Of the worst output or part.
  double sqnr = 0;
  /// False for an estimate from the layers' sensitivities.
  bool measured = false;
  bool meetsBudget = false;
  bool chosen = false;
  /// Of the worst output, under a budget on it.
  std::optional<double> kl;
};

/// Why some layers were denied static precisions.
struct WithheldRanges {
  enum Cause : uint8_t {
    FewSamples,
    ConstantInput,
    SilentOutput,
    Outrun,
    FedBack,
    UncheckedState,
    LastingState
  };

  Cause cause;
  /// The first input, output or tensor that showed it; empty for FewSamples.
  std::string tensor;
  int64_t layers = 0;
};

/// In the order of the causes. A layer that is left with f32 alone has one of
/// these as its reason.
constexpr std::string_view withholdingReasons[] = {
    "too few samples",
    "follows a constant input",
    "feeds a silent output",
    "samples outrun its range",
    "feeds a state",
    "may carry state",
    "its state outlasts the samples"};

struct SearchResult {
  ModelPrecisions precisions;
  /// What the layers would have had if accuracy did not count.
  ModelPrecisions unconstrained;
  /// False if the graph was too wide to prove that nothing is faster.
  bool exact = true;
  std::vector<SearchPoint> points;
  /// By sharedName(): the SQNR of the worst output or part if only that layer
  /// had the precision. Empty unless it was measured.
  std::map<std::string, std::map<rt::Precision, double>> sensitivities;
  /// For a qerror ratio, the error that was reached and the one to reach.
  std::optional<double> qerror;
  std::optional<double> qerrorTarget;
  /// Whether the samples that are kept for the final check turned a plan down,
  /// and so had a say in the result.
  bool usedCheckSamples = false;
  /// The float plan's measured time over the result's, if they raced.
  std::optional<double> speedUp;
  std::vector<WithheldRanges> withheld;
};

/// The fastest precisions, by the profile alone.
Result<SearchResult> chooseFastest(const SearchProblem &problem);

/// The milliseconds that two plans take.
struct RaceTimes {
  double plain = 0;
  double mixed = 0;
};

/// Both plans have their calls.
using Race = std::function<Result<RaceTimes>(rt::Graph plain, rt::Graph mixed)>;

/// Runs both plans in turn. Neither takes any time if the model fails on
/// made-up inputs.
Race raceOn(const Device &device, const rt::Target &target);

struct SearchOptions {
  /// May be empty.
  Budget budget;
  /// Whether to measure sensitivities and estimate the whole curve even if the
  /// fastest plan will do. It does not change the result.
  bool explore = false;
  /// If set, the result is timed whole against the float plan, which wins if it
  /// is faster, the problem allows float and nothing is pinned.
  Race race;
};

/// The fastest precisions that meet the budget on the real kernels. Fails, with
/// the best figure that was reached, if no candidates do. If there is nothing
/// to choose, the budget is left to tune-verify. The problem loses the
/// candidates whose ranges the samples do not support.
Result<SearchResult> searchWithinBudget(SearchProblem &problem,
                                        const SearchOptions &options);

/// What a qerror ratio of 0 stands for: int16 or, if that is not among the
/// routines, the next that is finer than int8. Fails unless int8 is one too.
Result<rt::Precision> findFinePrecision(PrecisionSet routines);

/// The end of the network that takes the fine precision.
enum class Bisection : uint8_t { Auto, Front, Back };

/// Also takes ONE's "true" and "false".
Result<Bisection> parseBisection(std::string_view name);

/// ONE's solver: the fewest layers from one end at the fine precision, with the
/// rest in int8, that meet `qerrorRatio`. It reads no candidates and no times.
Result<SearchResult> bisect(const SearchProblem &problem, Bisection end,
                            double qerrorRatio);

/// The `.mpq.json` file that selects these precisions.
Result<std::string> formatMpqConfig(const SearchProblem &problem,
                                    const ModelPrecisions &precisions);

/// A table takes as long to look up in int8 as in f32. This adds a price for
/// its size to the time in f32.
void priceTables(SearchProblem &problem);

} // namespace tune::tuning

#endif // TUNE_TUNING_SEARCH_SEARCH_H

//===- FindState.h - State that nobody declared -----------------*- C++ -*-===//

#ifndef TUNE_TUNING_EVALUATION_FINDSTATE_H
#define TUNE_TUNING_EVALUATION_FINDSTATE_H

#include "tune/Data/SampleSource.h"
#include "tune/Tuning/Analysis/Entry.h"

namespace tune::tuning {

/// The inputs that are not state but look like it, each with every output that
/// could be its next value: one of its shape whose name pairs up with its own,
/// or else one that depends on it.
std::vector<rt::State> listLikelyStates(const rt::Graph &graph);

/// The further states that samples show. Either an input holds what the float
/// model gave for the sample before, or it is zeros or left out, and has just
/// one likely output.
Result<std::vector<rt::State>> findStates(Entries entries,
                                          const data::Samples &samples);

/// The states of a stream that the float model does not forget within half of
/// it. Error in those may go on growing after the samples end. There are
/// none if what it keeps is `idleSqnr` dB below the outputs.
Result<std::vector<rt::State>> listLastingStates(Entries entries,
                                                 const data::Samples &samples,
                                                 double idleSqnr);

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_FINDSTATE_H

//===- Sharing.h - One decision for all entry points ------------*- C++ -*-===//

#ifndef TUNE_TUNING_PROFILING_SHARING_H
#define TUNE_TUNING_PROFILING_SHARING_H

#include "tune/Tuning/Analysis/Entry.h"
#include "tune/Tuning/Profiling/Profile.h"

namespace tune::tuning {

/// Equal for routines that pack a layer's weights in the same way.
std::string describePacking(const rt::Routine &routine);

/// Of each case of each layer with weights, keeps the timings of one packing:
/// that which loses least against each entry point's best, in proportion. There
/// is one profile for each of them.
void sharePacking(Entries entries, std::span<Profile> profiles);

/// The profile of one entry point, with the others' best time for the same case
/// added to each timing. What is fastest by it is fastest in sum.
Profile sumProfiles(Entries entries, std::span<const Profile> profiles,
                    size_t entry);

/// The profile of the first of several sizes of one graph, with each time a
/// mean over all. Each size counts as much as the first.
Profile blendProfiles(Entries entries, std::vector<Profile> profiles);

} // namespace tune::tuning

#endif // TUNE_TUNING_PROFILING_SHARING_H

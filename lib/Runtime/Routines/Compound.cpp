//===- Compound.cpp - Steps that are made of others -----------------------===//

#include "Routines/Compound.h"

#include "Memory.h"

namespace tune::rt {

size_t CompoundStep::packedBytes() const {
  size_t bytes = 0;
  for (const Member &member : members)
    bytes += roundUp(member.step->packedBytes(), cacheLine);
  return bytes;
}

std::string CompoundStep::packingLayout() const {
  std::string layout;
  for (const Member &member : members)
    layout += member.step->packingLayout() + "|";
  return layout;
}

void CompoundStep::pack(const Site &site, std::byte *packed) const {
  for (const Member &member : members) {
    member.step->pack(site.only(member.first, member.count), packed);
    packed += roundUp(member.step->packedBytes(), cacheLine);
  }
}

void CompoundStep::attach(const std::byte *packed) {
  for (const Member &member : members) {
    member.step->attach(packed);
    packed += roundUp(member.step->packedBytes(), cacheLine);
  }
}

size_t CompoundStep::scratchBytes() const {
  size_t most = 0;
  for (const Member &member : members)
    most = std::max(most, member.step->scratchBytes());
  return most;
}

} // namespace tune::rt

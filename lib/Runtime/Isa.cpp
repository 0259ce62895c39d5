//===- Isa.cpp - Detecting and capping the instruction set ----------------===//

#include "tune/Runtime/Isa.h"

#include <cstdlib>

namespace tune::rt {

std::string_view toString(Isa isa) {
  constexpr std::string_view names[] = {"portable",   "avx2", "avxvnni",
                                        "avx512vnni", "neon", "neondot",
                                        "neoni8mm"};
  return names[static_cast<size_t>(isa)];
}

std::vector<Isa> availableIsas() {
  std::vector<Isa> isas = {Isa::Portable};
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
    return isas;
  isas.push_back(Isa::Avx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni"))
    isas.push_back(Isa::Avx512Vnni);
#endif
  return isas;
}

Result<Isa> selectIsa() {
  std::vector<Isa> isas = availableIsas();
  const char *cap = std::getenv("TUNE_MAX_ISA");
  if (!cap || !*cap)
    return isas.back();
  std::string known;
  for (Isa limit : {Isa::Portable, Isa::Avx2, Isa::Avx512Vnni}) {
    if (toString(limit) == cap) {
      std::erase_if(isas, [&](Isa isa) { return isa > limit; });
      return isas.back();
    }
    known += concat(known.empty() ? "" : ", ", toString(limit));
  }
  return makeError("TUNE_MAX_ISA is '", cap, "', expected one of ", known);
}

} // namespace tune::rt

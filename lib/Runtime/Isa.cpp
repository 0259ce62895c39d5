//===- Isa.cpp - Detecting and capping the instruction set ----------------===//

#include "tune/Runtime/Isa.h"

#include <algorithm>
#include <cstdlib>

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace tune::rt {
namespace {

constexpr std::string_view names[] = {"portable", "avx2",       "avxvnni",
                                      "avx512",   "avx512vnni", "neon",
                                      "neondot",  "neoni8mm"};

bool isArm(Isa isa) { return isa >= Isa::Neon; }

/// Portable caps every architecture; any other set, only its own.
bool exceeds(Isa isa, Isa cap) {
  return isa > cap && (cap == Isa::Portable || isArm(isa) == isArm(cap));
}

std::vector<Isa> detectIsas() {
  std::vector<Isa> isas = {Isa::Portable};
#ifdef __x86_64__
  // These also ask whether the system saves the registers.
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
    return isas;
  isas.push_back(Isa::Avx2);
  // Compilers and their support libraries do not all know this one.
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (__get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & bit_AVXVNNI))
    isas.push_back(Isa::AvxVnni);
  if (!__builtin_cpu_supports("avx512f") ||
      !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512vl"))
    return isas;
  isas.push_back(Isa::Avx512);
  if (__builtin_cpu_supports("avx512vnni"))
    isas.push_back(Isa::Avx512Vnni);
#elif defined(__aarch64__)
  isas.push_back(Isa::Neon);
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
    isas.push_back(Isa::NeonDot);
  if (getauxval(AT_HWCAP2) & HWCAP2_I8MM)
    isas.push_back(Isa::NeonI8mm);
#endif
  return isas;
}

} // namespace

std::string_view toString(Isa isa) { return names[static_cast<size_t>(isa)]; }

std::vector<Isa> availableIsas() {
  // Once, since a virtual machine traps each cpuid.
  static const std::vector<Isa> isas = detectIsas();
  return isas;
}

Result<Isa> selectIsa() {
  std::vector<Isa> isas = availableIsas();
  const char *cap = std::getenv("TUNE_MAX_ISA");
  if (!cap || !*cap)
    return isas.back();
  const std::string_view *found = std::ranges::find(names, cap);
  if (found == std::end(names)) {
    std::string known;
    for (std::string_view name : names)
      known += concat(known.empty() ? "" : ", ", name);
    return makeError("TUNE_MAX_ISA is '", cap, "', expected one of ", known);
  }
  std::erase_if(isas, [&](Isa isa) {
    return exceeds(isa, static_cast<Isa>(found - names));
  });
  return isas.back();
}

Status verify(const Target &target) {
  if (std::ranges::count(availableIsas(), target.isa) == 0)
    return makeError("this CPU cannot run ", toString(target.isa));
  if (target.threads < 1 || target.threads > maxThreads)
    return makeError("cannot run on ", target.threads,
                     " threads, expected 1 to ", maxThreads);
  return {};
}

} // namespace tune::rt

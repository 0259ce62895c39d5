//===- Kernels.cpp - The kernels that suit a site -------------------------===//

#include "Routines/Kernels.h"

namespace tune::rt {
namespace {

template <KernelTable (*Make)()>
const KernelTable &madeOnce() {
  static const KernelTable table = Make();
  return table;
}

} // namespace

const KernelTable &kernelsFor(Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::Avx512Vnni)
    return madeOnce<avx512vnni::makeTable>();
  if (isa == Isa::Avx512)
    return madeOnce<avx512::makeTable>();
  if (isa == Isa::AvxVnni)
    return madeOnce<avxvnni::makeTable>();
  if (isa == Isa::Avx2)
    return madeOnce<avx2::makeTable>();
#elif defined(__aarch64__)
  if (isa == Isa::NeonI8mm)
    return madeOnce<neoni8mm::makeTable>();
  if (isa == Isa::NeonDot)
    return madeOnce<neondot::makeTable>();
  if (isa == Isa::Neon)
    return madeOnce<neon::makeTable>();
#endif
  return madeOnce<portable::makeTable>();
}

const DotKernels &dotKernelsFor(Isa isa, Precision precision) {
  const KernelTable &table = kernelsFor(isa);
  if (precision == Precision::F32)
    return table.floats;
  if (activationType(precision) == ElementType::I16)
    return table.wide;
  return table.bytes.gemm && !infoOf(precision).scalesLines() ? table.bytes
                                                              : table.shorts;
}

} // namespace tune::rt

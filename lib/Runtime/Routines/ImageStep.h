//===- ImageStep.h - Steps that work band by band ---------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_IMAGESTEP_H
#define TUNE_LIB_RUNTIME_ROUTINES_IMAGESTEP_H

#include "Routines/Split.h"
#include "tune/Runtime/Geometry.h"

namespace tune::rt {

/// Some output rows of one image.
struct Band {
  const Workspace &workspace;
  int64_t image, begin, end;
  /// Holds the image's rows from `firstInputRow` on.
  const char *input;
  int64_t firstInputRow;
  /// Where row `begin` goes.
  char *output;
  char *scratch;
  /// Which share of the output channels to compute.
  int part = 0, parts = 1;
  /// Whether a step of the same kind has left this input in `scratch`.
  bool isStaged = false;
};

/// A conv, matmul or pool: its rows can be computed in any order, into any
/// memory, which lets threads and fused routines divide them.
class ImageStep : public Step {
public:
  /// Reads the `split` parameter.
  ImageStep(const Site &site, const Window &window,
            const Parameters &parameters, Split mostSplit);

  void run(const Workspace &workspace) const final;

  /// Computes a band of any height.
  void computeRows(Band band) const;

  const Window window;
  const int64_t inputRowBytes;
  /// From one row to the next.
  int64_t outputRowBytes;

protected:
  /// Computes a band of at most `bandRows`.
  virtual void computeBand(const Band &band) const = 0;

  int64_t bandRows;
  /// Threads divide the rows in multiples of this.
  int64_t rowQuantum = 1;

private:
  TensorId input, output;
  Split split;
};

/// Band heights worth timing, for rows that take `rowBytes` of cache each:
/// multiples of `quantum` that divide the image evenly, the best guess first.
std::vector<int64_t> bandHeights(int64_t rows, int64_t rowBytes,
                                 int64_t quantum = 1);

// The routines that a fused one is made of.
std::unique_ptr<ImageStep> createDirectStep(const Site &, const Parameters &);
std::unique_ptr<ImageStep> createDepthwiseStep(const Site &,
                                               const Parameters &);
std::unique_ptr<ImageStep> createStripsStep(const Site &, const Parameters &);
std::unique_ptr<ImageStep> createPoolStep(const Site &, const Parameters &);
std::unique_ptr<ImageStep> createDynamicStep(const Site &, const Parameters &);
std::unique_ptr<ImageStep> createIntakeStep(const Site &, const Parameters &);

/// How many layers at the start of a chain of images an intake step can run.
size_t countIntakeLayers(const Site &site);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_IMAGESTEP_H

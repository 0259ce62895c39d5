//===- ImageStep.h - Steps that work band by band ---------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_IMAGESTEP_H
#define TUNE_LIB_RUNTIME_ROUTINES_IMAGESTEP_H

#include "Routines/Variants.h"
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
  /// The panels of output channels to compute.
  Range panels;
  /// Whether a step of the same kind has left this input in `scratch`.
  bool isStaged = false;
  /// Whether the last band in `scratch` was the one above this.
  bool follows = false;
};

/// A conv, matmul or pool: its rows can be computed in any order, into any
/// memory, which lets threads and fused routines divide them.
class ImageStep : public Step {
public:
  ImageStep(const Site &site, const Window &window);

  Work work() const final;
  void compute(const Workspace &workspace, const Tile &tile) const final;

  /// Computes a band of any height.
  void computeRows(Band band) const;

  const Window window;
  const int64_t inputRowBytes;
  /// From one row to the next.
  int64_t outputRowBytes;
  int64_t panelCount = 1, packedBytes = 0;
  /// Threads divide the rows in multiples of this.
  int64_t rowQuantum = 1;

protected:
  /// Computes a band of at most `bandRows`.
  virtual void computeBand(const Band &band) const = 0;

  int64_t bandRows;
};

/// Band heights worth timing, for rows that take `rowBytes` of cache each:
/// multiples of `quantum` that divide the image evenly, the best guess first.
std::vector<int64_t> bandHeights(int64_t rows, int64_t rowBytes,
                                 int64_t quantum = 1);

/// A unary or binary op, a conversion or a norm: a part of its result can be
/// computed into any memory.
class RangeStep : public Step {
public:
  using Step::Step;

  /// Computes `count` elements from `begin` on. They are whole slices along one
  /// axis, at one index of each axis before it.
  virtual void computeRange(const Workspace &workspace, int64_t begin,
                            int64_t count, char *scratch, char *to) const = 0;
};

bool hasRangeStep(const Site &site);

// The steps without weights that a chain is made of.
std::unique_ptr<RangeStep> bindRange(const Site &site);
std::unique_ptr<RangeStep> bindRows(const Site &site);
std::unique_ptr<ImageStep> bindPool(const Site &site);
std::unique_ptr<ImageStep> bindIntake(const Site &site, const Window &next);

/// How many layers at the start of a chain an intake step can run.
size_t countIntakeLayers(const Site &site);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_IMAGESTEP_H

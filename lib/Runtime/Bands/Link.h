//===- Link.h - A layer that computes any of its rows -----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_BANDS_LINK_H
#define TUNE_LIB_RUNTIME_BANDS_LINK_H

#include "Bands/Cut.h"
#include "Routines/Step.h"
#include "tune/Runtime/Geometry.h"

namespace tune::rt {

class ThreadPool;

/// A tensor as a link reads or writes it.
struct Rows {
  TensorId id = noTensor;
  /// As in its Cut.
  int64_t count = 0, planes = 1;
  /// Of a row with all its planes, and of an image. Each is 0 where all rows or
  /// images of the result read the same.
  int64_t bytes = 0, imageBytes = 0;
  /// How much of one plane is stored before the same of the next: all of it, or
  /// in a line buffer one of the writer's rows.
  int64_t runBytes = 0;
  bool isBuffered = false;
  /// The link of the same stretch that writes an operand, or -1.
  int32_t writer = -1;
  /// Where in the scratch memory a row's planes, or several rows, are put side
  /// by side.
  int64_t scratchOffset = 0;
};

/// A conv or pool is bound to the whole image, and given some of its tiles. Any
/// other layer is bound to one row, and runs once for each.
class Link {
public:
  /// `cuts` has each operand's, then the result's. A lookup along the rows has
  /// its indices in `sources`. The caller says which tensors lie in line
  /// buffers, and who writes them.
  Link(const Site &site, const Routine &routine, std::span<const Cut> cuts,
       std::vector<int64_t> sources);

  const Rows &result() const { return tensors.back(); }
  /// The first row of an operand that rows from `rows.begin` on read, and the
  /// end of those that rows before `rows.end` read.
  Range reach(size_t operand, Range rows) const;

  /// The workspace points at where each tensor would start if it were whole.
  void compute(const Workspace &workspace, ThreadPool &pool, int64_t image,
               Range rows) const;

  /// Its place in the graph.
  size_t layer = 0, call = 0;
  /// The operands, then the result.
  std::vector<Rows> tensors;
  int64_t images;
  /// It computes a multiple of `unit` rows at a time: at least `leastRows`, and
  /// fewer than twice `usualRows`.
  int64_t unit, leastRows = 1, usualRows;
  size_t scratchBytes;

private:
  void bindToRow(const Site &site, const Routine &routine,
                 std::span<const Cut> cuts);
  void findReaches();
  void computeRow(const Workspace &workspace, int64_t image, int64_t row) const;

  std::unique_ptr<Step> step;
  int threads;
  /// The rows in a unit of the step's work, or 0 if it is bound to one row.
  int64_t quantum = 0;
  WindowAxis y;
  /// Unless they are empty and `y` tells: for each row of the result, the
  /// y.taps rows of the first operand that it reads, or -1 for a fill; and its
  /// reach().
  std::vector<int64_t> sources;
  std::vector<Range> reaches;
  /// 0, 1 and so on: the indices of an interpolation between gathered rows.
  std::vector<int64_t> taps;
  /// Where in the scratch memory a row's tensors are listed.
  int64_t tableOffset = 0;
  /// An element of a constant pad.
  int64_t fillBits = 0, elementBytes;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_BANDS_LINK_H

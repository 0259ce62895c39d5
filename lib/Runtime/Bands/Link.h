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
  /// Whether it lies in a line buffer, where a row's planes are side by side.
  bool isBuffered = false;
  /// The link of the same stretch that writes an operand, or -1.
  int32_t writer = -1;
  /// For a whole tensor of several planes, where in the scratch memory a row's
  /// are put side by side. Else 0.
  int64_t scratchOffset = 0;
};

/// Convs, pools and resizes are bound to the whole image, and given some of
/// their tiles. Any other layer is bound to one row, and runs once for each.
class Link {
public:
  /// `cuts` has each operand's, then the result's. `sources` is empty, or for a
  /// resize has the rows that each row reads. Rows::isBuffered and writer are
  /// left to the caller.
  Link(const Site &site, const Routine &routine, std::span<const Cut> cuts,
       std::span<const int64_t> sources);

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
  int64_t unit, leastRows, usualRows;
  size_t scratchBytes;

private:
  /// For a row of the result, the one that it takes or -1, and its reach().
  struct Source {
    int32_t row, first, end;
  };

  void bindToRow(const Site &site, const Routine &routine,
                 std::span<const Cut> cuts);
  void mapRows(std::span<const int64_t> sources);
  void computeRow(const Workspace &workspace, int64_t image, int64_t row,
                  int thread) const;

  std::unique_ptr<Step> step;
  int threads;
  /// The rows in a unit of the step's work, or 0 if it is bound to one row.
  int64_t quantum = 0;
  /// How the first operand's rows are read: by `map`, or if that is empty by `y`.
  WindowAxis y;
  std::vector<Source> map;
  /// Where in the scratch memory a row's tensors are listed.
  int64_t tableOffset = 0;
  /// An element of a constant pad.
  int64_t fillBits = 0, elementBytes;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_BANDS_LINK_H

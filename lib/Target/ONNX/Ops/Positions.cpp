//===- Positions.cpp - Indices that may not count from the end ------------===//

#include "Positions.h"

#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/SizeValues.h"

namespace tune::importer {

Term forbidNegative(GraphBuilder &builder, const Term &indices,
                    const Dim &size) {
  TUNE_TRY(indices);
  if (indices->type != rt::ElementType::I32 &&
      indices->type != rt::ElementType::I64)
    return makeError("'", indices->name, "' has type ",
                     rt::toString(indices->type), ", expected i32 or i64");
  Composer c(builder);
  const Term wide = c.cast(indices, rt::ElementType::I64);
  return c.select(c.less(wide, c.size(0)),
                  c.binary(BinaryKind::Min, wide, c.size(-size - 1)), wide);
}

Term expectBelow(GraphBuilder &builder, const Term &numbers, const Dim &limit) {
  TUNE_ASSIGN(indices, forbidNegative(builder, numbers, limit));
  TUNE_ASSIGN(allowed, buildCount(builder, limit));
  return buildGather(builder, allowed, indices, 0);
}

Term countAlong(GraphBuilder &builder, const Dim &count, int64_t axis,
                size_t rank) {
  Shape shape(rank, 1);
  shape[axis] = count;
  return Composer(builder).reshape(buildCount(builder, count), shape);
}

} // namespace tune::importer

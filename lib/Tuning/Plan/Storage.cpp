//===- Storage.cpp - The type in which each tensor is stored --------------===//

#include "tune/Tuning/Plan/Storage.h"

namespace tune::tuning {

std::vector<Storage> planStorage(const rt::Graph &graph,
                                 std::span<const rt::Precision> precisions,
                                 const Sources &sources, ExportTarget target) {
  Dataflow flow = analyzeDataflow(graph);
  std::vector<bool> rounded = findRoundedTensors(graph, sources);
  std::vector<Storage> all(graph.tensors.size());
  for (size_t id = 0; id < all.size(); ++id) {
    if (graph.tensors[id].isConstant() ||
        graph.tensors[id].type != rt::ElementType::F32)
      continue;
    const TensorFlow &use = flow[id];
    Storage &storage = all[id];
    for (size_t reader : use.roundingReaders)
      storage.copies.insert(rt::activationType(precisions[reader]));
    if (use.isReadPlain)
      storage.copies.insert(rt::ElementType::F32);
    if (use.writer && graph.layers[*use.writer].outputs[0] == id) {
      rt::ElementType own = rt::activationType(precisions[*use.writer]);
      bool isWanted =
          rounded[id] ? own == rt::ElementType::U8
                      : roundsEveryResult(target) ||
                            (storage.copies.contains(own) && !use.isReadPlain);
      if (isWanted || integerResultOf(graph.layers[*use.writer]) ==
                          IntegerResult::SameAsInput)
        storage.type = own;
    }
    storage.passesThroughU8 =
        rounded[id] && storage.type != rt::ElementType::U8;
    if (storage.passesThroughU8)
      storage.copies.insert(rt::ElementType::U8);
    else
      storage.copies.erase(storage.type);
  }
  return all;
}

} // namespace tune::tuning

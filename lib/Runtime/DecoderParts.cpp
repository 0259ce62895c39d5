//===- DecoderParts.cpp - A decoder, cut by when each layer runs ----------===//

#include "DecoderParts.h"

#include "Routines/Variants.h"
#include "Stages.h"
#include "tune/Runtime/OpenSizes.h"

#include <numeric>

namespace tune::rt {
namespace {

constexpr size_t maskOperand = 3, pastOperand = 4;

bool isPast(const Layer &layer, size_t operand) {
  return layer.op.is(OpKind::CachedAttention) && operand / 2 == pastOperand / 2;
}

/// The layers that run when the cache flag is set, with no blocks. False if
/// there are others. Takes the flag's symbol out of `unread`.
bool flatten(const Plan &whole, TensorId flag, Plan &flat, SymbolSet &unread) {
  Graph &graph = flat.graph;
  graph.layers.clear();
  graph.calls.clear();
  TableScales tables;
  std::vector<TensorId> names(graph.tensors.size());
  std::iota(names.begin(), names.end(), 0);
  const std::vector<Action> &actions = whole.stages->actions;
  for (size_t i = 0; i < actions.size(); ++i) {
    const Layer &first = whole.graph.layers[actions[i].layer];
    if (!actions[i].program) {
      const bool isFlag = names[first.inputs[0]] == flag;
      if (!isFlag && first.op.is(OpKind::ReadSize)) {
        graph.layers.push_back(first);
        graph.calls.emplace_back();
        flat.packings.push_back(nullptr);
        continue;
      }
      if (!first.op.is(OpKind::End) &&
          (!isFlag || first.op.is(BlockKind::While)))
        return false;
      if (first.op.is(BlockKind::Else))
        i = *actions[i].partner;
      for (const std::string &symbol : actions[i].reads)
        if (first.op.is(OpKind::ReadSize)) {
          graph.sizes[symbol] = 1;
          unread.erase(symbol);
        }
      names[first.outputs[0]] =
          first.op.is(OpKind::Merge) ? names[first.inputs[1]] : flag;
      continue;
    }
    const Plan &stage = planOf(*actions[i].program);
    const std::vector<TensorId> &ids = actions[i].ids;
    for (size_t id = 0; id < ids.size(); ++id)
      graph.tensors[ids[id]] = stage.graph.tensors[id];
    for (const auto &[id, scales] : *stage.tables)
      tables[ids[id]] = scales;
    for (Layer layer : stage.graph.layers) {
      for (std::vector<TensorId> *list : {&layer.inputs, &layer.outputs})
        for (TensorId &id : *list)
          id = id == noTensor ? id : names[ids[id]];
      if (layer.op.is(OpKind::Reshape) && layer.inputs[0] == flag)
        names[layer.outputs[0]] = flag;
      graph.layers.push_back(std::move(layer));
    }
    std::ranges::copy(stage.graph.calls, std::back_inserter(graph.calls));
    std::ranges::copy(stage.packings, std::back_inserter(flat.packings));
  }
  for (Port &port : graph.outputs)
    port.tensor = names[port.tensor];
  flat.tables = std::make_shared<TableScales>(std::move(tables));
  return true;
}

class Cutter {
public:
  Cutter(const Plan &flat, DecoderParts &parts)
      : flat(flat), graph(flat.graph), parts(parts), sites(flat.sites()),
        kinds(graph.tensors.size(), Context), homes(sites.size()) {}

  bool run() {
    if (!findSymbols())
      return false;
    markLive();
    classify();
    if (!checkCaches() || !checkBody())
      return false;
    markTail();
    for (Kind kind : {Context, Positions, Body, Tail})
      extract(kind);
    findRowAxes();
    return kinds[parts.logits] >= Body;
  }

private:
  using Kind = DecoderParts::Kind;
  using enum DecoderParts::Kind;

  /// Those that follow the earlier tokens, and the new.
  bool findSymbols() {
    std::vector<Shape> shapes = inputShapesOf(graph);
    const int64_t many = parts.count.empty() ? 1 : 3;
    const auto few = parts.solve(shapes, 4, 1, true),
               later = parts.solve(shapes, 9, 1),
               more = parts.solve(shapes, 4, many);
    if (!few || !later || !more)
      return false;
    for (const auto &[symbol, size] : *few) {
      if (later->at(symbol) != size)
        ofPast.insert(symbol);
      if (later->at(symbol) != size || more->at(symbol) != size)
        ofPlaces.insert(symbol);
    }
    example = *more;
    return true;
  }

  template <typename Visit>
  void forEachRead(size_t call, const Visit &visit) const {
    for (const Layer &layer : sites[call].layers)
      for (size_t i = 0; i < layer.inputs.size(); ++i)
        if (layer.inputs[i] != noTensor && !isPast(layer, i))
          visit(layer.inputs[i]);
  }

  void markLive() {
    isRead.resize(kinds.size());
    isRead[parts.logits] = true;
    for (size_t call = sites.size(); call-- > 0;)
      if (std::ranges::any_of(sites[call].results(),
                              [&](TensorId id) { return isRead[id]; })) {
        homes[call] = Context;
        forEachRead(call, [&](TensorId id) { isRead[id] = true; });
      }
  }

  bool uses(const Layer &layer, const SymbolSet &symbols) const {
    return std::ranges::any_of(
        listSymbols(graph, layer),
        [&](const std::string &symbol) { return symbols.contains(symbol); });
  }

  void classify() {
    for (size_t i = 0; i < graph.inputs.size(); ++i)
      kinds[graph.inputs[i].tensor] =
          parts.roles[i] == InputRole::Tokens ? Body
          : parts.roles[i] == InputRole::Mask ||
                  parts.roles[i] == InputRole::Positions
              ? Positions
              : Context;
    for (size_t call = 0; call < sites.size(); ++call) {
      if (!homes[call])
        continue;
      Kind &home = *homes[call];
      forEachRead(call, [&](TensorId id) { home = std::max(home, kinds[id]); });
      for (const Layer &layer : sites[call].layers)
        if (uses(layer, ofPlaces))
          home = std::max(home, Positions);
      settle(call, home);
    }
  }

  void settle(size_t call, Kind home) {
    homes[call] = home;
    for (const Layer &layer : sites[call].layers)
      for (TensorId id : layer.outputs)
        kinds[id] = home;
  }

  /// ONNX Runtime's attention moves the rows of its cache over any padding, of
  /// which there is none here.
  TensorId skipClosingGaps(TensorId present) const {
    TensorId source = present;
    for (OpKind kind : {OpKind::Gather, OpKind::Reshape}) {
      const auto writer =
          std::ranges::find(graph.layers, source, [](const Layer &layer) {
            return layer.outputs[0];
          });
      if (writer == graph.layers.end() || !writer->op.is(kind))
        return present;
      source = writer->inputs[0];
    }
    return formatOpenShape(graph.tensors[source]) ==
                   formatOpenShape(graph.tensors[present])
               ? source
               : present;
  }

  /// Each state is a cache that one layer attends to and one concat extends, or
  /// else an encoder's.
  bool checkCaches() const {
    return std::ranges::all_of(graph.states, [&](const State &state) {
      const size_t input = *findPort(graph.inputs, state.input);
      const TensorId past = graph.inputs[input].tensor,
                     present = skipClosingGaps(
                         graph.outputs[*findPort(graph.outputs, state.output)]
                             .tensor);
      if (!parts.growingAxes[input])
        return present == past ||
               state.input.find(".encoder.") != std::string::npos;
      int attends = 0, extends = 0;
      for (size_t call = 0; call < sites.size(); ++call)
        for (const Layer &layer : sites[call].layers)
          if (std::ranges::count(layer.inputs, past) == 0)
            continue;
          else if (layer.op.is(OpKind::CachedAttention) && homes[call] == Body)
            ++attends;
          else
            extends +=
                layer.op.is(OpKind::Concat) && layer.inputs.size() == 2 &&
                        layer.inputs[0] == past && layer.outputs[0] == present
                    ? 1
                    : 2;
      return attends == 1 && extends == 1 && !isRead[past] &&
             parts.growingAxes[input] == 2;
    });
  }

  bool checkBody() const {
    for (size_t call = 0; call < sites.size(); ++call)
      for (Layer layer : sites[call].layers) {
        if (homes[call] &&
            (layer.op.is(OpFamily::Dynamic) || uses(layer, parts.unread)))
          return false;
        if (homes[call] && layer.op.is(OpKind::CachedAttention)) {
          const TensorId mask = layer.inputs[maskOperand];
          if (homes[call] != Body ||
              (mask != noTensor && kinds[mask] != Positions) ||
              !isGrowing(layer.inputs[pastOperand]) ||
              !isGrowing(layer.inputs[pastOperand + 1]))
            return false;
          std::fill_n(&layer.inputs[maskOperand], 3, noTensor);
        }
        if (homes[call] == Body && uses(layer, ofPast))
          return false;
      }
    return true;
  }

  bool isGrowing(TensorId id) const {
    const size_t input = std::ranges::find(graph.inputs, id, &Port::tensor) -
                         graph.inputs.begin();
    return input < graph.inputs.size() && parts.growingAxes[input];
  }

  /// Whether it is one row for each new token.
  bool hasRows(TensorId id) const {
    const Tensor &tensor = graph.tensors[id];
    Shape shape = tensor.shape;
    return shape.size() > 1 && evaluate(shape, tensor.formulas, example) &&
           formulaAt(tensor.formulas, shape.size() - 1).empty() &&
           mentions(formatOpenShape(tensor), parts.count) &&
           elementCount(shape) == example.at(parts.count) * shape.back();
  }

  void markTail() {
    for (size_t call = sites.size(); !parts.count.empty() && call-- > 0;) {
      if (homes[call] != Body)
        continue;
      bool goesByRows = true;
      for (const Layer &layer : sites[call].layers)
        goesByRows &= hasRows(layer.outputs[0]) &&
                      layer.op.is(OpKind::MatMul, OpKind::Norm, OpKind::Reshape,
                                  OpFamily::Elementwise);
      forEachRead(call, [&](TensorId id) {
        const Tensor &tensor = graph.tensors[id];
        goesByRows &= kinds[id] >= Body
                          ? hasRows(id)
                          : kinds[id] == Context && tensor.formulas.empty() &&
                                tensor.elements.empty();
      });
      if (!goesByRows)
        return;
      settle(call, Tail);
    }
  }

  void extract(Kind kind) {
    Plan &plan = parts.plans[kind] = {
        {},           {.tunedFor = graph.tunedFor, .sizes = graph.sizes},
        flat.target,  {},
        flat.weights, flat.tables};
    Graph &part = plan.graph;
    part.tensors.resize(kinds.size());
    std::vector<bool> isComputed(kinds.size()),
        isInput = isComputed, isUsed = isComputed, leaves = isComputed;
    for (const Layer &layer : graph.layers)
      for (TensorId id : layer.outputs)
        isComputed[id] = true;
    for (const Port &port : graph.inputs)
      isInput[port.tensor] = true;
    leaves[parts.logits] = true;
    for (size_t call = 0; call < sites.size(); ++call) {
      forEachRead(call, [&](TensorId id) {
        isUsed[id] = isUsed[id] || homes[call] == kind;
        leaves[id] = leaves[id] || homes[call] > kind;
      });
      if (homes[call] == kind)
        append(plan, call);
    }
    for (TensorId id = 0; id < std::ssize(kinds); ++id) {
      const bool isOwn = kinds[id] == kind;
      const bool passes =
          isInput[id] && kind == Positions && isOwn && leaves[id];
      if (passes || (isOwn && leaves[id] && isComputed[id]))
        part.outputs.push_back({graph.tensors[id].name, id});
      if (isInput[id] ? isUsed[id] || passes
                      : isComputed[id] && isUsed[id] && !isOwn) {
        part.inputs.push_back({graph.tensors[id].name, id});
        part.tensors[id] = graph.tensors[id];
      }
    }
  }

  void append(Plan &plan, size_t call) {
    Graph &part = plan.graph;
    const Site &site = sites[call];
    const Layer &first = site.layer();
    part.calls.push_back(graph.calls[call]);
    if (homes[call] == Body && cachedVariant.applies(site) &&
        (first.op.is(OpKind::CachedAttention) ||
         (kinds[first.inputs[1]] == Context &&
          kinds[first.inputs[2]] == Context))) {
      parts.attentions.push_back(part.layers.size());
      part.calls.back().routine.name = concat("cpu/", cachedVariant.name);
    }
    for (size_t i = 0; i < site.layers.size(); ++i) {
      const Layer &layer = part.layers.emplace_back(site.layers[i]);
      plan.packings.push_back(site.packings[i]);
      for (const std::vector<TensorId> *list : {&layer.inputs, &layer.outputs})
        for (TensorId id : *list)
          if (id != noTensor)
            part.tensors[id] = graph.tensors[id];
    }
  }

  void findRowAxes() {
    for (const Port &port : parts.plans[Positions].graph.outputs) {
      const Tensor &tensor = graph.tensors[port.tensor];
      const size_t rank = tensor.shape.size();
      const bool isMask =
          rank > 1 && mentionsAny(formulaAt(tensor.formulas, rank - 1), ofPast);
      size_t found = isMask ? rank - 2 : rank, count = 0;
      for (size_t axis = 0; axis < rank - isMask; ++axis)
        if (mentionsAny(formulaAt(tensor.formulas, axis), ofPlaces)) {
          found = isMask ? found : axis;
          ++count;
        }
      parts.rowAxes.push_back(found);
      parts.isMask.push_back(isMask);
      parts.canLookAhead &=
          count == 1 && formulaAt(tensor.formulas, found) == parts.count;
    }
  }

  const Plan &flat;
  const Graph &graph;
  DecoderParts &parts;
  const std::vector<Site> sites;
  /// For each tensor.
  std::vector<Kind> kinds;
  std::vector<bool> isRead;
  /// For each call; nothing if the logits do not need it.
  std::vector<std::optional<Kind>> homes;
  SymbolSet ofPast, ofPlaces;
  /// Sizes with several new tokens.
  Symbols example;
};

} // namespace

Result<Symbols> DecoderParts::solve(std::vector<Shape> &shapes, int64_t past,
                                    int64_t added, bool isTrial) const {
  for (size_t i = 0; i < shapes.size(); ++i) {
    Shape &shape = shapes[i];
    if (roles[i] == InputRole::CacheFlag || shape.empty())
      continue;
    const Tensor &tensor = ports.tensors[ports.inputs[i].tensor];
    if (!formulaAt(tensor.formulas, 0).empty() &&
        (roles[i] >= InputRole::Tokens || isTrial))
      shape.front() = 1;
    if (growingAxes[i])
      shape[*growingAxes[i]] = past;
    else if (roles[i] >= InputRole::Tokens)
      shape.back() = added + (roles[i] == InputRole::Mask ? past : 0);
  }
  Result<Symbols> sizes = solveSymbols(ports, shapes);
  if (sizes)
    sizes->insert(ports.sizes.begin(), ports.sizes.end());
  return sizes;
}

std::optional<DecoderParts> DecoderParts::cut(const Plan &whole) {
  const std::optional<size_t> logits = findLogits(whole.graph);
  if (!logits)
    return std::nullopt;
  DecoderParts parts = {.roles = findInputRoles(whole.graph)};
  parts.takesOne = takesOneToken(whole.graph);
  parts.takesWhole = readsWholeLength(whole.graph);
  parts.canLookAhead = !parts.takesOne;
  TensorId flag = noTensor;
  parts.ports.tensors.reserve(parts.roles.size());
  for (size_t i = 0; i < parts.roles.size(); ++i) {
    const auto &[name, id] = whole.graph.inputs[i];
    const Tensor &tensor = whole.graph.tensors[id];
    parts.ports.inputs.push_back({name, parts.ports.addTensor(tensor)});
    const auto state =
        std::ranges::find(whole.graph.states, name, &State::input);
    parts.growingAxes.push_back(state == whole.graph.states.end()
                                    ? std::nullopt
                                    : findGrowingAxis(whole.graph, *state));
    if (parts.roles[i] == InputRole::Tokens)
      parts.count = formulaAt(tensor.formulas, 1);
    flag = parts.roles[i] == InputRole::CacheFlag ? id : flag;
  }
  Plan flat = whole.copyUnbound();
  parts.unread = listReadSymbols(whole.graph);
  if (whole.stages && !flatten(whole, flag, flat, parts.unread))
    return std::nullopt;
  parts.ports.sizes = flat.graph.sizes;
  parts.ports.conditions = flat.graph.conditions;
  parts.logits = flat.graph.outputs[*logits].tensor;
  if (flat.graph.tensors[parts.logits].type != ElementType::F32 ||
      flat.graph.tensors[parts.logits].shape.empty() ||
      (!parts.count.empty() && !flat.graph.sizes.contains(parts.count)) ||
      !Cutter(flat, parts).run())
    return std::nullopt;
  return parts;
}

} // namespace tune::rt

//===- Variables.cpp - Resource variables ---------------------------------===//

#include "Variables.h"

#include <algorithm>

namespace tune::tflite {

bool isVariableOp(Opcode code) {
  return std::ranges::any_of(variableOps,
                             [&](const auto &op) { return op.first == code; });
}

Handles::Handles(const ModelFile &file) {
  for (const schema::Operator *op : toVector(file.graph().operators())) {
    if (file.opcode(*op) != Opcode::VAR_HANDLE || sizeOf(op->outputs()) != 1)
      continue;
    std::string &name = names[op->outputs()->Get(0)];
    if (const auto *options = op->builtin_options_as_VarHandleOptions()) {
      name = flatbuffers::GetString(options->container());
      name += concat(name.empty() ? "" : "//",
                     flatbuffers::GetString(options->shared_name()));
    }
  }
}

const std::string *Handles::find(const schema::Operator &op) const {
  const auto found =
      sizeOf(op.inputs()) == 0 ? names.end() : names.find(op.inputs()->Get(0));
  return found == names.end() ? nullptr : &found->second;
}

/// Whether the op's input has one row for each of that state's. An open second
/// axis is taken for time.
static bool takesOneStep(const ModelFile &file, const schema::Operator &op,
                         const schema::Tensor &state) {
  if (op.inputs()->Get(0) == -1 || sizeOf(state.shape()) != 2)
    return false;
  const schema::Tensor &input = file.tensor(op.inputs()->Get(0));
  const std::vector<int32_t> sizes = toVector(input.shape());
  const std::vector<int32_t> open = toVector(input.shape_signature());
  return sizes.size() == 2 ||
         (sizes.size() == 3 && (open.size() != 3 || open[1] != -1) &&
          int64_t{sizes[0]} * sizes[1] == state.shape()->Get(0));
}

std::vector<Carried>
findCarried(const ModelFile &file,
            const std::vector<const schema::Operator *> &operators,
            const std::vector<std::string> &tensorNames,
            std::set<std::string> taken) {
  const Handles handles(file);
  std::vector<Carried> carried;
  std::set<std::string> met, assigned;
  for (const schema::Operator *op : operators) {
    const std::string *variable = handles.find(*op);
    if (!variable)
      continue;
    if (file.opcode(*op) == Opcode::ASSIGN_VARIABLE)
      assigned.insert(*variable);
    if (met.insert(*variable).second &&
        file.opcode(*op) == Opcode::READ_VARIABLE &&
        sizeOf(op->outputs()) == 1 && op->outputs()->Get(0) != -1)
      carried.push_back({*variable, op->outputs()->Get(0)});
  }
  std::erase_if(carried, [&](const Carried &each) {
    return !assigned.contains(each.variable);
  });

  for (const schema::Operator *op : operators)
    for (int32_t index : toVector(op->inputs()))
      if (index != -1 && file.tensor(index).is_variable() &&
          takesOneStep(file, *op, file.tensor(index)))
        carried.push_back({nameVariableTensor(index), index});

  auto take = [&](std::string name) {
    while (!taken.insert(name).second)
      name += '_';
    return name;
  };
  for (Carried &each : carried) {
    each.input = file.tensor(each.tensor).is_variable()
                     ? tensorNames[each.tensor]
                     : take(each.variable.empty() ? "variable" : each.variable);
    each.output = take(each.input + ".next");
  }
  return carried;
}

} // namespace tune::tflite

//===- Names.cpp - Names for tensors and ports ----------------------------===//

#include "Names.h"

#include <map>
#include <set>

namespace tune::tflite {
namespace {

/// The names that a signature gives to each tensor.
using Aliases = std::multimap<uint32_t, std::string>;

Aliases readAliases(const std::vector<const schema::TensorMap *> &entries) {
  Aliases aliases;
  for (const schema::TensorMap *entry : entries)
    if (sizeOf(entry->name()) != 0)
      aliases.emplace(entry->tensor_index(), entry->name()->str());
  return aliases;
}

/// The first tensor of a name keeps it, unless an input's alias has it.
std::vector<std::string> nameTensors(const ModelFile &file,
                                     const Aliases &inputs) {
  std::vector<std::string> names(file.tensorCount());
  std::set<std::string> taken;
  auto offer = [&](size_t index, const std::string &name) {
    if (names[index].empty() && !name.empty() && taken.insert(name).second)
      names[index] = name;
  };
  auto ownName = [&](size_t index) {
    return flatbuffers::GetString(file.tensor(index).name());
  };
  for (int32_t index : toVector(file.graph().inputs()))
    if (auto alias = inputs.find(index); alias != inputs.end())
      offer(index, alias->second);
  for (const auto *ports : {file.graph().inputs(), file.graph().outputs()})
    for (int32_t index : toVector(ports))
      offer(index, ownName(index));
  for (size_t index = 0; index < names.size(); ++index)
    offer(index, ownName(index));
  for (size_t index = 0; index < names.size(); ++index)
    for (std::string name = ownName(index); names[index].empty();) {
      name = concat(name.empty() ? "tensor" : name, "_", index);
      offer(index, name);
    }
  return names;
}

} // namespace

std::vector<std::string> nameSubgraphTensors(const ModelFile &file) {
  return nameTensors(file, {});
}

Result<Names> chooseNames(const ModelFile &file) {
  Aliases inputs, outputs;
  for (const auto *signature : toVector(file.model().signature_defs()))
    if (signature->subgraph_index() == 0) {
      inputs = readAliases(toVector(signature->inputs()));
      outputs = readAliases(toVector(signature->outputs()));
      break;
    }

  Names names{.tensors = nameTensors(file, inputs)};
  std::set<int32_t> seen;
  for (int32_t index : toVector(file.graph().inputs())) {
    if (!seen.insert(index).second)
      return makeError("input '", names.tensors[index], "' is listed twice");
    names.inputs.push_back({names.tensors[index], index});
  }

  std::map<std::string, int32_t> owners;
  seen.clear();
  for (int32_t index : toVector(file.graph().outputs())) {
    if (!seen.insert(index).second)
      continue;
    Aliases own = {{index, names.tensors[index]}};
    auto [first, last] =
        (outputs.contains(index) ? outputs : own).equal_range(index);
    for (; first != last; ++first) {
      auto [owner, isNew] = owners.emplace(first->second, index);
      if (isNew)
        names.outputs.push_back({first->second, index});
      else if (owner->second != index)
        return makeError("two outputs are named '", first->second, "'");
    }
  }
  if (names.outputs.empty())
    return makeError("the model has no outputs");
  return names;
}

} // namespace tune::tflite

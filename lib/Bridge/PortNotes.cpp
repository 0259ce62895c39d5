//===- PortNotes.cpp - The annotations of inputs and outputs --------------===//

#include "tune/Bridge/PortNotes.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tune/Bridge/EntryPoint.h"

using namespace mlir;
using namespace tune;

static std::vector<PortNotes> readNotes(ArrayRef<rt::Port> ports,
                                        ArrayAttr attributes) {
  std::vector<PortNotes> all;
  for (auto [index, port] : llvm::enumerate(ports)) {
    PortNotes &notes = all.emplace_back(PortNotes{port});
    if (!attributes)
      continue;
    auto own = cast<DictionaryAttr>(attributes[index]);
    if (auto name = annotation::portType.get(own))
      notes.chosen = *tuning::parsePortType(*name);
    auto source = annotation::sourcePort.get(own);
    if (source)
      notes.source.type = *tuning::parsePortType(source->type);
    if (source && source->zeroPoint)
      notes.source.quantization = {{source->scale},
                                   static_cast<int32_t>(*source->zeroPoint)};
  }
  return all;
}

std::vector<PortNotes> tune::getInputNotes(const EntryPoint &entry) {
  auto function = cast<FunctionOpInterface>(entry.getFunction());
  return readNotes(entry.getGraph().inputs, function.getAllArgAttrs());
}

std::vector<PortNotes> tune::getOutputNotes(const EntryPoint &entry) {
  auto function = cast<FunctionOpInterface>(entry.getFunction());
  return readNotes(entry.getGraph().outputs, function.getAllResultAttrs());
}

tuning::PortTypes tune::getChosenTypes(ArrayRef<PortNotes> ports) {
  tuning::PortTypes types;
  for (const PortNotes &notes : ports)
    if (notes.chosen)
      types[notes.port.name] = *notes.chosen;
  return types;
}

Status tune::checkPortsAreFinal(const EntryPoint &entry) {
  for (const auto &ports : {getInputNotes(entry), getOutputNotes(entry)})
    for (const PortNotes &notes : ports)
      if (rt::ElementType type =
              entry.getGraph().tensors[notes.port.tensor].type;
          notes.finalType() != rt::ElementType::F32 &&
          notes.finalType() != type)
        return makeError("port '", notes.port.name, "' is to be ",
                         tuning::portTypeName(notes.finalType()), " but is ",
                         tuning::portTypeName(type),
                         "; run tune-convert-ports first");
  return {};
}

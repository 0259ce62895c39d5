//===- FiguresAttr.cpp - Measured errors in the IR ------------------------===//

#include "tune/Bridge/FiguresAttr.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace tune;

ArrayAttr tune::encodeFigures(MLIRContext *context,
                              ArrayRef<solver::Figures> outputs) {
  Builder builder(context);
  SmallVector<Attribute> list;
  for (const solver::Figures &figures : outputs) {
    SmallVector<NamedAttribute> fields;
    auto number = [&](StringRef name, double value) {
      fields.emplace_back(name, builder.getF64FloatAttr(value));
    };
    auto estimate = [&](StringRef name, const solver::Estimate &figure) {
      number(name, figure.value);
      fields.emplace_back(
          (name + "_interval").str(),
          builder.getDenseF64ArrayAttr({figure.low, figure.high}));
    };
    fields.emplace_back("name", builder.getStringAttr(figures.name));
    estimate("sqnr", figures.sqnr);
    if (figures.variationSqnr)
      estimate("variation_sqnr", *figures.variationSqnr);
    number("cosine", figures.cosine);
    number("mean_absolute_error", figures.meanAbsoluteError);
    if (figures.top1Agreement)
      estimate("top1_agreement", *figures.top1Agreement);
    if (figures.accuracy) {
      SmallVector<NamedAttribute> others = std::exchange(fields, {});
      fields.emplace_back("labels",
                          builder.getI64IntegerAttr(figures.accuracy->labels));
      number("float", figures.accuracy->reference);
      number("tuned", figures.accuracy->actual);
      estimate("drop", figures.accuracy->drop);
      others.emplace_back("accuracy", builder.getDictionaryAttr(fields));
      fields = std::move(others);
    }
    if (!figures.parts.empty())
      fields.emplace_back("parts", encodeFigures(context, figures.parts));
    list.push_back(builder.getDictionaryAttr(fields));
  }
  return builder.getArrayAttr(list);
}

static double readNumber(DictionaryAttr fields, StringRef name) {
  return fields.getAs<FloatAttr>(name).getValueAsDouble();
}

static std::optional<solver::Estimate> readEstimate(DictionaryAttr fields,
                                                    StringRef name) {
  auto ends = fields.getAs<DenseF64ArrayAttr>((name + "_interval").str());
  if (!ends || !fields.contains(name))
    return std::nullopt;
  return solver::Estimate{readNumber(fields, name), ends[0], ends[1]};
}

std::vector<solver::Figures> tune::decodeFigures(ArrayAttr outputs) {
  std::vector<solver::Figures> list;
  if (!outputs)
    return list;
  for (auto fields : outputs.getAsRange<DictionaryAttr>()) {
    list.push_back({fields.getAs<StringAttr>("name").str(),
                    *readEstimate(fields, "sqnr"), readNumber(fields, "cosine"),
                    readNumber(fields, "mean_absolute_error"),
                    readEstimate(fields, "top1_agreement"), std::nullopt,
                    decodeFigures(fields.getAs<ArrayAttr>("parts")),
                    readEstimate(fields, "variation_sqnr")});
    if (auto accuracy = fields.getAs<DictionaryAttr>("accuracy"))
      list.back().accuracy = {accuracy.getAs<IntegerAttr>("labels").getInt(),
                              readNumber(accuracy, "float"),
                              readNumber(accuracy, "tuned"),
                              *readEstimate(accuracy, "drop")};
  }
  return list;
}

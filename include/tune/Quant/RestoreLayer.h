//===- RestoreLayer.h - A layer with its source's integers ------*- C++ -*-===//

#ifndef TUNE_QUANT_RESTORELAYER_H
#define TUNE_QUANT_RESTORELAYER_H

#include "tune/Quant/Parameters.h"
#include "tune/Quant/Source.h"
#include "tune/Runtime/Graph.h"

namespace tune::quantization {

/// Whether the weights and constant activations of a float layer all lie on
/// the grids of `source`.
bool canRestoreLayer(const rt::Graph &graph, const rt::Layer &layer,
                     const SourceConstants &source);

/// Like quantizeLayer(), to which it falls back at 16 bits or unless
/// canRestoreLayer(), but with the source's integers. The one exception is a
/// channel whose sum could pass 32 bits: its scale is doubled until it fits.
Status restoreLayer(rt::Graph &graph, rt::Layer &layer, rt::Precision precision,
                    const SourceConstants &source,
                    Granularity granularity = Granularity::Channel,
                    int weightBits = 8, float leastScale = minScale);

} // namespace tune::quantization

#endif // TUNE_QUANT_RESTORELAYER_H

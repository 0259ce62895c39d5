//===- DigestOutputs.cpp - A model's results, to compare between CPUs -----===//
//
// Prints a line for each available instruction set: its name, and a hash of
// what a `.tuned` file gives for fixed random inputs.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"
#include "tune/Runtime/ModelFile.h"

#include <iostream>
#include <xxhash.h>

using namespace tune::rt;

int main(int argc, char **argv) {
  if (argc != 2) {
    std::cerr << "usage: DigestOutputs MODEL.tuned\n";
    return 2;
  }
  auto model = loadModel(argv[1]);
  if (!model) {
    std::cerr << model.error().message << '\n';
    return 1;
  }
  for (Isa isa : availableIsas()) {
    uint64_t digest = 0;
    for (const Graph &graph : model->entries)
      for (int threads : {1, 2})
        for (const std::vector<float> &output : test::run(
                 graph, test::randomInputs(graph, threads), {isa, threads}))
          digest = XXH64(output.data(), output.size() * sizeof(float), digest);
    std::cout << toString(isa) << ' ' << std::hex << digest << '\n';
  }
}

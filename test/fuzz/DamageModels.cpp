//===- DamageModels.cpp - Loads damaged copies of real models -------------===//
//
// Usage: damage-models COPIES FILE...
//
// Makes COPIES seeded, damaged copies of each ONNX, TFLite or `.tuned` file,
// loads each, and runs some of those that load. A `.tuned` copy must not load.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include "tune/Runtime/ModelFile.h"
#include "tune/Support/File.h"

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <sanitizer/common_interface_defs.h>
#include <unistd.h>

using namespace tune;
using fuzz::Random;

/// Weights are most of a file, and its structure lies mostly at the ends.
static size_t pickPlace(size_t size, Random &random) {
  size_t near = random() % std::min<size_t>(size, 256 << random() % 8);
  switch (random() % 3) {
  case 0:
    return near;
  case 1:
    return size - 1 - near;
  default:
    return random() % size;
  }
}

static std::string damage(std::string bytes, Random &random) {
  size_t place = pickPlace(bytes.size(), random);
  size_t length = std::min<size_t>(1 + random() % (1 << random() % 13),
                                   bytes.size() - place);
  switch (random() % 6) {
  case 0:
    return bytes.substr(0, place);
  case 1:
    return bytes.replace(place, length, length, random() % 2 ? '\0' : '\xFF');
  case 2:
    return bytes.erase(place, length);
  case 3:
    bytes[place] ^= 1 << random() % 8;
    return bytes;
  default:
    for (size_t count = 1 + random() % 8; count > 0; --count)
      bytes[pickPlace(bytes.size(), random)] = static_cast<char>(random());
    return bytes;
  }
}

static std::string current;

static void check(const std::string &path, int copies) {
  // Most copies that load differ only in a weight, so one in this many runs.
  constexpr int runEvery = 16;
  constexpr double maxWork = 1e8;
  bool isTuned = path.ends_with(".tuned");
  auto *load = isTuned                   ? rt::parseModel
               : path.ends_with(".onnx") ? fuzz::loadOnnx
                                         : fuzz::loadTFLite;
  Result<std::string> original = readFile(path);
  if (!original || original->empty())
    fuzz::fail(original ? path + " is empty" : original.error().message);
  // Or every copy would be refused for the same early reason.
  if (Result<rt::Model> whole = load(*original); !whole)
    fuzz::fail(concat(path, ": ", whole.error().message));

  int loaded = 0, ran = 0;
  std::clock_t longest = 0;
  for (int number = 1; number <= copies; ++number) {
    current = concat("copy ", number, " of ", path);
    std::seed_seq seed = {number};
    Random random(seed);
    std::string bytes = damage(*original, random);
    while (bytes == *original)
      bytes = damage(*original, random);
    fuzz::restartWatchdog();
    // Against a deadlock, which takes no CPU time.
    ::alarm(600);
    std::clock_t start = std::clock();
    Result<rt::Model> model = load(bytes);
    longest = std::max(longest, std::clock() - start);
    if (!model)
      continue;
    if (isTuned)
      fuzz::fail(current + " was not refused");
    ran += fuzz::runIfSmall(std::move(*model),
                            loaded++ % runEvery == 0 ? maxWork : 0);
  }
  std::printf(
      "%s: %d refused, %d loaded, %d ran; the slowest load took %.2f s\n",
      path.c_str(), copies - loaded, loaded, ran,
      static_cast<double>(longest) / CLOCKS_PER_SEC);
  std::fflush(stdout);
}

int main(int argc, char **argv) {
  int copies =
      argc > 2 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 0;
  if (copies < 1) {
    std::fputs("usage: damage-models COPIES FILE...\n", stderr);
    return 2;
  }
  __sanitizer_set_death_callback(
      [] { std::fprintf(stderr, "in %s\n", current.c_str()); });
  for (int i = 2; i < argc; ++i)
    check(argv[i], copies);
  return 0;
}

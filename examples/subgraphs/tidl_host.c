// Opens libtidl_api.so as code that TVM generated does, and runs
// subgraph0.tuned from two threads. Set $LD_LIBRARY_PATH to
// PREFIX/lib/tune/tidl, and $TIDL_SUBGRAPH_DIR to the subgraph's folder.

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

enum { Total = 1, Id = 0, Batch = 5, Inputs = 2, Outputs = 3, Size = 4 };

static void (*runSubgraph)(int total, int id, int batch, int inputsPerSample,
                           int outputsPerSample, float **inputs,
                           float **outputs);

struct Caller {
  float start;
  int wrong;
};

static void *call(void *argument) {
  struct Caller *caller = argument;
  float given[Batch][Inputs][Size], made[Batch][Outputs][Size] = {0};
  float *inputs[Batch * Inputs], *outputs[Batch * Outputs];
  for (int sample = 0; sample < Batch; ++sample) {
    for (int i = 0; i < Size; ++i) {
      given[sample][0][i] = caller->start + (float)sample;
      given[sample][1][i] = (float)i;
    }
    for (int i = 0; i < Inputs; ++i)
      inputs[sample * Inputs + i] = given[sample][i];
    for (int i = 0; i < Outputs; ++i)
      outputs[sample * Outputs + i] = made[sample][i];
  }
  runSubgraph(Total, Id, Batch, Inputs, Outputs, inputs, outputs);
  for (int sample = 0; sample < Batch; ++sample) {
    for (int i = 0; i < Size; ++i) {
      float a = given[sample][0][i], b = given[sample][1][i];
      caller->wrong += made[sample][0][i] != a + b ||
                       made[sample][1][i] != a - b ||
                       made[sample][2][i] != a * b;
    }
  }
  return NULL;
}

int main(void) {
  void *library = dlopen("libtidl_api.so", RTLD_NOW | RTLD_LOCAL);
  if (library)
    *(void **)&runSubgraph = dlsym(library, "TidlRunSubgraph");
  if (!runSubgraph) {
    fprintf(stderr, "tidl_host: %s\n", dlerror());
    return 1;
  }
  struct Caller first = {10, 0}, second = {20, 0};
  pthread_t thread;
  if (pthread_create(&thread, NULL, call, &second) != 0) {
    fputs("tidl_host: cannot start a thread\n", stderr);
    return 1;
  }
  call(&first);
  pthread_join(thread, NULL);
  dlclose(library);
  printf("%d wrong results\n", first.wrong + second.wrong);
  return first.wrong + second.wrong != 0;
}

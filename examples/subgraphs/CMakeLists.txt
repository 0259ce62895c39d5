cmake_minimum_required(VERSION 3.21)
project(Subgraphs LANGUAGES C)

find_package(Tune 0.1 REQUIRED)
find_package(Threads REQUIRED)

tune_add_model(subgraph0 MODEL subgraph0.mlir)

add_executable(run_batch run_batch.c)
target_link_libraries(run_batch PRIVATE Tune::runtime)

# Like code that TVM generated, it knows nothing of tune until it runs.
add_executable(tidl_host tidl_host.c)
target_link_libraries(tidl_host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

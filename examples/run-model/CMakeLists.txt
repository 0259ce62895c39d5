cmake_minimum_required(VERSION 3.21)
project(RunModel LANGUAGES C)

find_package(Tune 0.1 REQUIRED)

add_executable(run_model run_model.c)
target_link_libraries(run_model PRIVATE Tune::runtime)

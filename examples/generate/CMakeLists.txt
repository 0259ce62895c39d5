cmake_minimum_required(VERSION 3.21)
project(Generate LANGUAGES C)

find_package(Tune 0.1 REQUIRED)

add_executable(generate generate.c)
target_link_libraries(generate PRIVATE Tune::runtime)

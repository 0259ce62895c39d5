cmake_minimum_required(VERSION 3.21)
project(ProfileAndTune LANGUAGES C)

find_package(Tune 0.1 REQUIRED COMPONENTS compiler)

add_executable(profile_and_tune profile_and_tune.c)
target_link_libraries(profile_and_tune PRIVATE Tune::compiler)

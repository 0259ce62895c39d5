# Builds every example against an installed copy of tune. Each folder also builds alone.

cmake_minimum_required(VERSION 3.21)
project(TuneExamples LANGUAGES C)

add_subdirectory(embed-model)
add_subdirectory(generate)
add_subdirectory(profile-and-tune)
add_subdirectory(run-model)
add_subdirectory(subgraphs)

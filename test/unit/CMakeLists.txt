find_package(GTest REQUIRED CONFIG)
add_subdirectory(Solver)
add_subdirectory(Support)

find_package(GTest REQUIRED CONFIG)
add_subdirectory(Data)
add_subdirectory(Solver)
add_subdirectory(Support)

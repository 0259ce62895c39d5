add_subdirectory(Data)
add_subdirectory(Solver)
add_subdirectory(Support)

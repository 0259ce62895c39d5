tune_add_unit_test(TuneSolverTests
  SOURCES
    AssignmentPropertyTest.cpp
    AssignmentTest.cpp
    IntervalTest.cpp
    OutputErrorTest.cpp
    RangeEstimatorTest.cpp
  LINK TuneSolver)

tune_add_unit_test(TuneSolverTests
  SOURCES
    AssignmentPropertyTest.cpp
    AssignmentTest.cpp
    ExtremesTest.cpp
    IntervalTest.cpp
    OutputErrorTest.cpp
    RangeEstimatorTest.cpp
    RegionsTest.cpp
    TailsTest.cpp
  LINK TuneSolver)

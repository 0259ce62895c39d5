tune_add_library(TuneSolver
  SOURCES
    Assignment.cpp
    AssignmentEncoding.cpp
    Elimination.cpp
    GuidedSearch.cpp
    Interval.cpp
    OutputError.cpp
    RangeEstimator.cpp
  LINK TuneSupport)

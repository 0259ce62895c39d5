tune_add_library(TuneSolver
  SOURCES
    Assignment.cpp
    AssignmentEncoding.cpp
    Clipping.cpp
    Elimination.cpp
    Extremes.cpp
    GuidedSearch.cpp
    Histogram.cpp
    Interval.cpp
    OutputError.cpp
    RangeEstimator.cpp
    Regions.cpp
    Tails.cpp
  LINK TuneSupport)

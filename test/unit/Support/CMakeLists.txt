tune_add_unit_test(TuneSupportTests
  SOURCES FileTest.cpp NamedTest.cpp ParallelTest.cpp ProgressTest.cpp SuggestTest.cpp
  LINK TuneSupport)

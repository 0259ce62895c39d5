tune_add_unit_test(TuneSupportTests
  SOURCES FileTest.cpp ProgressTest.cpp SuggestTest.cpp
  LINK TuneSupport)

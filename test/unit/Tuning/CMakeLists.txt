tune_add_unit_test(TuningTest
  SOURCES FilesTest.cpp SelectionTest.cpp
  LINK TuneTuning)

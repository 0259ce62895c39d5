tune_add_unit_test(TuningTest
  SOURCES FilesTest.cpp PaddingTest.cpp SelectionTest.cpp SharingTest.cpp
  LINK TuneTuning)

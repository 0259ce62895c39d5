tune_add_unit_test(TuningTest
  SOURCES BudgetTest.cpp FilesTest.cpp OutputComparerTest.cpp PaddingTest.cpp SelectionTest.cpp
    SharingTest.cpp
  LINK TuneTuning)

tune_add_unit_test(SearchTest
  SOURCES SearchTest.cpp
  LINK TuneData TuneTuning)

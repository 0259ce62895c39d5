tune_add_unit_test(TuningTest
  SOURCES BudgetTest.cpp DeviceTest.cpp FilesTest.cpp OutputComparerTest.cpp PaddingTest.cpp
    SelectionTest.cpp SharingTest.cpp
  LINK TuneSearch)

tune_add_unit_test(SearchTest
  SOURCES SearchTest.cpp
  LINK TuneData TuneSearch)

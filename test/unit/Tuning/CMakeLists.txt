tune_add_unit_test(TuningTest
  SOURCES BudgetTest.cpp DeviceTest.cpp FilesTest.cpp FloatMemoTest.cpp OutputComparerTest.cpp
    PaddingTest.cpp SelectionTest.cpp SharingTest.cpp
  LINK TuneSearch)

tune_add_unit_test(SearchTest
  SOURCES SearchTest.cpp
  LINK TuneData TuneSearch)
target_include_directories(SearchTest PRIVATE ${PROJECT_SOURCE_DIR}/lib/Tuning/Search)

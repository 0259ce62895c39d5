tune_add_unit_test(RecoveryTest
  SOURCES RescalingTest.cpp RoundingTest.cpp
  LINK TuneData TuneRecovery)
target_include_directories(RecoveryTest PRIVATE ${PROJECT_SOURCE_DIR}/lib/Recovery)

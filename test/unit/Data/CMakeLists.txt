tune_add_unit_test(TuneDataTests
  SOURCES NpzWriterTest.cpp SampleErrorTest.cpp SampleSourceTest.cpp
  LINK TuneData ${TUNE_ZIP_LIBRARY})
target_include_directories(TuneDataTests SYSTEM PRIVATE ${TUNE_ZIP_INCLUDE_DIR})

# Debian's CMake package for libzip fails unless libzip's tools are installed.
find_path(TUNE_ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(TUNE_ZIP_LIBRARY zip REQUIRED)
find_package(ZLIB REQUIRED)

tune_add_library(TuneData
  SOURCES
    ArrayReader.cpp
    Elements.cpp
    FileStream.cpp
    ModelInputs.cpp
    NpyHeader.cpp
    NpzWriter.cpp
    NumpyFile.cpp
    NumpySource.cpp
    RaggedSource.cpp
    SampleLayout.cpp
    SampleSource.cpp
    ZipArchive.cpp
  LINK TuneRuntime TuneSupport
  LINK_PRIVATE ${TUNE_ZIP_LIBRARY} ZLIB::ZLIB)
target_include_directories(TuneData SYSTEM PRIVATE ${TUNE_ZIP_INCLUDE_DIR})

find_package(Threads REQUIRED)

tune_add_library(TuneSupport
  SOURCES
    CommandLine.cpp Descriptor.cpp File.cpp FormatName.cpp InputLog.cpp
    MemoryFile.cpp Parallel.cpp Progress.cpp Suggest.cpp
  LINK_PRIVATE Threads::Threads)

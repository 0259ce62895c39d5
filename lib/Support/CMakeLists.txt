find_package(Threads REQUIRED)

tune_add_library(TuneSupport
  SOURCES
    CommandLine.cpp Descriptor.cpp File.cpp FormatName.cpp InputLog.cpp
    MemoryFile.cpp Parallel.cpp Progress.cpp Suggest.cpp
  LINK_PRIVATE Threads::Threads)
# The runtime library takes these in, and they wait for the system, not the CPU.
set_source_files_properties(File.cpp Parallel.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

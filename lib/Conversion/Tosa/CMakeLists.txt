tune_add_library(TuneTosa
  SOURCES ImportTosa.cpp Ops.cpp Reader.cpp
  LINK TuneDialect TuneImport
  DEPENDS TuneConversionIncGen)
set_source_files_properties(Ops.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

add_library(TunePlugin MODULE Plugin.cpp)
target_link_libraries(TunePlugin PRIVATE TuneRegistration)
target_compile_definitions(TunePlugin PRIVATE TUNE_VERSION="${PROJECT_VERSION}")
# Nothing in the libraries is for the host to call, or to replace.
set(hide --exclude-libs,ALL)
if(TUNE_TYPE_ID_MAP)
  set(hide --version-script=${TUNE_TYPE_ID_MAP})
endif()
target_link_options(TunePlugin PRIVATE LINKER:${hide} LINKER:-z,defs)

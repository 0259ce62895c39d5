add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Report
                 ${PROJECT_BINARY_DIR}/include/tune/Report)

tune_add_library(TuneReport
  SOURCES Chart.cpp Markup.cpp Page.cpp ReportPass.cpp
  LINK TuneTransforms
  DEPENDS TuneReportIncGen)
# These only join strings, once.
set_source_files_properties(Chart.cpp Page.cpp PROPERTIES COMPILE_OPTIONS -O0)

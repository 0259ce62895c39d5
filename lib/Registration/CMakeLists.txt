tune_add_library(TuneRegistration
  SOURCES Registration.cpp
  LINK
    TuneDialect
    TunePipeline
    TuneFusion
    TuneLinalg
    TuneOffload
    TuneRecording
    TuneTFLite
)

tune_add_tool(tune-translate SOURCES tune-translate.cpp LINK TuneOnnx TuneOnnxExport TuneSupport TuneTFLite)

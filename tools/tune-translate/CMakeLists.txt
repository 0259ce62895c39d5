tune_add_tool(tune-translate SOURCES tune-translate.cpp LINK TuneContext TuneOnnx TuneOnnxExport TuneSupport TuneTFLite)

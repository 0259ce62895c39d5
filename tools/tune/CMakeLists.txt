tune_add_tool(tune SOURCES tune.cpp LINK TuneDriver)

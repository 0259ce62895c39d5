tune_add_tool(tune-opt SOURCES tune-opt.cpp LINK TuneRegistration TuneSupport)

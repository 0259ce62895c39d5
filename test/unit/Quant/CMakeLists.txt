tune_add_unit_test(QuantTest SOURCES QuantTest.cpp LINK TuneQuant)

tune_add_unit_test(DialectTest SOURCES SizeTest.cpp LINK TuneDialect)

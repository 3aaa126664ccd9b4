# The command links this part, so it uses neither rapidcheck nor GoogleTest.
find_package(Threads REQUIRED)
stridewise_layer(fuzz PUBLIC stridewise::lowering PRIVATE Threads::Threads)
stridewise_tests(fuzz stridewise::fuzz)

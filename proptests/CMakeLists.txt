find_package(rapidcheck REQUIRED)

stridewise_layer(proptests PUBLIC stridewise::lowering rapidcheck)
stridewise_tests(proptests stridewise::proptests)

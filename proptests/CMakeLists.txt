find_package(rapidcheck REQUIRED)

stridewise_layer(proptests PUBLIC stridewise::verifier rapidcheck)
stridewise_tests(proptests stridewise::proptests)

stridewise_layer(algebra PRIVATE $<BUILD_INTERFACE:range-v3::range-v3>)
add_subdirectory(c)
stridewise_tests(algebra stridewise::algebra stridewise::layout_c)

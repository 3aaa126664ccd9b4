find_package(range-v3 REQUIRED)

stridewise_layer(algebra PRIVATE range-v3::range-v3)
add_subdirectory(c)
stridewise_tests(algebra stridewise::algebra stridewise::layout_c)

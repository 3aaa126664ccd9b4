# Each consumer is built, run, and held to what it should print.
function(stridewise_consumer name source library expected)
  add_executable(example-${name} ${source})
  target_link_libraries(example-${name} PRIVATE ${library})
  stridewise_warnings(example-${name})
  add_test(NAME example-${name} COMMAND example-${name})
  set_tests_properties(example-${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

stridewise_consumer(layouts-cpp layouts.cpp stridewise::algebra
  "^\\[3, 2, 4\\]:\\[2, 1, 6\\] \\+ 2\nB == 1 or H == 1 or S == 1\nalways\n$")
stridewise_consumer(layouts-c layouts.c stridewise::layout_c
  "^padded rows need a copy\ntwo sequences need a copy\none has batch stride 4 at offset 960\nthe element counts differ\n$")
stridewise_consumer(oracle-c oracle.c stridewise::c "\"condition\":\"B == 1 or H == 1 or S == 1\"")

add_test(NAME example-illegal-reshape COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -DILLEGAL_RESHAPE
  -I${PROJECT_BINARY_DIR}/include/algebra ${CMAKE_CURRENT_SOURCE_DIR}/layouts.cpp)
set_tests_properties(example-illegal-reshape PROPERTIES PASS_REGULAR_EXPRESSION "this view needs a copy")

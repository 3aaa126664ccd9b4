stridewise_tests(spec stridewise::verifier)

add_test(NAME layout-laws COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/tests/check_laws.py
  $<TARGET_FILE:spec_tests> $<TARGET_FILE:proptests_tests>)

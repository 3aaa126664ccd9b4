find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stridewise ${sources})
target_link_libraries(stridewise PRIVATE stridewise::api CLI11::CLI11)
target_compile_definitions(stridewise PRIVATE STRIDEWISE_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and its headers are large.
target_compile_options(stridewise PRIVATE -O0)
target_precompile_headers(stridewise PRIVATE <fmt/format.h> <nlohmann/json.hpp>)
stridewise_warnings(stridewise)
if(STRIDEWISE_TESTS)
  add_test(NAME demo COMMAND ${PROJECT_SOURCE_DIR}/examples/demo.sh)
  set_tests_properties(demo PROPERTIES ENVIRONMENT STRIDEWISE=$<TARGET_FILE:stridewise>)
  # A sanitizer reserves terabytes of addresses.
  if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES sanitize)
    add_test(NAME memory-cap COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/memory_cap.sh $<TARGET_FILE:stridewise>)
  endif()
  # That Python has pytest, onnx and onnxruntime.
  if(STRIDEWISE_PYTHON_MODULE)
    add_test(NAME docs COMMAND ${Python_EXECUTABLE} -m pytest --quiet tools/tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    add_test(NAME command COMMAND ${Python_EXECUTABLE} -m pytest --quiet cli/tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(docs command PROPERTIES ENVIRONMENT STRIDEWISE=$<TARGET_FILE:stridewise>)
  endif()
endif()

find_package(nlohmann_json REQUIRED)

stridewise_layer(api PUBLIC stridewise::gpu nlohmann_json::nlohmann_json PRIVATE stridewise::fuzz)
# A program takes the layers whole and the lowest first, so that no optimised code calls an unoptimised copy of a template.
set(layers algebra graph verifier lowering gpu fuzz api)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:stridewise::\\0>")
list(JOIN layers "," layers)
target_link_options(stridewise_api INTERFACE "LINKER:--whole-archive,${layers},--no-whole-archive")
# Nothing in them is hot, and the JSON header is large.
set_source_files_properties(gpu_check.cpp inspect.cpp operations.cpp plans.cpp runs.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(counterexample.cpp gemm_violations.cpp outputs.cpp page.cpp trace_folder.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
add_subdirectory(c)
stridewise_tests(api stridewise::api)
set_source_files_properties(optimize.cpp model_plans.cpp PROPERTIES COMPILE_OPTIONS -O0)
if(STRIDEWISE_TESTS)
  target_sources(api_tests PRIVATE $<FILTER:$<TARGET_OBJECTS:gpu_tests>,INCLUDE,emulation>)
endif()

# Only Clang has libFuzzer. Any other build just compiles its entry, so that it keeps in step.
if(STRIDEWISE_TESTS)
  add_library(fuzzed_parsers OBJECT tests/parsers/fuzz_parsers.cpp)
  target_link_libraries(fuzzed_parsers PUBLIC stridewise::api)
  target_compile_options(fuzzed_parsers PRIVATE -O0)
  stridewise_warnings(fuzzed_parsers)
endif()
if(STRIDEWISE_LIBFUZZER)
  add_executable(fuzz-parsers)
  target_link_libraries(fuzz-parsers PRIVATE fuzzed_parsers)
  target_link_options(fuzz-parsers PRIVATE -fsanitize=fuzzer)
endif()

find_package(nlohmann_json REQUIRED)

stridewise_layer(lowering PUBLIC stridewise::verifier PRIVATE nlohmann_json::nlohmann_json PkgConfig::OpenBLAS)
stridewise_tests(lowering stridewise::lowering)

# The CPU's kernels are built for each instruction set, and chosen at run time.
set_property(SOURCE run/cpu/portable.cpp run/cpu/avx2.cpp run/cpu/avx512.cpp PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set_property(SOURCE run/cpu/avx2.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  set_property(SOURCE run/cpu/avx512.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx512f)
endif()

# The contracts are embedded as one JSON list.
file(GLOB contracts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/spec/targets/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${contracts})
foreach(contract IN LISTS contracts)
  file(READ ${contract} text)
  string(APPEND contract_list "${separator}${text}")
  set(separator ",")
endforeach()
file(CONFIGURE OUTPUT targets.inc CONTENT "R\"json([${contract_list}])json\"\n" @ONLY)
target_include_directories(stridewise_lowering PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# They are read once, and the JSON header is large.
set_source_files_properties(target.cpp PROPERTIES COMPILE_OPTIONS -O0)
# Nothing in them is hot.
set_source_files_properties(describe.cpp operation.cpp check/program.cpp check/schedule.cpp check/windows.cpp
  emit/dialect.cpp emit/emit.cpp emit/source.cpp planner/convolution.cpp planner/lift.cpp
  planner/programs.cpp planner/symbolic.cpp run/samples.cpp PROPERTIES COMPILE_OPTIONS -O0)

# The support code of emitted functions is embedded as pairs of a name and a text.
file(GLOB runtime CONFIGURE_DEPENDS emit/runtime/*.in)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${runtime})
foreach(part IN LISTS runtime)
  cmake_path(GET part STEM name)
  file(READ ${part} text)
  string(APPEND runtime_parts "{\"${name}\", R\"runtime(${text})runtime\"},\n")
endforeach()
file(CONFIGURE OUTPUT runtime.inc CONTENT "@runtime_parts@" @ONLY)

if(STRIDEWISE_TESTS)
  # The tests build emitted code: for CBLAS always, and for NVIDIA's libraries where nvcc and their headers are found.
  find_program(STRIDEWISE_NVCC nvcc HINTS /usr/local/cuda/bin)
  list(JOIN OpenBLAS_CFLAGS " " blas_flags)
  list(JOIN OpenBLAS_LDFLAGS " " blas_libraries)
  set_property(SOURCE tests/emit_test.cpp PROPERTY COMPILE_DEFINITIONS
    STRIDEWISE_CXX="${CMAKE_CXX_COMPILER}" STRIDEWISE_BLAS="${blas_flags} ${blas_libraries}"
    STRIDEWISE_NVCC="$<$<BOOL:${STRIDEWISE_NVCC}>:${STRIDEWISE_NVCC}>")
  target_link_libraries(lowering_tests PRIVATE ${CMAKE_DL_LIBS})
endif()

# The rules are embedded as pairs of a name and a text, in the order of RuleSet.
foreach(set IN ITEMS permutes identities epilogues)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/spec/rules/${set}.sw)
  file(READ ${PROJECT_SOURCE_DIR}/spec/rules/${set}.sw text)
  string(APPEND rule_list "{\"spec/rules/${set}.sw\", R\"sw(${text})sw\"},\n")
endforeach()
file(CONFIGURE OUTPUT rules.inc CONTENT "@rule_list@" @ONLY)

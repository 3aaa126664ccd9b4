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

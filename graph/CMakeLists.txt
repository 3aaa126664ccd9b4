find_package(fmt REQUIRED)
find_package(Protobuf REQUIRED)
find_library(ONNX_PROTO onnx_proto REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)
pkg_check_modules(GMP REQUIRED IMPORTED_TARGET GLOBAL gmpxx)

stridewise_layer(graph PUBLIC stridewise::algebra fmt::fmt PkgConfig::GMP
  PRIVATE PkgConfig::OpenBLAS ${ONNX_PROTO} ${Protobuf_LIBRARIES})
# The time of reading a model goes to the ops that these call. So they are built for a short build.
file(GLOB_RECURSE onnx_sources CONFIGURE_DEPENDS formats/onnx/*.cpp)
set_source_files_properties(${onnx_sources} PROPERTIES COMPILE_OPTIONS -Og
  COMPILE_DEFINITIONS "ONNX_ML=1;ONNX_NAMESPACE=onnx")
stridewise_tests(graph stridewise::graph)

if(STRIDEWISE_TESTS)
  add_executable(onnx_cases tests/onnx/run_cases.cpp)
  target_link_libraries(onnx_cases PRIVATE stridewise::graph)
  target_compile_options(onnx_cases PRIVATE -O0)
  set_target_properties(onnx_cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  stridewise_warnings(onnx_cases)
  add_test(NAME onnx-conformance COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/onnx/run.sh $<TARGET_FILE:onnx_cases>)
endif()

cmake_minimum_required(VERSION 3.25)
project(stridewise VERSION 0.1.0 LANGUAGES C CXX)

option(STRIDEWISE_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(STRIDEWISE_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/layers.cmake)
if(STRIDEWISE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
endif()

add_subdirectory(algebra)
add_subdirectory(graph)
add_subdirectory(verifier)
add_subdirectory(api)
add_subdirectory(cli)

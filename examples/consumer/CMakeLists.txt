# A project that uses Stridewise: an installed one, or with -DSTRIDEWISE_URL=... one that it fetches and builds.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

option(ALGEBRA_ALONE "Take only stridewise::algebra" OFF)

if(STRIDEWISE_URL)
  include(FetchContent)
  FetchContent_Declare(stridewise GIT_REPOSITORY ${STRIDEWISE_URL} GIT_TAG ${STRIDEWISE_TAG})
  FetchContent_MakeAvailable(stridewise)
elseif(ALGEBRA_ALONE)
  find_package(stridewise 0.1 REQUIRED COMPONENTS algebra)
else()
  find_package(stridewise 0.1 REQUIRED)
endif()

add_executable(heads heads.cpp)
target_link_libraries(heads PRIVATE stridewise::algebra)

if(NOT ALGEBRA_ALONE)
  add_executable(check check.cpp)
  target_link_libraries(check PRIVATE stridewise::api)
  add_executable(oracle ../embedding/oracle.c)
  target_link_libraries(oracle PRIVATE stridewise::c)
endif()

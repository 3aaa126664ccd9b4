# Each top-level folder is one layer: a library, and a test program made of its tests/ folder.

function(stridewise_warnings target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
    # GCC 12 reports std::string concatenation falsely (GCC bug 105329).
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>"
    "$<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<BOOL:${STRIDEWISE_WERROR}>>:-Werror>")
endfunction()

# Of each template and inline function the linker keeps the first copy, for all callers. So in a layer's library the
# files that are built for a short build come last. No file with options of its own fits the precompiled headers.
function(stridewise_arrange_sources target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_source_file_property(options ${source} COMPILE_OPTIONS)
    if(options)
      set_source_files_properties(${source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
    if(options MATCHES "-O[0g]")
      list(REMOVE_ITEM sources ${source})
      list(APPEND sources ${source})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES SOURCES "${sources}")
endfunction()

# stridewise_layer(NAME [PUBLIC libraries...] [PRIVATE libraries...])
# Headers are included as <stridewise/NAME/...>, and only a target that links the layer can see them.
function(stridewise_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX "^(tests|c|python|fuzz)/")
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root}/stridewise)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/stridewise/${name} SYMBOLIC)

  add_library(stridewise_${name} STATIC ${sources})
  add_library(stridewise::${name} ALIAS stridewise_${name})
  target_compile_features(stridewise_${name} PUBLIC cxx_std_20)
  target_compile_options(stridewise_${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
  target_include_directories(stridewise_${name} PUBLIC $<BUILD_INTERFACE:${include_root}>)
  target_link_libraries(stridewise_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  stridewise_warnings(stridewise_${name})
  cmake_language(EVAL CODE "cmake_language(DEFER CALL stridewise_arrange_sources stridewise_${name})")
  set(common_headers <algorithm> <chrono> <filesystem> <functional> <map> <random> <ranges> <set> <unordered_map>
    <variant> <fmt/format.h> <gmpxx.h>)
  if(name STREQUAL graph)
    target_precompile_headers(stridewise_graph PRIVATE ${common_headers})
  elseif(name STREQUAL api)
    target_precompile_headers(stridewise_api PRIVATE ${common_headers} <nlohmann/json.hpp>)
  elseif(NOT name STREQUAL algebra)
    target_precompile_headers(stridewise_${name} REUSE_FROM stridewise_graph)
  endif()
  stridewise_install(${name})
  install(DIRECTORY ./ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/stridewise/${name}
    FILES_MATCHING PATTERN *.hpp PATTERN *.h PATTERN tests EXCLUDE PATTERN python EXCLUDE PATTERN fuzz EXCLUDE)
endfunction()

# stridewise_install(NAME) makes stridewise::NAME part of the installed package.
# The algebra's targets are exported apart, so that finding them needs no other package.
function(stridewise_install name)
  set(part layers)
  if(name MATCHES "^(algebra|layout_c)$")
    set(part algebra)
  endif()
  set_target_properties(stridewise_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS stridewise_${name} EXPORT stridewise-${part} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

# stridewise_tests(NAME libraries...)
# Tests are not optimised, which halves the time that they take to build.
function(stridewise_tests name)
  if(NOT STRIDEWISE_TESTS)
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS tests/*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_compile_options(${name}_tests PRIVATE -O0)
  # All of them share the first one's precompiled GoogleMock.
  if(name STREQUAL algebra)
    target_precompile_headers(algebra_tests PRIVATE <algorithm> <filesystem> <fstream> <random> <gmock/gmock.h>)
  else()
    target_precompile_headers(${name}_tests REUSE_FROM algebra_tests)
  endif()
  target_compile_definitions(${name}_tests PRIVATE STRIDEWISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  stridewise_warnings(${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

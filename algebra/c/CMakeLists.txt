# stridewise_c_library(NAME FILE LAYER sources...): a shared library that exports the C functions and nothing else.
function(stridewise_c_library name file layer)
  add_library(stridewise_${name} SHARED ${ARGN})
  add_library(stridewise::${name} ALIAS stridewise_${name})
  set_target_properties(stridewise_${name} PROPERTIES OUTPUT_NAME ${file} SOVERSION 0)
  target_link_libraries(stridewise_${name} PRIVATE stridewise::${layer})
  target_include_directories(stridewise_${name} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/algebra> $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/${layer}>)
  target_link_options(stridewise_${name} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map LINKER:--gc-sections LINKER:--no-undefined)
  stridewise_warnings(stridewise_${name})
  stridewise_install(${name})
endfunction()

add_library(stridewise_layout_c_objects OBJECT layout.cpp)
target_link_libraries(stridewise_layout_c_objects PRIVATE stridewise::algebra)
stridewise_warnings(stridewise_layout_c_objects)
stridewise_c_library(layout_c stridewise_layout algebra $<TARGET_OBJECTS:stridewise_layout_c_objects>)

option(STRIDEWISE_CUDA "Build the CUDA module where the toolkit is found" ON)

find_package(Threads REQUIRED)
stridewise_layer(gpu PUBLIC stridewise::lowering PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
# The layer itself needs no CUDA. What does is a module of its own, which open_device loads.
get_target_property(sources stridewise_gpu SOURCES)
list(FILTER sources EXCLUDE REGEX "^cuda/")
set_target_properties(stridewise_gpu PROPERTIES SOURCES "${sources}")
stridewise_tests(gpu stridewise::gpu)
# The emulation runs every thread of every block.
set_source_files_properties(tests/emulation.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

if(STRIDEWISE_CUDA)
  find_package(CUDAToolkit 13 QUIET)
endif()
if(NOT CUDAToolkit_FOUND)
  message(STATUS "No CUDA 13 toolkit: the CUDA module is not built")
  return()
endif()

# The kernels are compiled for each plan at run time, from text that is embedded here.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernels})
foreach(kernel IN LISTS kernels)
  cmake_path(GET kernel FILENAME name)
  file(READ ${kernel} text)
  string(APPEND names "\"${name}\",")
  string(APPEND texts "R\"kernel(${text})kernel\",")
endforeach()
file(CONFIGURE OUTPUT kernels.inc @ONLY
  CONTENT "constexpr std::array header_names{@names@};\nconstexpr std::array header_texts{@texts@};\n")

add_library(stridewise_nvrtc OBJECT cuda/compiler.cpp)
target_include_directories(stridewise_nvrtc PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(stridewise_nvrtc PUBLIC stridewise::algebra CUDA::nvrtc)
stridewise_warnings(stridewise_nvrtc)

add_library(stridewise_cuda MODULE cuda/cuda_device.cpp cuda/libraries.cpp)
target_include_directories(stridewise_cuda PRIVATE $<TARGET_PROPERTY:stridewise_gpu,INCLUDE_DIRECTORIES>)
target_link_libraries(stridewise_cuda PRIVATE stridewise_nvrtc CUDA::cudart CUDA::cublas CUDA::cublasLt)
# CMake's NVRTC target names the driver, which NVRTC does not need.
target_link_options(stridewise_nvrtc INTERFACE LINKER:--as-needed)
target_link_options(stridewise_cuda PRIVATE LINKER:--no-undefined)
stridewise_warnings(stridewise_cuda)
add_dependencies(stridewise_gpu stridewise_cuda)

if(STRIDEWISE_TESTS)
  target_link_libraries(gpu_tests PRIVATE stridewise_nvrtc)
  target_compile_definitions(gpu_tests PRIVATE STRIDEWISE_HAS_CUDA)
endif()

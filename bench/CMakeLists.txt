find_package(benchmark REQUIRED)
find_package(fmt REQUIRED)

# stridewise_benchmark(NAME libraries...) builds bench-NAME from NAME.cpp, with underscores for dashes.
function(stridewise_benchmark name)
  string(REPLACE "-" "_" file ${name})
  add_executable(bench-${name} ${file}.cpp)
  target_link_libraries(bench-${name} PRIVATE ${ARGN})
  stridewise_warnings(bench-${name})
endfunction()

stridewise_benchmark(einsum-gpu stridewise::api)
target_compile_options(bench-einsum-gpu PRIVATE -O0)
add_library(bench-einsum-cpu MODULE einsum_cpu.cpp)
target_link_libraries(bench-einsum-cpu PRIVATE stridewise::lowering)
target_compile_options(bench-einsum-cpu PRIVATE -O0)
stridewise_warnings(bench-einsum-cpu)
stridewise_benchmark(plan stridewise::lowering)

stridewise_benchmark(verify stridewise::proptests PkgConfig::Z3)
stridewise_benchmark(view stridewise::algebra benchmark::benchmark fmt::fmt ${CMAKE_DL_LIBS})
stridewise_benchmark(calls stridewise::api stridewise::c)

get_directory_property(programs BUILDSYSTEM_TARGETS)
add_custom_target(benchmarks)
add_dependencies(benchmarks ${programs})

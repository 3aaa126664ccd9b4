find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET GLOBAL z3)

stridewise_layer(verifier PUBLIC stridewise::graph PRIVATE $<LINK_ONLY:PkgConfig::Z3> Threads::Threads)
file(GLOB solver_sources CONFIGURE_DEPENDS smt/*.cpp)
list(TRANSFORM Z3_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE z3_headers)
set_source_files_properties(${solver_sources} PROPERTIES COMPILE_OPTIONS "${z3_headers}")
# Their time goes to the interpreter, so they are built for a short build.
set_source_files_properties(refutation/agreement.cpp refutation/divergence.cpp refutation/findings.cpp
  refutation/model.cpp PROPERTIES COMPILE_OPTIONS -Og)
stridewise_tests(verifier stridewise::verifier)

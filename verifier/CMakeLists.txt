find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET GLOBAL z3)

stridewise_layer(verifier PUBLIC stridewise::graph PRIVATE PkgConfig::Z3 Threads::Threads)
# Their time goes to the interpreter, so they are built for a short build.
set_source_files_properties(refutation/agreement.cpp refutation/divergence.cpp refutation/findings.cpp
  refutation/model.cpp PROPERTIES COMPILE_OPTIONS -Og)
stridewise_tests(verifier stridewise::verifier)

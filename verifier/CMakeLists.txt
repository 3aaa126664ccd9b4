find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET GLOBAL z3)

stridewise_layer(verifier PUBLIC stridewise::graph PRIVATE PkgConfig::Z3 Threads::Threads)
stridewise_tests(verifier stridewise::verifier)

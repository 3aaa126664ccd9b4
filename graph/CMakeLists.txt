find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)
pkg_check_modules(GMP REQUIRED IMPORTED_TARGET GLOBAL gmpxx)

stridewise_layer(graph PUBLIC stridewise::algebra fmt::fmt PkgConfig::GMP PRIVATE PkgConfig::OpenBLAS)
stridewise_tests(graph stridewise::graph)

find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)

stridewise_layer(graph PUBLIC stridewise::algebra fmt::fmt PRIVATE PkgConfig::OpenBLAS)
stridewise_tests(graph stridewise::graph)

# Looks for packages, and gathers the Debian names of those that are missing in `stridewise_missing`.
# The build and the installed package share this file.

# stridewise_need(DEBIAN_NAME PACKAGE), for find_package
macro(stridewise_need debian_name package)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    list(APPEND stridewise_missing ${debian_name})
  endif()
endmacro()

# stridewise_need_module(DEBIAN_NAME PREFIX MODULE), for pkg-config
macro(stridewise_need_module debian_name prefix module)
  if(PkgConfig_FOUND)
    pkg_check_modules(${prefix} QUIET IMPORTED_TARGET GLOBAL ${module})
  endif()
  if(NOT TARGET PkgConfig::${prefix})
    list(APPEND stridewise_missing ${debian_name})
  endif()
endmacro()

# stridewise_need_file(DEBIAN_NAME VARIABLE library|path|program NAME)
macro(stridewise_need_file debian_name variable kind name)
  cmake_language(CALL find_${kind} ${variable} ${name})
  if(NOT ${variable})
    list(APPEND stridewise_missing ${debian_name})
  endif()
endmacro()

# What the layers above the algebra link.
macro(stridewise_need_libraries)
  stridewise_need(libc6-dev Threads)
  stridewise_need(libfmt-dev fmt)
  stridewise_need(nlohmann-json3-dev nlohmann_json)
  stridewise_need(libprotobuf-dev Protobuf)
  stridewise_need_file(libonnx-dev ONNX_PROTO library onnx_proto)
  stridewise_need(pkg-config PkgConfig)
  stridewise_need_module(libz3-dev Z3 z3)
  stridewise_need_module(libopenblas-dev OpenBLAS openblas)
  stridewise_need_module(libgmp-dev GMP gmpxx)
endmacro()

# The indent keeps CMake from breaking the command's line.
function(stridewise_describe_missing variable)
  list(JOIN stridewise_missing " " names)
  set(${variable} "Stridewise lacks packages. On Debian or Ubuntu, run\n  sudo apt-get install ${names}\n" PARENT_SCOPE)
endfunction()

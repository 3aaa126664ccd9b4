execute_process(COMMAND ${Python_EXECUTABLE}
  -c "import nanobind, numpy; print(nanobind.cmake_dir(), numpy.get_include(), sep=';')"
  OUTPUT_VARIABLE folders OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT folders)
  message(FATAL_ERROR
    "The Python module needs nanobind and NumPy. Run\n  ${Python_EXECUTABLE} -m pip install nanobind numpy\n")
endif()
list(POP_FRONT folders nanobind_ROOT numpy_headers)
find_package(nanobind CONFIG REQUIRED)

# The package is whole in build/python, where the tests import it.
set(package ${PROJECT_BINARY_DIR}/python/stridewise)
# The CUDA module lies in lib/, of the build or of the environment whose lib/pythonX/site-packages has the package.
set(to_prefix ../..)
if(SKBUILD)
  set(to_prefix ../../../..)
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(stridewise_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN stridewise ${sources})
set_target_properties(stridewise_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH $ORIGIN/${to_prefix}/lib)
target_link_libraries(stridewise_python PRIVATE stridewise::api)
target_include_directories(stridewise_python SYSTEM PRIVATE ${numpy_headers})
target_compile_definitions(stridewise_python PRIVATE STRIDEWISE_VERSION="${PROJECT_VERSION}")
# Other modules of the process have other versions of fmt and of the JSON library.
target_link_options(stridewise_python PRIVATE LINKER:--exclude-libs,ALL)
stridewise_warnings(stridewise_python)
# The linter reads every file that is listed there.
set_property(TARGET nanobind-static PROPERTY EXPORT_COMPILE_COMMANDS OFF)

file(GLOB texts CONFIGURE_DEPENDS stridewise/*.py stridewise/*.pyi stridewise/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(text IN LISTS texts)
  cmake_path(GET text FILENAME name)
  file(CREATE_LINK ${text} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS stridewise_python DESTINATION stridewise COMPONENT wheel)
endif()
if(STRIDEWISE_TESTS)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest --quiet WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()

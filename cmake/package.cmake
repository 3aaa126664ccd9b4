# What `cmake --install` adds to the layers, and what a wheel holds beside the Python module.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stridewise)
write_basic_package_version_file(stridewiseConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/stridewiseConfig.cmake cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/stridewiseConfigVersion.cmake
  DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
install(EXPORT stridewise-algebra NAMESPACE stridewise:: DESTINATION ${package_folder})
if(STRIDEWISE_ALGEBRA_ONLY)
  return()
endif()
install(EXPORT stridewise-layers NAMESPACE stridewise:: DESTINATION ${package_folder})

if(SKBUILD)
  # pip puts these in bin/ and lib/ of the environment. The command is the program itself, so no Python starts first.
  set(programs DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
  set(modules DESTINATION ${SKBUILD_DATA_DIR}/${CMAKE_INSTALL_LIBDIR} COMPONENT wheel)
else()
  set(modules DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(TARGETS stridewise ${programs})
if(TARGET stridewise_cuda)
  install(TARGETS stridewise_cuda ${modules})
endif()

if(STRIDEWISE_TESTS)
  add_test(NAME packages COMMAND ${PROJECT_SOURCE_DIR}/cmake/tests/packages.sh ${PROJECT_BINARY_DIR} installed missing)
endif()

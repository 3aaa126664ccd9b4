find_package(rapidcheck REQUIRED)

stridewise_layer(proptests PUBLIC stridewise::fuzz rapidcheck)
stridewise_tests(proptests stridewise::proptests)

# The tests check meanings against NumPy, and obligations against a second solver.
function(imports_numpy result python)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(STRIDEWISE_PYTHON python3 VALIDATOR imports_numpy REQUIRED)
find_program(STRIDEWISE_CVC5 cvc5 REQUIRED)
find_program(STRIDEWISE_Z3 z3 REQUIRED)
target_compile_definitions(proptests_tests PRIVATE
  STRIDEWISE_PYTHON="${STRIDEWISE_PYTHON}" STRIDEWISE_CVC5="${STRIDEWISE_CVC5}" STRIDEWISE_Z3="${STRIDEWISE_Z3}")

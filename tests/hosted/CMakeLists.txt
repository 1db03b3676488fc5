lockstep_program_test(hosted ${Python3_EXECUTABLE} -B -m unittest discover
  --start-directory ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST hosted APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli)

lockstep_program_test(serve ${Python3_EXECUTABLE} -B -m unittest discover
  --start-directory ${CMAKE_CURRENT_SOURCE_DIR})

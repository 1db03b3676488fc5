lockstep_program_test(install ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR})

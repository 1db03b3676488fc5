foreach(kind safety liveness)
  lockstep_program_test(calibration_${kind}
    ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check.py --only ${kind})
endforeach()

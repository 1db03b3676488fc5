lockstep_test(object lockstep_object ${CMAKE_DL_LIBS})

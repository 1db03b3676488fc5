lockstep_test(prove lockstep_prove lockstep_sema lockstep_emit ${CMAKE_DL_LIBS})

lockstep_test(project lockstep_project ${CMAKE_DL_LIBS})

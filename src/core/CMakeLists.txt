lockstep_module(core lockstep_object ${CMAKE_DL_LIBS})

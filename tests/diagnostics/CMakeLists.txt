if(TARGET lockstep_sema)
  lockstep_test(diagnostics lockstep_sema)
endif()

lockstep_test(syntax lockstep_syntax)

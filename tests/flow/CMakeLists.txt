lockstep_test(flow lockstep_flow lockstep_sema)

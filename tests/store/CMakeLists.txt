lockstep_test(store lockstep_store)

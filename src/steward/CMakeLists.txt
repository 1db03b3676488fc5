lockstep_module(steward)

lockstep_module(store lockstep_base)

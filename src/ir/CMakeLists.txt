lockstep_module(ir lockstep_source)

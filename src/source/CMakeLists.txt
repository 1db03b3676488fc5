lockstep_module(source lockstep_base)

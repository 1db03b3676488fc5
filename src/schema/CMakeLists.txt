lockstep_module(schema lockstep_base)

lockstep_module(hosted lockstep_core)

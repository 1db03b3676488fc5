lockstep_module(emit lockstep_ir)

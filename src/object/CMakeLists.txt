lockstep_module(object lockstep_schema elf dw Zydis)

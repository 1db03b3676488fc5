lockstep_module(base fmt::fmt Threads::Threads)

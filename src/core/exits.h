#pragma once

namespace lockstep {

// A core that calls exit(0) must not end the checker with the exit code of a pass. So exits.cpp
// defines the C library's ways out: inside a guarded call they are faults, and elsewhere they go on
// to the real ones. Calling this makes the linker keep them.
void link_exits();

}  // namespace lockstep

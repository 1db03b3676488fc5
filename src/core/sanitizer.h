#pragma once

#include <cstddef>

namespace lockstep {

// Whether AddressSanitizer's runtime is in this process.
bool has_sanitizer();

// These do nothing unless AddressSanitizer's runtime is in the process.

// Turns a report made during a guarded call into that call's fault.
void listen_to_sanitizer();

// Tells instrumented code whether it may touch these bytes.
void set_poisoned(const void* address, size_t size, bool poisoned);

}  // namespace lockstep

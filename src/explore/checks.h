// The parts of `verify_program`. Each writes its results into the inquiry's ledger.
#pragma once

#include "explore/inquiry.h"
#include "lifecycle/monitor.h"

namespace lockstep::exploration {

void check_cells(Inquiry& inquiry, const std::vector<Expectation>& expectations);

// Also the functions that have contracts.
void check_machines(Inquiry& inquiry);

// After those two, whose runs may have refuted some.
void report_obligations(Inquiry& inquiry);

// What has become of a saved trace.
struct Replayed {
  Trace trace;
  std::string divergence;  // Why it no longer applies.
  std::string violated;    // What failed on the way...
  std::string reason;      // ...and how.
};

Replayed replay_cells(Inquiry& inquiry, const SavedTrace& saved);
Replayed replay_machine(Inquiry& inquiry, const SavedTrace& saved);

}  // namespace lockstep::exploration

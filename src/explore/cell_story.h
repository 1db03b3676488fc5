#pragma once

#include "explore/cell_search.h"

namespace lockstep::exploration {

// What identifies a play among those of its world, by content.
Value action_of(const CellSearch& search, const Play& play);

// Makes the plays again on a plain store, with no cache and no slot left out, and says what
// happens. Throws an Error if the code does anything else than the search saw.
struct Story {
  Story(const CellSearch& search, const Found& found);

  // What a call gives after the last play. It changes nothing.
  Returned ask(const Call& call);

  Trace trace;

 private:
  void tell(const Play& play, Words world);
  Returned repeat(const Ending& ending, TraceStep& step);
  void add_command(const Play& play);
  Value world_value(Words world) const;

  const CellSearch& search_;
  const Inquiry& inquiry_;
  Invoker invoker_;
  MemoryStore store_;
  MemoryStore before_;
};

// The states that one instance goes through.
StatePath path_of(const ir::Lifecycle& lifecycle, const Found& found, uint32_t place);

}  // namespace lockstep::exploration

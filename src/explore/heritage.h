// What an earlier source can leave in a store, and what an upgrade makes of it.
#pragma once

#include "explore/cell_story.h"
#include "runtime/migration.h"

namespace lockstep::exploration {

// A store in memory, with what is pending.
struct Estate {
  struct Debt {
    Pending pending;
    std::optional<std::string> outcome;  // Of a command that has been performed.
  };

  MemoryStore store;
  std::map<int64_t, Debt> debts;  // By id.
  uint32_t origin = 0;            // The old world that it comes from.
};

class Heritage {
 public:
  // Migrates every reachable world of the earlier program, and enters the claim `upgrade`.
  Heritage(Inquiry& inquiry, const Target& earlier);

  // Whether every world was found and migrated.
  bool is_whole = false;
  std::vector<Estate> estates;  // No two alike, and the nearest to the start first.

  // The old calls that lead to an estate, and then the upgrade.
  Trace story_of(const Estate& estate) const;

  // The states in which a monitor may be alert, after the moves of the earlier program.
  StateSet alert_on_arrival(ir::LifecycleId lifecycle, const Monitor& monitor) const;

  // The commands or the handlers of the new program, by their stored names.
  std::map<std::pair<Pending::Kind, std::string>, uint32_t> subjects;

 private:
  struct Visit {
    const std::vector<uint32_t>* world = nullptr;
    uint32_t parent = 0;
    Play play;
  };

  std::optional<std::string> explore();
  void list_worlds();
  void migrate_worlds(const Claim& claim);
  Estate estate_of(uint32_t origin) const;
  Changes upgrade(Estate& estate) const;
  void carry_outside(Estate& estate) const;
  void carry_outcomes(Estate& estate) const;
  void require_time() const;

  Inquiry& inquiry_;
  Inquiry old_;
  const StoreShape from_;
  const StoreShape to_;
  mutable Invoker invoker_;
  std::unique_ptr<CellSearch> search_;
  std::set<std::vector<uint32_t>> worlds_;
  std::vector<Visit> visits_;
  // By lifecycle and old state: the states that instances in it had after the upgrade.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> renames_;
};

// Searches a game from every estate. The result is as if it had started in one of them.
std::optional<Found> search_from_estates(const Inquiry& inquiry, CellGame& game,
                                         std::vector<Goal> goals, std::optional<uint64_t> cap);

// Migrates an estate with the host's own function. Throws UpgradeRefused.
Changes migrate_estate(Estate& estate, const StoreShape& from, const StoreShape& to,
                       const ir::Program& program, Invoker& invoker);

}  // namespace lockstep::exploration

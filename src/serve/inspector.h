// What operators read, for HTTP and the command line alike.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "runtime/runtime.h"
#include "serve/wire.h"

namespace lockstep::serve {

// The store at one moment, through a connection of its own. It holds no writer up.
class Snapshot {
 public:
  // Throws an Error if there is no store.
  explicit Snapshot(const std::filesystem::path& store);

  const std::unique_ptr<Journal> journal;

 private:
  Transaction transaction_;
};

// Throws an Error if there is none.
std::unique_ptr<Journal> open_existing(const std::filesystem::path& store);

// Each gives JSON, and throws a Problem for a bad query.
std::string history_json(Journal& journal, const Query& query);
std::string instances_json(const ir::Program& program, Journal& journal, const Query& query);
std::string instance_json(const ir::Program& program, Entries entries, Journal& journal,
                          const std::string& id, const Identity& caller);

// Throws a Problem unless it has only these parameters.
void require_known(const Query& query, const std::vector<std::string>& known);
uint32_t limit_in(const Query& query);

// Throws an Error unless the store was last written by a source with the program's types.
void require_fit(const ir::Program& program, Journal& journal);

// The name of the state that an entry of the lifecycle's slot holds.
std::string state_in(const ir::Program& program, const ir::Lifecycle& lifecycle,
                     const std::optional<std::string>& entry);

// For each command and deadline, by its stored name, the record of its parameters; but only where
// the first can be an id.
using PendingNames = std::vector<std::tuple<Pending::Kind, std::string, ir::TypeId>>;
PendingNames pending_names(const ir::Program& program);

}  // namespace lockstep::serve

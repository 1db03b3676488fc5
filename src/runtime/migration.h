// The one way in which stored data passes from one source to another, for the host and for the
// checker alike.
#pragma once

#include "journal/journal.h"
#include "runtime/shape.h"

namespace lockstep {

// What a migration needs of a store. All but the last two are as in a Journal.
class Migrant {
 public:
  virtual ~Migrant() = default;
  virtual std::string name() const = 0;
  virtual std::optional<std::string> get(std::string_view key) = 0;
  virtual std::vector<StoredEntry> entries(std::string_view prefix, std::string_view least,
                                           uint32_t limit) = 0;
  virtual void write(const Writes& writes) = 0;
  virtual std::vector<Pending> pending(int64_t after, uint32_t limit) = 0;
  virtual void keep(const Pending& pending) = 0;
  virtual void settle(int64_t id) = 0;

  // Calls a rule, and keeps its writes, commands and deadlines if it is done.
  virtual Returned apply(ir::FunctionId rule, const std::string& arguments) = 0;

  // An instance's state has been written.
  virtual void note_move(const std::string& /*lifecycle*/, const std::string& /*id*/,
                         const std::string& /*from*/, const std::string& /*to*/) {}
};

// The data does not fit the new source. The message says what, and why.
class UpgradeRefused : public Error {
 public:
  using Error::Error;
};

// How often each thing was done, by its words.
using Changes = std::map<std::string, uint64_t>;

// Brings a store of shape `from` to `program`, whose shape is `to`. If it throws, the store must be
// rolled back. It reads only what may not fit as it is, and its memory does not grow with that.
Changes migrate(Migrant& store, const StoreShape& from, const StoreShape& to,
                const ir::Program& program, Invoker& invoker);

[[noreturn]] void report_damage(std::string_view store, std::string_view part);

}  // namespace lockstep

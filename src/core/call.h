#pragma once

#include <lockstep/core.h>

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/guard.h"
#include "core/key_values.h"
#include "core/model.h"
#include "core/zone.h"

namespace lockstep {

// Of the effects of a step, and of the successors of an action.
inline constexpr size_t max_outputs = 65'536;

struct Run;

// Makes a step in the caller's place, as a hosted core needs.
class Guest {
 public:
  // It is called under guard.
  virtual void enter(Side side, lockstep_context& context, char* state,
                     const lockstep_event& event) = 0;
  virtual void leave(Side side, Run& run) = 0;

 protected:
  ~Guest() = default;
};

// Which of a core's functions to call, and on what.
struct Call {
  enum class Entry : uint8_t { step, apply, requests, init, action };

  Entry entry = Entry::step;
  uint32_t node = 0;
  uint32_t action = 0;
  std::string_view state;  // For `apply`, the disk.
  std::string_view map;
  lockstep_event event = {};  // Without its data, which is `input`.
  std::string_view input;     // For `apply`, the record.
  Guest* guest = nullptr;
};

struct Emitted {
  uint32_t kind = 0;
  uint32_t peer = 0;
  uint32_t timer = 0;
  uint64_t token = 0;
  uint64_t delay_ms = 0;
  std::string data;
  bool operator==(const Emitted&) const = default;
};

struct Successor {
  std::string state;
  std::string map;
  std::array<int32_t, 4> arguments = {};
  bool operator==(const Successor&) const = default;
};

// What one call did, under one sequence of choices.
struct Run {
  std::vector<uint32_t> choices;
  std::vector<uint32_t> outcomes;     // How many each choice had.
  std::vector<Successor> successors;  // Exactly one, unless the call was of an action.
  std::vector<Emitted> effects;
  std::optional<Fault> fault;
};

// The host of one side of a call: it makes the call once, under guard, on private copies.
class Caller {
 public:
  Caller(const Model& model, Side side)
      : model_(model), side_(side), state_(side), source_(side), input_(side) {}

  // Follows `run.choices`, extending them with zeros, and fills in the rest of `run`.
  void perform(const Call& call, Run& run);

 private:
  // The context that a core gets leads back to its caller.
  struct Context : lockstep_context {
    Caller* caller = nullptr;
  };

  template <auto Member, class Result, class... Arguments>
  static Result forward(lockstep_context* context, Arguments... arguments);
  static const lockstep_host host;

  void enter();
  void emit(const lockstep_effect* effect);
  uint32_t choose(uint32_t outcomes);
  void* scratch(uint64_t size);
  void* resize(uint64_t size);
  lockstep_bytes get(lockstep_bytes key);
  void put(lockstep_bytes key, lockstep_bytes value);
  void erase(lockstep_bytes key);
  lockstep_bytes next_key(lockstep_bytes after);
  void* take(const lockstep_arguments* arguments);
  void withdraw();
  void out_of_room(const char* what);

  void need_map(bool writes) const;
  void count_bytes(uint64_t size);
  void finish_successor();
  std::optional<Fault> check_memory() const;

  const Model& model_;
  Side side_;
  Zone state_;
  Zone source_;  // The state that an action reads.
  Zone input_;
  std::deque<Zone> scratch_;
  KeyValues map_;
  std::string spare_;

  // Of the call under way.
  const Call* call_ = nullptr;
  Run* run_ = nullptr;
  Context context_;
  lockstep_event event_ = {};
  char* target_ = nullptr;  // What the core is handed as its state.
  size_t scratch_used_ = 0;
  size_t successors_ = 0;
  uint64_t bytes_out_ = 0;
  bool writing_ = false;  // Whether `state_` holds a successor.
  bool overran_ = false;
  std::array<int32_t, 4> arguments_ = {};
};

}  // namespace lockstep

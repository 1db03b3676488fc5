#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "store/interner.h"

namespace lockstep {

enum class Blob : uint32_t { empty };  // A byte string.
enum class List : uint32_t { empty };  // A sequence of plain values.
enum class ActionId : uint32_t { none };
enum class MailId : uint32_t { none };
enum class DutyId : uint32_t {};
enum class ObservationId : uint32_t { none };

// A world is the ids of its parts, and has no other representation. Each field numbers its own
// values, so that ids stay small. All zeros is the world before any node has started.
using PartId = uint32_t;
using World = std::vector<PartId>;

inline constexpr size_t history_field = 0;
inline constexpr size_t budget_field = 1;
constexpr size_t local_field(uint32_t node) { return 2 + (size_t{2} * node); }
constexpr size_t inbox_field(uint32_t node) { return 3 + (size_t{2} * node); }

// What only a node's own moves change.
struct Local {
  Blob state = Blob::empty;
  Blob map = Blob::empty;  // Of a hosted node, its memory.
  Blob disk = Blob::empty;
  List pending = List::empty;  // Of records, oldest first.
  List timers = List::empty;   // Of numbers, sorted.
  List replies = List::empty;  // Of blobs, in byte order.
};

// An inbox is a sequence of these, sorted by sender. On a link they are in the order of arrival,
// and in a bag or a set in byte order.
struct Letter {
  uint32_t from = 0;
  Blob body = Blob::empty;
};

// As a body: the connection broke here.
inline constexpr Blob reset_mark{0xffffffff};

// What one move does to one inbox.
struct Mail {
  uint32_t to = 0;
  List letters = List::empty;
};

struct Budget {
  uint32_t drops = 0;
  uint32_t dups = 0;
  uint32_t crashes = 0;
  uint32_t retries = 0;
  List asked = List::empty;  // Indices of requests, sorted.
};

// Flushes, timers, resets and deliveries are owed, in this order.
enum class ActionKind : uint32_t {
  none,
  flush,
  fire,
  see_reset,
  deliver,
  request,
  retry,
  lose,
  cut,
  duplicate,
  crash,
  start,
  act,  // Of an actions model.
};

// A move that the environment makes, apart from what is then chosen.
struct Action {
  ActionKind kind = ActionKind::none;
  uint32_t node = 0;
  uint32_t peer = 0;
  uint32_t number = 0;      // Of the timer, the request, or the model's action.
  Blob body = Blob::empty;  // The message, the request, or the action's arguments.
  uint32_t attempt = 0;     // Which retry of the run this is, from 1.
  // Of a crash inside a step: that step's action, and the peers that it could not reach.
  ActionId inside = ActionId::none;
  uint32_t unused = 0;
  uint64_t blocked = 0;
};

enum class Pace : uint32_t {
  progress,  // The world is not quiescent while such a move changes it.
  request,
  fault,
};

// What a move means to fairness. An obligation is named by an action, less what varies.
struct Duty {
  Pace pace = Pace::fault;
  ActionId obligation = ActionId::none;
  List rearmed = List::empty;  // The obligations of timers that the move postpones.
};

struct Effect {
  uint32_t kind = 0;
  uint32_t peer = 0;
  uint32_t timer = 0;
  Blob data = Blob::empty;
  uint64_t token = 0;
  uint64_t delay_ms = 0;
  bool operator==(const Effect&) const = default;
};

// Interns values of one type. The default value has id zero.
template <class Id, class T>
class ValueTable {
 public:
  explicit ValueTable(bool constant_hash) : interner_(alignof(T), constant_hash) { add(T{}); }
  Id add(const T& value) { return Id{interner_.intern_value(value)}; }
  const T& operator[](Id id) const { return interner_.get_value<T>(static_cast<uint32_t>(id)); }
  uint32_t size() const { return interner_.size(); }

 private:
  Interner interner_;
};

// Everything that worlds are made of, stored once. Any thread may use it. Ids depend on the order
// of discovery, so nothing that a user sees may depend on them.
class Parts {
 public:
  Parts(uint32_t nodes, bool constant_hash)
      : actions(constant_hash),
        mail(constant_hash),
        duties(constant_hash),
        blobs_(16, constant_hash),
        lists_(8, constant_hash) {
    blobs_.intern({});
    lists_.intern({});
    while (fields_.size() < local_field(nodes)) fields_.emplace_back(4, constant_hash);
  }

  Blob blob(std::string_view bytes) {
    return bytes.empty() ? Blob::empty : Blob{blobs_.intern(bytes)};
  }
  std::string_view operator[](Blob id) const { return blobs_.get(static_cast<uint32_t>(id)); }

  template <class T>
  List list(const std::vector<T>& items) {
    return items.empty() ? List::empty : List{lists_.intern_list(std::span(items))};
  }
  template <class T>
  std::span<const T> items(List id) const {
    return lists_.get_list<T>(static_cast<uint32_t>(id));
  }
  template <class T>
  std::vector<T> copy(List id) const {
    return {items<T>(id).begin(), items<T>(id).end()};
  }

  size_t field_count() const { return fields_.size(); }
  uint32_t value_count(size_t field) const { return fields_[field].size(); }

  PartId add_local(uint32_t node, const Local& local) {
    return fields_[local_field(node)].intern_value(local);
  }
  const Local& local(uint32_t node, PartId id) const {
    return fields_[local_field(node)].get_value<Local>(id);
  }

  PartId add_inbox(uint32_t node, std::span<const Letter> letters) {
    return fields_[inbox_field(node)].intern_list(letters);
  }
  std::span<const Letter> inbox(uint32_t node, PartId id) const {
    return fields_[inbox_field(node)].get_list<Letter>(id);
  }

  PartId add_budget(const Budget& budget) { return fields_[budget_field].intern_value(budget); }
  const Budget& budget(PartId id) const { return fields_[budget_field].get_value<Budget>(id); }

  // One blob for each selected property.
  PartId add_history(std::span<const Blob> history) {
    return fields_[history_field].intern_list(history);
  }
  std::span<const Blob> history(PartId id) const {
    return fields_[history_field].get_list<Blob>(id);
  }

  ValueTable<ActionId, Action> actions;
  ValueTable<MailId, Mail> mail;
  ValueTable<DutyId, Duty> duties;

 private:
  Interner blobs_;
  Interner lists_;
  std::deque<Interner> fields_;
};

// Of a successor in an actions model.
inline std::array<int32_t, 4> arguments_of(const Parts& parts, const Action& action) {
  std::array<int32_t, 4> arguments = {};
  parts[action.body].copy(reinterpret_cast<char*>(arguments.data()), sizeof arguments);
  return arguments;
}

}  // namespace lockstep

// A primary numbers its clients' values and sends them to the backups, which put them back in
// order. What a node knows is in standard containers, so the core is hosted.
#include <lockstep/hosted.h>

#include <algorithm>
#include <lockstep/model.hpp>
#include <map>
#include <vector>

namespace {

constexpr uint32_t writes = 3;

struct Entry {
  uint32_t index;
  uint32_t value;
};

class Log {
 public:
  void accept(Entry entry) {
    if (entry.index < values_.size()) return;
    early_.emplace(entry.index, entry.value);
    while (!early_.empty() &&
           (early_.begin()->first == values_.size() || LOCKSTEP_BUG(skip_gaps))) {
      values_.push_back(early_.extract(early_.begin()).mapped());
    }
  }

  const std::vector<uint32_t>& values() const { return values_; }

 private:
  std::vector<uint32_t> values_;
  std::map<uint32_t, uint32_t> early_;  // By index.
};

Log own_log;  // Each node has its own.

}  // namespace

// What properties and traces see of a node.
struct Replica {
  using Message = Entry;
  using Request = uint32_t;
  using Context = lockstep::Context<Replica>;

  uint32_t length;
  uint32_t values[writes];

  static void requests(lockstep::Clients<Replica> clients) {
    for (uint32_t value = 1; value <= writes; ++value) clients.offer(0, value);
  }

  void on_request(Context context, Request value) {
    const Entry entry = {length, value};
    for (uint32_t backup = 1; backup < context.nodes(); ++backup) context.send(backup, entry);
    on_message(context, 0, entry);
  }

  void on_message(Context context, uint32_t /*from*/, Entry entry) {
    own_log.accept(entry);
    length = own_log.values().size();
    if (length > writes) context.out_of_room("the values shown");
    std::ranges::copy(own_log.values(), values);
  }
};

bool backups_follow_primary(lockstep::World<Replica> world) {
  for (uint32_t node = 1; node < world.nodes(); ++node) {
    const Replica& backup = world.state(node);
    if (!std::equal(backup.values, backup.values + backup.length, world.state(0).values)) {
      return world.fail("the log of node %u is no prefix of the primary's", node);
    }
  }
  return true;
}

bool backups_catch_up(lockstep::World<Replica> world) {
  for (uint32_t node = 1; node < world.nodes(); ++node) {
    if (world.state(node).length != world.state(0).length) return false;
  }
  return true;
}

LOCKSTEP_HOSTED();

constexpr lockstep_core core = lockstep::nodes_core<Replica>("containers");
LOCKSTEP_MODEL(containers, core,
               lockstep::invariant<backups_follow_primary>("backups_follow_primary"),
               lockstep::when_quiescent<backups_catch_up>("backups_catch_up"));

// The server's own steward, over a store that can be killed, lose power, fill up and fail a sync.
//
// A client makes one call, again and again, under one idempotency key. The call dispatches a
// command and arms a deadline. Two workers compete for the command. Any handler may meet a bug or
// ask a question. Time is relative: it is always 0, and what is not due yet is due at 1.
#include <algorithm>
#include <lockstep/model.hpp>

#include "steward/steward.h"

namespace {

using namespace lockstep::steward;

constexpr uint8_t workers = 2;
constexpr uint8_t most_held = 3;  // Errands in a batch.
constexpr uint8_t own_lease = 1;

struct Item {
  bool pending, waits;  // It waits if it is not due.
  uint8_t lease, steps;
  bool operator==(const Item&) const = default;
};

// One version of the store.
struct Data {
  uint8_t calls;
  uint8_t key;      // The request that the key was used for, or 0.
  uint8_t reports;  // A bit for each lease whose outcome has a receipt.
  Item command, deadline;
  bool operator==(const Data&) const = default;
};

enum class Says : uint8_t { nothing, called, key_is_used, settled, leased };

struct Held {
  Says says;
  uint8_t lease;
};

struct Host {
  struct Settings {
    int32_t faults;
  };
  static constexpr lockstep_setting settings[] = {LOCKSTEP_SETTING(Settings, faults, 3, 0, 9)};
  using Moves = lockstep::Moves<Host>;

  Batch batch;
  Data disk, cache, open;  // What is durable; what is committed; the transaction.
  bool cache_is_dropped;   // A sync has failed, so later ones do not reach the disk.
  Held held[most_held];
  bool has_lease[1 + workers];  // A worker's lease is its number, from 1.
  // The disk never goes back, so it is enough to judge an output as it leaves.
  bool answered_too_soon, dispatched_too_soon;
  bool stale_lease_worked, lease_was_stolen;
  uint8_t faults;

  bool admits() const {
    return (batch.phase == Batch::Phase::idle || batch.phase == Batch::Phase::open) &&
           batch.size < most_held && held[most_held - 1].says == Says::nothing;
  }
  bool may_fail(Moves moves) const { return faults < moves.settings().faults; }
  const Data& newest() const { return batch.phase == Batch::Phase::open ? open : cache; }
  void lose_memory();

  void start(Moves moves) const;
  void call(Moves moves) const;
  void pull(Moves moves) const;
  void report(Moves moves) const;
  void change_lease(Moves moves) const;
  void fire(Moves moves) const;
  void pass_time(Moves moves) const;
  void fall_quiet(Moves moves) const;
  void sync(Moves moves) const;
  void fail(Moves moves) const;
  void crash(Moves moves) const;
};

// The steward's view of a successor, for one request.
struct Seams final : Store, Errand {
  explicit Seams(Host& next, Item Data::* named = nullptr, uint8_t shown = 0, Step ends = {})
      : host(next), item(named), claim(shown), ending(ends) {}

  void begin() override { host.open = host.cache; }
  void commit() override {}
  void roll_back() override { host.open = {}; }
  void stop() override {}

  void rewrite() override {
    host.disk = host.cache;
    host.cache_is_dropped = false;
  }

  void release() override {
    for (const Held& each : host.held) {
      host.answered_too_soon |= (each.says == Says::called && host.disk.calls == 0) ||
                                (each.says == Says::key_is_used && host.disk.key == 0) ||
                                (each.says == Says::settled && host.disk.command.steps == 0);
      if (each.says != Says::leased) continue;
      host.dispatched_too_soon |= host.disk.calls == 0;
      host.has_lease[each.lease] = true;
    }
    fail();
  }

  void fail() override {
    for (Held& each : host.held) each = {};
  }

  Receipt find_receipt() override {
    if (item != nullptr) {
      return (host.open.reports >> claim & 1) != 0 ? Receipt::same_request : Receipt::none;
    }
    if (host.open.key == 0) return Receipt::none;
    return host.open.key == claim ? Receipt::same_request : Receipt::other_request;
  }

  void keep_receipt() override {
    if (item == nullptr) host.open.key = claim;
    if (item != nullptr) host.open.reports |= 1 << claim;
  }

  bool load(Ticket& ticket) override {
    const Item& found = host.open.*item;
    ticket = {.due_ms = found.waits, .lease = found.lease};
    return found.pending;
  }

  void save(const Ticket& ticket) override {
    (host.open.*item).waits = ticket.due_ms > 0;
    (host.open.*item).lease = ticket.lease;
  }

  void settle() override { host.open.*item = {.steps = (host.open.*item).steps}; }

  Step step() override {
    if (ending != Step::taken) return ending;
    if (item != nullptr) {
      ++(host.open.*item).steps;
    } else {
      ++host.open.calls;
      host.open.command.pending = host.open.deadline.pending = host.open.deadline.waits = true;
    }
    return ending;
  }

  Terms terms() const { return {.lease = claim, .lease_ms = 1, .backoff_ms = 1}; }

  void hold(Held output) {
    *std::ranges::find(host.held, Says::nothing, &Held::says) = output;
    host.batch.hold(*this, output.says == Says::leased ? Output::command : Output::answer);
  }

  Host& host;
  Item Data::* item;
  uint8_t claim;  // A lease, or which request a call is.
  Step ending;
};

constexpr Step steps[] = {Step::taken, Step::broken, Step::asks, Step::unanswered};

void Host::lose_memory() {
  batch = {};
  open = {};
  for (Held& each : held) each = {};
}

void Host::start(Moves moves) const {
  if (batch.phase != Batch::Phase::starting && batch.phase != Batch::Phase::stopped) return;
  Seams seams(moves.take());
  seams.host.lose_memory();
  seams.host.batch.on_start(seams);
}

void Host::call(Moves moves) const {
  for (uint8_t request = 1; request <= 1 + newest().key && admits(); ++request) {
    for (const Step step : {Step::taken, Step::asks}) {
      Seams seams(moves.take(request, static_cast<int>(step)), nullptr, request, step);
      if (!seams.host.batch.admit(seams)) continue;
      const Decision decision = lockstep::steward::call(seams);
      const Says says = decision == Decision::key_reused ? Says::key_is_used : Says::called;
      seams.hold({decision == Decision::waits ? Says::nothing : says});
    }
  }
}

void Host::pull(Moves moves) const {
  for (uint8_t lease = 1; lease <= workers && admits(); ++lease) {
    Seams seams(moves.take(lease), &Data::command, lease);
    if (!seams.host.batch.admit(seams)) continue;
    const bool is_granted = grant(seams, seams.terms()) == Decision::accepted;
    // A real lease is new, and so has no receipt.
    if (is_granted) seams.host.open.reports &= ~(1 << lease);
    seams.host.lease_was_stolen |= is_granted && newest().command.waits;
    seams.hold(is_granted ? Held{Says::leased, lease} : Held{});
  }
}

void Host::report(Moves moves) const {
  for (uint8_t lease = 1; lease <= workers && admits(); ++lease) {
    if (!has_lease[lease]) continue;
    for (const Step step : steps) {
      Seams seams(moves.take(lease, static_cast<int>(step)), &Data::command, lease, step);
      if (!seams.host.batch.admit(seams)) continue;
      const bool is_taken = lockstep::steward::report(seams, seams.terms()) == Decision::accepted;
      seams.host.stale_lease_worked |= is_taken && newest().command.lease != lease;
      seams.hold({is_taken && step == Step::taken ? Says::settled : Says::nothing});
    }
  }
}

void Host::change_lease(Moves moves) const {
  for (uint8_t lease = 1; lease <= workers && admits(); ++lease) {
    for (int how = 0; how < 3 && has_lease[lease]; ++how) {
      Seams seams(moves.take(lease, how), &Data::command, lease);
      if (!seams.host.batch.admit(seams)) continue;
      const Decision decision =
          how == 0 ? extend(seams, seams.terms()) : give_back(seams, seams.terms(), how == 1);
      seams.host.stale_lease_worked |=
          decision == Decision::accepted && newest().command.lease != lease;
      seams.hold({});
    }
  }
}

void Host::fire(Moves moves) const {
  if (!admits()) return;
  for (const Step step : steps) {
    Seams seams(moves.take(static_cast<int>(step)), &Data::deadline, own_lease, step);
    if (!seams.host.batch.admit(seams)) continue;
    lockstep::steward::fire(seams, seams.terms());
    seams.hold({});
  }
}

void Host::pass_time(Moves moves) const {
  for (int which = 0; Item Data::* const item : {&Data::command, &Data::deadline}) {
    ++which;
    if (!(cache.*item).waits && !(open.*item).waits) continue;
    Host& next = moves.take(which);
    for (Data* data : {&next.disk, &next.cache, &next.open}) (data->*item).waits = false;
  }
}

void Host::fall_quiet(Moves moves) const {
  if (batch.phase != Batch::Phase::open) return;
  Seams seams(moves.take());
  seams.host.batch.on_quiet(seams);
}

// A transaction that wrote nothing syncs nothing.
void Host::sync(Moves moves) const {
  if (batch.phase != Batch::Phase::syncing) return;
  Seams seams(moves.take());
  if (open != cache && !cache_is_dropped) seams.host.disk = open;
  seams.host.cache = open;
  seams.host.open = {};
  seams.host.batch.on_synced(seams);
}

void Host::fail(Moves moves) const {
  if (!may_fail(moves)) return;
  if (batch.phase == Batch::Phase::open || batch.phase == Batch::Phase::syncing) {
    Seams seams(moves.take(false, false));
    ++seams.host.faults;
    seams.host.batch.on_failed(seams, Failure::write);
  }
  for (int is_written = 0; is_written < 2 && batch.phase == Batch::Phase::syncing; ++is_written) {
    Seams seams(moves.take(true, is_written));
    ++seams.host.faults;
    seams.host.cache_is_dropped = true;
    if (is_written != 0) seams.host.cache = open;
    seams.host.batch.on_failed(seams, Failure::sync);
  }
}

// A commit in progress has got nowhere, as far as the cache, or as far as the disk.
void Host::crash(Moves moves) const {
  const int furthest = batch.phase == Batch::Phase::syncing ? 2 : 0;
  for (int loses_power = 0; loses_power < 2 && may_fail(moves); ++loses_power) {
    for (int progress = 0; progress <= furthest; ++progress) {
      Host& next = moves.take(loses_power, progress);
      ++next.faults;
      if (progress >= 1) next.cache = open;
      if (progress == 2 && !cache_is_dropped) next.disk = open;
      if (loses_power != 0) next.cache = next.disk;
      next.lose_memory();
    }
  }
}

using World = lockstep::World<Host>;

bool answers_are_durable(World world) { return !world.shared().answered_too_soon; }
bool commands_are_durable(World world) { return !world.shared().dispatched_too_soon; }

bool steps_happen_once(World world) {
  const Data& data = world.shared().open;
  return data.calls <= 1 && data.command.steps <= 1 && data.deadline.steps <= 1;
}

bool nothing_is_lost(World world) {
  const Data& data = world.shared().disk;
  const auto is_kept = [](const Item& item) { return item.pending || item.steps > 0; };
  return data.calls == 0 || (is_kept(data.command) && is_kept(data.deadline));
}

bool only_the_holder_acts(World world) { return !world.shared().stale_lease_worked; }
bool leases_are_exclusive(World world) { return !world.shared().lease_was_stolen; }
bool nobody_waits(World world) { return world.shared().held[0].says == Says::nothing; }

bool all_is_settled(World world) {
  const Data& data = world.shared().disk;
  return data.command.steps == 1 && data.deadline.steps == 1;
}

bool settles_after_faults(World world) {
  return all_is_settled(world) && world.shared().faults == world.settings().faults;
}

using lockstep::action;
using lockstep::invariant;

constexpr lockstep_action actions[] = {
    action<&Host::start>("Start", nullptr, LOCKSTEP_WEAKLY_FAIR),
    action<&Host::call>("Call", "request, step"),
    action<&Host::pull>("Pull", "worker"),
    action<&Host::report>("Report", "worker, step"),
    action<&Host::change_lease>("ExtendFailOrRelease", "worker, how"),
    action<&Host::fire>("Fire", "step"),
    action<&Host::pass_time>("FallDue", "item"),
    action<&Host::fall_quiet>("FallQuiet", nullptr, LOCKSTEP_WEAKLY_FAIR),
    action<&Host::sync>("Sync", nullptr, LOCKSTEP_WEAKLY_FAIR),
    action<&Host::fail>("Fail", "in_sync, is_written"),
    action<&Host::crash>("Crash", "loses_power, progress")};
constexpr lockstep_core core = lockstep::actions_core<Host>("steward", actions);

}  // namespace

LOCKSTEP_MODEL(steward, core, invariant<answers_are_durable>("answers_are_durable"),
               invariant<commands_are_durable>("commands_are_durable"),
               invariant<steps_happen_once>("steps_happen_once"),
               invariant<nothing_is_lost>("nothing_is_lost"),
               invariant<only_the_holder_acts>("only_the_holder_acts"),
               invariant<leases_are_exclusive>("leases_are_exclusive"),
               lockstep::always_eventually<nobody_waits>("everyone_is_answered"),
               lockstep::can_reach<all_is_settled>("all_can_settle"),
               lockstep::witness<settles_after_faults>("settles_after_faults"));

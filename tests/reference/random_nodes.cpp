// Random cores of nodes. The space is finite because a step passes on at most the one baton that
// its event used up (a message, a timer or a write), and anything more costs the node fuel. Batons
// that go round for ever make the cycles.
#include <stdexcept>

#include "reference/random_models.h"

namespace reference {
namespace {

using lockstep::Bytes;

// The watchdog carries no baton, so any step may postpone it.
enum class Alarm : uint8_t { first = 0, second = 1, watchdog = 9 };

// Payloads are its first zero, one or two bytes.
constexpr uint8_t alphabet[] = {0xF0, 0x00};

struct Progress {
  uint8_t phase;
  uint8_t fuel_used;
};

struct Protocol : Seeded {
  using Message = Bytes;
  using Record = Bytes;
  using Request = uint8_t;
  using Reply = uint8_t;
  using Timer = Alarm;
};

// The handlers of every role. Each ends in `Role::react(context, dice, has_baton)`.
template <class Role>
struct Reactor : Protocol {  // NOLINT(*-crtp-*): states stay aggregates.
  using Context = lockstep::Context<Role>;

  static void requests(lockstep::Clients<Role> clients) {
    Dice dice(clients.settings().seed, "requests");
    for (uint32_t count = dice.below(3); count > 0; --count) {
      const uint32_t node = dice.below(clients.nodes());
      clients.offer(node, static_cast<Request>(dice.below(2 * clients.nodes())));
    }
  }

  static uint32_t role_of(uint32_t node, uint32_t /*nodes*/, const Settings& settings) {
    return Dice(settings.seed, "role", node).below(5) / 2;
  }

  void on_start(Context context, const auto& disk) {
    handle(context, context.node() == 0, "start", lockstep::detail::bytes_of(disk));
  }
  void on_message(Context context, uint32_t from, Bytes message) {
    if (Dice(context.settings().seed, "throws", context.node(), from, message).one_in(300)) {
      throw std::runtime_error("a planted exception");
    }
    handle(context, true, "message", from, message);
  }
  void on_timer(Context context, Alarm alarm) {
    handle(context, alarm != Alarm::watchdog, "timer", static_cast<uint32_t>(alarm));
  }
  void on_written(Context context, Bytes record) { handle(context, true, "written", record); }
  void on_request(Context context, Request request) {
    handle(context, request == 0, "request", request, context.token());
  }
  void on_reset(Context context, uint32_t peer) { handle(context, false, "reset", peer); }

  void handle(Context context, bool has_baton, auto... event) {
    const Dice dice(context.settings().seed, context.node(), event...);
    static_cast<Role*>(this)->react(context, dice, has_baton);
  }
};

Bytes payload(Dice& dice) { return {alphabet, (dice.below(7) + 4) / 5}; }

void pass_baton(auto context, Dice& dice, bool may_persist) {
  const uint32_t way = dice.below(may_persist ? 5 : 4);
  if (way < 3) {
    const uint32_t to = dice.below(context.nodes());
    context.send(to, payload(dice));
  } else if (way == 3) {
    context.arm(dice.one_in(2) ? Alarm::first : Alarm::second, 10);
  } else {
    context.persist(payload(dice));
  }
}

void emit_effects(auto context, Dice& dice, bool has_baton, Progress& progress) {
  Dice temper(context.settings().seed, "temper");
  const uint32_t loses_baton = 3U << temper.below(4);
  const uint32_t fuel = temper.below(context.nodes()) == context.node() ? 1 + temper.one_in(3) : 0;
  const bool has_watchdog = temper.below(4) == context.node();

  if (dice.one_in(8)) context.cancel(static_cast<Alarm>(dice.below(2)));
  if (has_watchdog && dice.one_in(2)) context.arm(Alarm::watchdog, 1000);
  if (has_watchdog && dice.one_in(8)) context.cancel(Alarm::watchdog);
  if (has_baton && !dice.one_in(loses_baton)) {
    pass_baton(context, dice, !context.settings().endless_delivery);
  }
  if (progress.fuel_used >= fuel || !dice.one_in(3)) return;
  ++progress.fuel_used;
  switch (dice.below(3)) {
    case 0: context.reply(static_cast<uint8_t>(dice.below(2))); break;
    case 1: context.persist({alphabet, dice.below(3)}); break;
    default: pass_baton(context, dice, true);
  }
}

void advance(auto context, Dice& dice, bool has_baton, Progress& progress) {
  dice.mix(progress.phase);
  if (dice.one_in(10)) dice.mix(context.choose(2 + dice.below(2)));
  if (dice.one_in(20)) dice.mix(context.choose(2));
  if (dice.one_in(2)) progress.phase = dice.one_in(context.nodes() + 1);
  emit_effects(context, dice, has_baton, progress);
}

// A state of fixed size, and a disk on which the order of writes matters.
struct Plain : Reactor<Plain> {
  using Disk = uint8_t;
  static constexpr const char* role_name = "plain";

  Progress progress;

  static void apply(Disk& disk, Bytes record) { disk = (2 * disk + record.size) % 3; }
  void react(Context context, Dice dice, bool has_baton) {
    advance(context, dice, has_baton, progress);
  }
};

// A state that resizes and has a map. Each record replaces the disk.
struct Elastic : Reactor<Elastic> {
  static constexpr const char* role_name = "elastic";

  Progress progress;

  void react(Context context, Dice dice, bool has_baton) {
    dice.mix(context.state_size());
    for (Bytes key = context.first_key<Bytes>(); key.data; key = context.next_key(key)) {
      dice.mix(key);
      dice.mix(context.get<Bytes>(key));
    }
    advance(context, dice, has_baton, progress);

    // Phase 0 forgets it all, or the worlds would multiply beyond the reference's reach.
    if (progress.phase == 0) {
      context.erase(Bytes{alphabet, 0});
      context.erase(Bytes{alphabet, 1});
      context.resize(sizeof(Elastic));
    } else if (dice.one_in(4)) {
      const Bytes key{alphabet, dice.below(2)};
      context.put(key, Bytes{alphabet, 1 - key.size});
    } else if (dice.one_in(6)) {
      context.resize(sizeof(Elastic) + 19);
    }
  }
};

// No state at all, and a disk that resizes.
struct Stateless : Reactor<Stateless> {
  using Disk = uint8_t;
  static constexpr const char* role_name = "stateless";

  static void apply(lockstep::Writer<Stateless, Disk> writer, Disk& /*disk*/, Bytes record) {
    auto* const old_size = writer.scratch<uint8_t>(1);
    *old_size = static_cast<uint8_t>(writer.state_size());
    writer.resize(1 + record.size % 2) = *old_size;
  }
  static void react(Context context, Dice dice, bool has_baton) {
    Progress spent{.phase = 0, .fuel_used = UINT8_MAX};
    advance(context, dice, has_baton, spent);
  }
};

}  // namespace

const lockstep_core random_nodes_core = lockstep::nodes_core<Plain, Elastic, Stateless>("nodes");

}  // namespace reference

// The parts of core.hpp and model.hpp that neither the examples nor the random protocols use.
#include <gtest/gtest.h>

#include <lockstep/model.hpp>

#include "search/verify.h"

namespace {

using lockstep::Outcome;
using lockstep::Verdict;

// Hands out tickets. Unless `waits` is set, it does so before the count is on disk.
struct Dispenser {
  struct Settings {
    uint32_t waits;
    uint32_t first;
  };
  struct Request {};
  struct Record {
    uint64_t token;
    uint64_t issued;
  };
  struct Reply {
    uint64_t ticket;  // Zero refuses.
  };
  using Context = lockstep::Context<Dispenser>;

  static constexpr uint32_t default_nodes = 1;
  static constexpr lockstep_setting settings[] = {LOCKSTEP_SETTING(Settings, waits, 1, 0, 1),
                                                  LOCKSTEP_SETTING(Settings, first, 100, 1, 999)};

  uint64_t issued = 0;
  double busy = 0;

  static void requests(lockstep::Clients<Dispenser> clients) {
    clients.offer(0);
    clients.offer(0);
  }
  void on_start(Context /*context*/, const Record& disk) { issued = disk.issued; }
  void on_request(Context context, Request /*request*/) {
    if (busy != 0) {
      context.reply({0});
      return;
    }
    busy = 0.5;
    context.persist({context.token(), ++issued});
    if (!context.settings().waits) context.reply({context.settings().first + issued});
  }
  void on_written(Context context, const Record& record) {
    busy = 0;
    if (context.settings().waits) {
      context.reply_to(record.token, {context.settings().first + issued});
    }
  }
};

struct TicketRoll {
  uint64_t issued;

  Dispenser::Reply perform(const Dispenser::Settings& settings, Dispenser::Request /*request*/) {
    return {settings.first + ++issued};
  }
  static bool refuses(Dispenser::Reply reply) { return reply.ticket == 0; }
};

bool one_write_at_a_time(lockstep::World<Dispenser> world) {
  for (const Dispenser::Record& record : world.pending(0)) {
    if (record.issued != world.disk(0).issued + 1) return false;
  }
  return world.pending(0).size() == (world.state(0).busy != 0 ? 1 : 0);
}

bool second_is_never_asked(lockstep::World<Dispenser> world) {
  for (const auto [index, request] : world.asked(0)) {
    if (index == 1) return world.fail("request %u was made", index);
  }
  return true;
}

constexpr lockstep_core dispenser_core = lockstep::nodes_core<Dispenser>("dispenser");

// Sends one message, which no handler takes, and keeps one entry in the map.
struct Greeter final {
  enum class Timer : uint8_t { greet = 3 };
  using Message = uint16_t;

  static void on_start(lockstep::Context<Greeter> context) {
    context.arm(Timer::greet, 1);
    context.put(uint8_t{4}, uint32_t{5});
  }
  static void on_timer(lockstep::Context<Greeter> context, Timer /*timer*/) {
    if (context.node() == 1) context.send(0, *context.get<uint32_t>(*context.first_key<uint8_t>()));
  }
};

bool greeting_in_flight(lockstep::World<Greeter> world) {
  if (world.inbox(0).empty() || world.timers(0).empty()) return false;
  const auto [from, message] = *world.inbox(0);
  return from == 1 && message == 5 && *world.timers(0) == Greeter::Timer::greet &&
         *world.keys<uint8_t>(1) == 4 && *world.values<uint32_t>(1) == 5;
}

constexpr lockstep_core greeter_core = lockstep::nodes_core<Greeter>("greeter");

}  // namespace

LOCKSTEP_MODEL(dispenser, dispenser_core, lockstep::linearizable<Dispenser, TicketRoll>("in_turn"),
               lockstep::invariant<one_write_at_a_time>("one_write_at_a_time"),
               lockstep::invariant<second_is_never_asked>("second_is_never_asked"));
LOCKSTEP_MODEL(greeter, greeter_core, lockstep::witness<greeting_in_flight>("greeting_in_flight"));

namespace {

Outcome check_dispenser(const char* property, int64_t waits = 1) {
  return lockstep::check_model(
      lockstep_model_dispenser,
      {.options = {.settings = {{"waits", waits}}, .properties = {property}}});
}

TEST(TypedLayer, LinearizabilityTellsASafeCoreFromAHastyOne) {
  EXPECT_EQ(check_dispenser("in_turn", 1).verdict, Verdict::pass);
  EXPECT_EQ(check_dispenser("in_turn", 0).violated, "in_turn");
}

TEST(TypedLayer, PropertiesReadTypedParts) {
  EXPECT_EQ(check_dispenser("one_write_at_a_time").verdict, Verdict::pass);
  const Outcome outcome = lockstep::check_model(
      lockstep_model_greeter, {.options = {.nodes = 2, .drops = 0, .crashes = 0}});
  EXPECT_EQ(outcome.verdict, Verdict::pass);
  EXPECT_EQ(outcome.states,
            6);  // Node 0 has fired or not, and the greeting is unsent, sent or gone.
}

TEST(TypedLayer, FailuresHaveReasonsAndFieldNames) {
  const Outcome outcome = check_dispenser("second_is_never_asked");
  EXPECT_NE(outcome.reason.find("request 1 was made"), std::string::npos) << outcome.reason;
  ASSERT_EQ(outcome.trace.steps.size(), 2);
  const std::string world = to_text(outcome.trace.steps.back().world);
  EXPECT_NE(world.find("issued: 1, busy: 0.5"), std::string::npos) << world;
}

}  // namespace

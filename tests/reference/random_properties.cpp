// One or two properties of each kind, for all the random cores. Safety properties hash much of a
// world and fail rarely. Goals hash little of it, so that fairness decides whether they are met.
#include "reference/random_models.h"

namespace reference {
namespace {

using World = lockstep::World<Seeded>;
using Step = lockstep::Step<Seeded>;

struct History {
  uint8_t mark;
};

// A sum, because the order of an inbox is not defined.
uint64_t digest(World world, lockstep_part part, uint32_t node) {
  const bool has_numbers =
      part == LOCKSTEP_PART_TIMERS || part == LOCKSTEP_PART_INBOX || part == LOCKSTEP_PART_ASKED;
  uint64_t sum = 0;
  for (uint32_t index = 0;; ++index) {
    const lockstep_item item = lockstep_read(world.raw(), part, node, index);
    if (!item.data) return sum;
    Dice dice(has_numbers ? item.number : index);
    if (part != LOCKSTEP_PART_TIMERS) dice.mix({item.data, item.size});
    sum += dice.value();
  }
}

// What is read next depends on what has been read, which is the hard case for a cache of answers.
uint64_t survey(World world, const char* name) {
  constexpr lockstep_part shared_parts[] = {LOCKSTEP_PART_STATE, LOCKSTEP_PART_KEYS,
                                            LOCKSTEP_PART_VALUES};
  Dice dice(world.settings().seed, name, world.subject());
  for (uint32_t reads = 0; reads < 8; ++reads) {
    const auto part = world.raw()->shared
                          ? shared_parts[dice.below(3)]
                          : static_cast<lockstep_part>(dice.below(LOCKSTEP_PART_HISTORY));
    dice.mix(digest(world, part, dice.below(world.nodes())));
  }
  return dice.value();
}

// True about once in 2^n, where the seed picks n from `least` to `least + spread - 1`.
bool rarely(uint32_t seed, uint64_t hash, uint32_t least, uint32_t spread) {
  return Dice(hash).one_in(1U << (least + Dice(seed, "odds").below(spread)));
}

bool usual(World world) { return !rarely(world.settings().seed, survey(world, "usual"), 6, 8); }
bool also_usual(World world) { return !rarely(world.settings().seed, survey(world, "also"), 6, 8); }
bool unusual(World world) { return rarely(world.settings().seed, survey(world, "unusual"), 1, 8); }
bool calm(World world) { return !rarely(world.settings().seed, survey(world, "calm"), 1, 6); }

bool smooth(World before, World after) {
  const Dice dice(survey(before, "before"), survey(after, "after"));
  return !rarely(before.settings().seed, dice.value(), 7, 8);
}

uint64_t digest(Step step) {
  Dice dice(step.settings().seed, step.node());
  dice.mix(step.before<lockstep::Bytes>());
  dice.mix(step.after<lockstep::Bytes>());
  if (!step.has_event()) {
    return Dice(dice.value(), step.action(), step.argument(0), step.argument(1)).value();
  }
  const lockstep_event& event = step.event();
  dice.mix(Dice(event.kind, event.peer, event.timer, event.token).value());
  dice.mix(lockstep::payload<lockstep::Bytes>(event));
  for (const lockstep_effect& effect : step.effects()) {
    dice.mix(Dice(effect.kind, effect.peer, effect.timer, effect.token, effect.delay_ms).value());
    dice.mix(lockstep::payload<lockstep::Bytes>(effect));
  }
  return dice.value();
}

bool orderly(Step step) { return !rarely(step.settings().seed, digest(step), 5, 8); }

bool remember(History& history, Step step) {
  Dice dice(digest(step), history.mark);
  if (dice.one_in(4)) history.mark = dice.below(2);
  return true;
}

bool marked(World world) { return world.history<History>().mark != 0; }
bool usual_if_marked(World world) { return !marked(world) || usual(world); }

// Looks at one phase, or at one part of one node.
template <int which>
bool glance(World world) {
  Dice dice(world.settings().seed, "goal", which, world.subject());
  const uint32_t node = dice.below(world.nodes());
  const uint32_t odds = 2 + dice.below(3);
  const lockstep::Bytes state = world.state<lockstep::Bytes>(node);
  if (!world.raw()->shared && (state.size == 0 || dice.one_in(2))) {
    dice.mix(digest(world, dice.one_in(2) ? LOCKSTEP_PART_INBOX : LOCKSTEP_PART_TIMERS, node));
  } else {
    dice.mix({state.data, 1});
  }
  return dice.one_in(odds) == (which == 0);
}

// A goal that only widens as `goal_share` rises. Nodes with nothing left to do always meet it, so
// that the answer turns on cycles.
bool in_share(World world) {
  Dice dice(world.settings().seed, "share", world.subject());
  bool idle = !world.raw()->shared;
  for (uint32_t node = 0; node < world.nodes(); ++node) {
    dice.mix(digest(world, LOCKSTEP_PART_STATE, node));
    dice.mix(digest(world, LOCKSTEP_PART_VALUES, node));
    if (world.raw()->shared) break;
    dice.mix(digest(world, LOCKSTEP_PART_TIMERS, node));
    dice.mix(digest(world, LOCKSTEP_PART_INBOX, node));
    idle &= world.timers(node).empty() && world.pending(node).empty() &&
            (world.settings().endless_delivery || world.inbox(node).empty());
  }
  return idle || dice.below(all_shares) < world.settings().goal_share;
}

template <int which>
bool goal(World world) {
  return world.settings().goal_share == 0 ? glance<which>(world) : in_share(world);
}

uint32_t some_subjects(World world) { return (Dice(world.settings().seed).below(16) + 4) / 5; }

}  // namespace

// Kinds are interleaved, since the place in the list breaks ties between failures.
#define RANDOM_MODEL(name)                                                                         \
  LOCKSTEP_MODEL(                                                                                  \
      name, name##_core, lockstep::action_property<smooth>("smooth"),                              \
      lockstep::invariant<usual>("usual"), lockstep::when_quiescent<calm>("calm"),                 \
      lockstep::step_property<orderly>("orderly"),                                                 \
      lockstep::invariant<also_usual>("each_usual").for_each<some_subjects>(),                     \
      lockstep::invariant<usual_if_marked>("usual_if_marked").watching<remember>(),                \
      lockstep::eventually<goal<0>>("eventually"), lockstep::always_eventually<goal<1>>("recurs"), \
      lockstep::witness<unusual>("unusual"), lockstep::leads_to<glance<0>, goal<1>>("leads_to"),   \
      lockstep::leads_to<glance<0>, goal<2>>("each_leads_to").for_each<some_subjects>(),           \
      lockstep::leads_to<marked, goal<3>>("mark_leads_to").watching<remember>(),                   \
      lockstep::can_reach<goal<4>>("can_reach"), lockstep::reaches_within<goal<5>>("soon", 3),     \
      lockstep::reaches_within<goal<6>>("later", 8))

RANDOM_MODEL(random_nodes);
RANDOM_MODEL(random_narrow);
RANDOM_MODEL(random_wide);
RANDOM_MODEL(random_growing);

}  // namespace reference

// Random actions models. Each has a few small variables, which three kinds of state store in three
// ways, and one action for each kind of fairness.
#include "reference/random_models.h"

namespace reference {
namespace {

constexpr uint32_t variables = 5;

// `State` has `get(writer, variable)` and `set(writer, variable, value)`. They are called only on a
// state that is being written, since that is the one whose map the host offers.
template <class State>
struct Rules : Seeded {  // NOLINT(*-crtp-*): states stay aggregates.
  using Writer = lockstep::Writer<State>;

  static uint32_t values(Writer writer) {
    return 3 + Dice(writer.settings().seed, "values").below(4);
  }

  void init(Writer writer) {
    Dice dice(writer.settings().seed, "init");
    static_cast<State*>(this)->set(writer, 1, writer.choose(1 + dice.below(3)));
  }

  // One variable guards the move, and another decides what it writes into a third.
  static void attempt(lockstep::Moves<State> moves, Dice rule, uint32_t argument) {
    State& next = moves.take(argument / 2, argument % 2);
    const uint32_t target = rule.below(variables);
    const uint32_t guard = next.get(moves, rule.below(variables));
    const uint32_t source = next.get(moves, rule.one_in(2) ? target : rule.below(variables));
    const uint32_t value = Dice(rule.value(), "value", source).below(values(moves));
    // Variables that only rise give runs that end.
    const bool only_rises = Dice(moves.settings().seed, "rises").below(variables + 3) > target + 2;
    if (Dice(rule.value(), "guard", guard).one_in(3) ||
        (only_rises && value < next.get(moves, target))) {
      moves.withdraw();
    } else {
      next.set(moves, target, value);
    }
  }

  template <uint32_t action>
  void act(lockstep::Moves<State> moves) const {
    Dice dice(moves.settings().seed, "action", action);
    // Downwards, so that the order of takes is not the order of the round robin.
    for (uint32_t argument = 2 + dice.below(3); argument-- > 0;) {
      for (uint32_t outcome = dice.one_in(4) ? 2 : 1; outcome > 0; --outcome) {
        attempt(moves, Dice(dice.value(), argument, outcome), argument);
      }
    }
  }
};

struct Narrow : Rules<Narrow> {
  uint8_t cells[variables];

  uint32_t get(Writer /*writer*/, uint32_t variable) const { return cells[variable]; }
  void set(Writer /*writer*/, uint32_t variable, uint32_t value) { cells[variable] = value; }
};

// Each value has its own pattern of bits, so that new bits start to vary deep into a search.
struct Wide : Rules<Wide> {
  static constexpr uint32_t echo_bytes = 7;

  uint8_t cells[variables];
  uint8_t echoes[variables][2 * echo_bytes];

  uint32_t get(Writer /*writer*/, uint32_t variable) const { return cells[variable]; }
  void set(Writer writer, uint32_t variable, uint32_t value) {
    cells[variable] = value;
    Dice dice(writer.settings().seed, "echo", variable, value);
    for (uint32_t i = 0; i < echo_bytes; ++i) {
      echoes[variable][2 * i] = value == 0 ? 0 : dice.below(256) & dice.below(256);
    }
  }
};

// Variable 0 is a field, variable 1 is the size, and the rest are in the map unless they are zero.
struct Growing : Rules<Growing> {
  static constexpr bool grows = true;
  static constexpr uint32_t stride = 9;

  uint8_t phase;

  uint32_t get(Writer writer, uint32_t variable) const {
    if (variable == 0) return phase;
    if (variable == 1) return (writer.state_size() - sizeof(Growing)) / stride;
    const auto* value = writer.get<uint32_t>(variable);
    return value ? *value : 0;
  }
  void set(Writer writer, uint32_t variable, uint32_t value) {
    if (variable == 0) {
      phase = value;
    } else if (variable == 1) {
      writer.resize(sizeof(Growing) + stride * value);
    } else if (value == 0) {
      writer.erase(variable);
    } else {
      writer.put(variable, value);
    }
  }
};

template <class State>
constexpr lockstep_action actions[] = {
    lockstep::action<&State::template act<0>>("Weak", "high, low", LOCKSTEP_WEAKLY_FAIR),
    lockstep::action<&State::template act<1>>("Free", "high, low", LOCKSTEP_NEVER_OWED),
    lockstep::action<&State::template act<2>>("Strong", "high, low", LOCKSTEP_STRONGLY_FAIR),
    lockstep::action<&State::template act<3>>("Fault", "high, low", LOCKSTEP_FAULT)};

}  // namespace

const lockstep_core random_narrow_core = lockstep::actions_core<Narrow>("narrow", actions<Narrow>);
const lockstep_core random_wide_core = lockstep::actions_core<Wide>("wide", actions<Wide>);
const lockstep_core random_growing_core =
    lockstep::actions_core<Growing>("growing", actions<Growing>);

}  // namespace reference

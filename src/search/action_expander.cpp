#include "search/action_expander.h"

#include <cstring>
#include <map>

#include "base/resources.h"
#include "search/plain_expander.h"

namespace lockstep {
namespace {

constexpr size_t argument_words = sizeof(lockstep_arguments) / sizeof(uint64_t);

// Nearly every step of an actions model is new, so there is nothing to cache. The actions run once,
// inside one guard for a whole stretch of worlds, and write their successors end to end through the
// inline `lockstep_take`. Anything out of the ordinary (a fault, a failing property, a host call, a
// bit that has never varied, a sampled world) ends the stretch, and that world goes the plain way.
template <bool Native>
class ActionExpander : public Expander {
 public:
  ActionExpander(BitSpace& space, Machine& machine)
      : space_(space),
        machine_(machine),
        system_(machine.system),
        plain_(space, machine),
        state_bytes_(system_.model.core.state.size),
        stride_(argument_words + space.state_words()),
        stretch_(std::clamp<size_t>(256 / stride_, 1, 32)),
        states_(stretch_ * space.state_words() * sizeof(uint64_t)),
        ends_(stretch_ * system_.model.actions.size()),
        taken_(system_.model.actions.size()) {
    context_ = {system_.model.context(&host, 0), this};
    context_.state_size = state_bytes_;
    use_buffer(64 * stretch_);
  }

  void expand(std::span<const uint64_t> keys, KeyList& successors, Expansion& expansion) override {
    const size_t words = space_.words();
    const size_t count = keys.size() / words;
    for (uint32_t index = 0; index < count;) {
      const size_t wanted = std::min(stretch_, count - index);
      const bool plain = calls_host_ || expansion.gate_all;
      const size_t done =
          plain ? 0 : run_stretch(&keys[index * words], wanted, successors, expansion);
      index += done;
      if (done == wanted) continue;
      const Stopwatch watch;
      const double before = machine_.runner.gate_seconds;
      const size_t findings = expansion.findings.size();
      const bool goes_on =
          plain_.expand_one(keys.subspan(index * words, words), index, successors, expansion);
      if (!calls_host_) machine_.runner.gate_seconds = before + watch.seconds();
      if (std::exchange(alarmed_, false) && !calls_host_ && findings == expansion.findings.size()) {
        // It failed once and not again. The replay of this world says so.
        expansion.findings.push_back(
            {index, {Rank::Stage::core, static_cast<uint16_t>(Fault::Kind::nondeterminism)}});
      }
      if (!goes_on) return;
      ++index;
    }
  }

  void evaluate(std::span<const uint64_t> keys, std::span<const Check> checks, uint64_t* answers,
                std::vector<Finding>& findings) override {
    const size_t words = space_.words();
    Judge& judge = machine_.judge;
    judge.before.show_state(state(0));
    const auto fault = guarded([&] {
      for (size_t index = 0; index < keys.size() / words; ++index) {
        heartbeat() = heartbeat() + 1;
        space_.unpack<Native>(&keys[index * words], state(0));
        answers[index] = judge.answers_to(checks);
      }
    });
    if (fault) plain_.evaluate(keys, checks, answers, findings);
  }

 private:
  struct Context : lockstep_context {
    ActionExpander* expander = nullptr;
  };

  template <class Result, class... Arguments>
  static Result give_up(lockstep_context* context, Arguments... /*arguments*/) {
    static_cast<Context*>(context)->expander->calls_host_ = true;
    abandon(Fault::Kind::misuse, {});
  }

  // The buffer is full.
  static void* take(lockstep_context* context, const lockstep_arguments* arguments) {
    ActionExpander& self = *static_cast<Context*>(context)->expander;
    const size_t used = self.slots_used();
    if (used >= max_outputs || used * self.stride_ * sizeof(uint64_t) > 4 * max_value_bytes) {
      give_up<void>(context);
    }
    const HostSection section;
    self.use_buffer(2 * used);
    context->cursor = reinterpret_cast<unsigned char*>(self.slot(used));
    return lockstep_take(context, self.current_, self.state_bytes_, *arguments);
  }

  static constexpr lockstep_host host = {LOCKSTEP_ABI_VERSION,
                                         sizeof(lockstep_host),
                                         give_up,
                                         give_up,
                                         give_up,
                                         give_up,
                                         give_up,
                                         give_up,
                                         give_up,
                                         give_up,
                                         take,
                                         give_up,
                                         give_up};

  uint64_t* state(size_t index) const {
    return states_.as<uint64_t>() + (index * (stride_ - argument_words));
  }
  uint64_t* slot(size_t index) const { return buffer_.as<uint64_t>() + (index * stride_); }
  size_t bytes_used() const { return context_.cursor - buffer_.as<unsigned char>(); }
  size_t slots_used() const { return bytes_used() / (stride_ * sizeof(uint64_t)); }

  // The spare slots take the blow if an action copies more than the declared state.
  void use_buffer(size_t slots) {
    buffer_.grow((slots + 2) * stride_ * sizeof(uint64_t));
    context_.limit = reinterpret_cast<unsigned char*>(slot(slots));
  }

  bool is_sampled(const uint64_t* bits) const {
    uint64_t hash = 1;
    for (size_t word = 0; word < stride_ - argument_words; ++word) {
      hash = std::rotl(hash, 23) + bits[word];
    }
    return scramble(hash) >> 32 < (uint64_t{1} << 32) / gate_sample;
  }

  // Returns how many worlds it has expanded.
  size_t run_stretch(const uint64_t* keys, size_t count, KeyList& successors,
                     Expansion& expansion) {
    const size_t words = space_.words();
    size_t ordinary = 0;
    for (; ordinary < count; ++ordinary) {
      space_.unpack<Native>(keys + (ordinary * words), state(ordinary));
      if (is_sampled(state(ordinary))) break;
    }
    context_.cursor = buffer_.as<unsigned char>();
    done_ = 0;
    bool passed = true;
    originals_.assign(state(0), state(ordinary));
    const auto fault = guarded([&] { passed = run_actions(ordinary, expansion); });
    alarmed_ = fault || !passed;
    if (!std::equal(originals_.begin(), originals_.end(), state(0))) {
      // Something wrote to a state that it should only read.
      const size_t written = (std::mismatch(originals_.begin(), originals_.end(), state(0)).first -
                              originals_.begin()) /
                             space_.state_words();
      done_ = std::min(size_t{done_}, written);
      alarmed_ = true;
    }

    const size_t actions = taken_.size();
    const auto slots_before = [&](size_t world) {
      return world == 0 ? 0 : ends_[(world * actions) - 1] / (stride_ * sizeof(uint64_t));
    };
    size_t done = done_;
    uint64_t* const out = successors.make_room(slots_before(done));
    const auto pack = [&](size_t first, size_t last) {
      return space_.pack<Native>(slot(first) + argument_words, stride_, last - first,
                                 out + (first * words));
    };
    if (!pack(0, slots_before(done))) {
      alarmed_ = false;
      for (done = 0; pack(slots_before(done), slots_before(done + 1));) ++done;
      // A stray write may have left bits where the states' padding should be zero.
      std::memset(buffer_.as<void>(), 0, buffer_.bytes());
    }
    successors.resize(successors.size() + slots_before(done));
    expansion.transitions += slots_before(done);
    expansion.skipped_gate |= done != 0;
    note_taken(done);
    if (expansion.with_edges) label(done, expansion);
    return done;
  }

  // Runs under guard. Returns false if a property fails in world `done_`.
  bool run_actions(size_t count, Expansion& expansion) {
    const std::span<const lockstep_action> actions = system_.model.actions;
    const bool checks = expansion.checks;
    const bool watches_edges =
        checks && !(system_.edge_checks.empty() && system_.quiescence_checks.empty());
    Judge& judge = machine_.judge;
    volatile uint64_t& beat = heartbeat();
    uint32_t* end = ends_.data();
    for (size_t world = 0; world < count; ++world) {
      beat = beat + 1;
      current_ = state(world);
      judge.before.show_state(current_);
      if (checks && !judge.all_pass(system_.world_checks)) return false;
      const size_t start = bytes_used();
      for (const lockstep_action& action : actions) {
        action.next(&context_, current_);
        *end++ = bytes_used();
      }
      if (watches_edges && !edges_pass(start, end - actions.size(), expansion)) return false;
      done_ = world + 1;
    }
    return true;
  }

  bool edges_pass(size_t offset, const uint32_t* ends, Expansion& expansion) {
    Judge& judge = machine_.judge;
    bool quiescent = true;
    for (const lockstep_action& action : system_.model.actions) {
      for (; offset < *ends; offset += stride_ * sizeof(uint64_t)) {
        const void* const next = buffer_.as<char>() + offset + sizeof(lockstep_arguments);
        if (std::memcmp(next, current_, state_bytes_) == 0) continue;
        expansion.saw_change = true;
        quiescent &= action.fairness == LOCKSTEP_FAULT;
        judge.after.show_state(next);
        if (!judge.all_pass(system_.edge_checks)) return false;
      }
      ++ends;
    }
    expansion.saw_quiescence |= quiescent;
    return !quiescent || judge.all_pass(system_.quiescence_checks);
  }

  void note_taken(size_t worlds) {
    const size_t actions = taken_.size();
    for (size_t action = 0; action < actions; ++action) {
      for (size_t index = action; taken_[action] == 0 && index < worlds * actions;
           index += actions) {
        if (ends_[index] == (index == 0 ? 0 : ends_[index - 1])) continue;
        taken_[action] = 1;
        system_.actions_taken[action] = true;
      }
    }
  }

  void label(size_t worlds, Expansion& expansion) {
    const uint32_t* end = ends_.data();
    const uint64_t* next = slot(0);
    for (size_t world = 0; world < worlds; ++world) {
      for (uint32_t action = 0; action < taken_.size(); ++action, ++end) {
        for (; next < slot(0) + (*end / sizeof(uint64_t)); next += stride_) {
          const bool changes =
              !same_key(next + argument_words, state(world), stride_ - argument_words);
          expansion.labels.push_back(Label::of(duty_of(action, next), changes));
        }
      }
      expansion.ends.push_back(expansion.labels.size());
    }
  }

  DutyId duty_of(uint32_t action, const uint64_t* arguments) {
    KnownDuty& known =
        duties_[scramble(arguments[0] ^ fold(arguments[1] + action, golden_ratio)) >> 54];
    if (known.action != action || !same_key(known.arguments.data(), arguments, argument_words)) {
      known = {{arguments[0], arguments[1]}, action};
      known.duty =
          machine_.name_successor(action, std::bit_cast<std::array<int32_t, 4>>(known.arguments))
              .second;
    }
    return known.duty;
  }

  struct KnownDuty {
    std::array<uint64_t, argument_words> arguments = {};
    uint32_t action = 0xffffffff;
    DutyId duty = {};
  };

  BitSpace& space_;
  Machine& machine_;
  System& system_;
  PlainExpander plain_;
  size_t state_bytes_;
  size_t stride_;   // Of a successor with its arguments, in words.
  size_t stretch_;  // Worlds at a time: few enough that their successors stay in the first cache.
  Pages states_;
  std::vector<uint64_t> originals_;
  Pages buffer_;
  std::vector<uint32_t> ends_;  // The bytes in `buffer_` after each action of each world.
  std::vector<uint8_t> taken_;
  std::array<KnownDuty, 1024> duties_;
  Context context_;
  const uint64_t* current_ = nullptr;
  volatile size_t done_ = 0;
  bool alarmed_ = false;     // Something failed in the world that ended the last stretch.
  bool calls_host_ = false;  // The model chooses or the like, so every world goes the plain way.
};

}  // namespace

std::unique_ptr<Expander> make_action_expander(BitSpace& space, Machine& machine, bool native) {
  if (native) return std::make_unique<ActionExpander<true>>(space, machine);
  return std::make_unique<ActionExpander<false>>(space, machine);
}

}  // namespace lockstep

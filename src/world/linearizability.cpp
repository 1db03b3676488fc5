#include "world/linearizability.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "core/junk.h"
#include "core/runner.h"

namespace lockstep {
namespace {

constexpr Blob unplaced{0xffffffff};

// An attempt that has been made and not answered.
struct Open {
  uint64_t token = 0;
  Blob answer = unplaced;  // What it will answer, once it has its place in the order.
  uint32_t unused = 0;
};

// One order of the operations so far.
struct Explanation {
  Blob object = Blob::empty;
  List open = List::empty;     // By token.
  List results = List::empty;  // Of each request that has taken effect. Empty without retries.

  // By id: the order only has to be the same for equal sets.
  auto operator<=>(const Explanation&) const = default;
};

std::span<const Explanation> explanations_in(const Parts& parts, Blob history) {
  const std::string_view bytes = parts[history];
  return {reinterpret_cast<const Explanation*>(bytes.data()), bytes.size() / sizeof(Explanation)};
}

class Linearizer {
 public:
  Linearizer(System& system, uint16_t property, Blob history)
      : system_(system),
        parts_(system.parts),
        property_(*system.properties[property]),
        rank_{Rank::Stage::edge, property} {
    const auto stored = explanations_in(parts_, history);
    explanations_.insert(stored.begin(), stored.end());
    if (!stored.empty()) return;
    const size_t remembered = system.environment.budget.retries == 0 ? 0 : system.requests.size();
    explanations_.insert({parts_.blob(std::string(property_.sequential->object.size, '\0')),
                          List::empty, parts_.list(std::vector<Blob>(remembered, unplaced))});
  }

  void attempt(uint64_t token) {
    std::set<Explanation> next;
    for (Explanation explanation : explanations_) {
      auto open = parts_.copy<Open>(explanation.open);
      open.insert(std::ranges::lower_bound(open, token, {}, &Open::token), {token});
      explanation.open = parts_.list(open);
      next.insert(explanation);
    }
    explanations_ = std::move(next);
  }

  void reply(uint64_t token, std::string_view bytes) {
    const auto open = parts_.items<Open>(explanations_.begin()->open);
    const size_t slot = std::ranges::find(open, token, &Open::token) - open.begin();
    if (slot == open.size()) return;  // No client is waiting for it.
    const Blob reply = parts_.blob(bytes);
    const bool refused = refuses(reply);
    if (!refused) system_.request_answered = true;

    std::set<Explanation> closed;
    std::set<Explanation> seen = explanations_;
    std::vector<Explanation> work(seen.begin(), seen.end());
    while (!work.empty() && !failure) {
      Explanation explanation = work.back();
      work.pop_back();
      auto attempts = parts_.copy<Open>(explanation.open);
      if (attempts[slot].answer == (refused ? unplaced : reply)) {
        attempts.erase(attempts.begin() + static_cast<ptrdiff_t>(slot));
        explanation.open = parts_.list(attempts);
        closed.insert(explanation);
      } else if (attempts[slot].answer == unplaced) {
        for (const Explanation& next : place_one(explanation)) {
          if (seen.insert(next).second) work.push_back(next);
        }
      }
      if (seen.size() > max_outputs) {
        failure = Failure::of_limit(
            fmt::format("`{}` has more than {} orders to consider at once, which is the limit",
                        property_.name, grouped(max_outputs)));
      }
    }
    if (!failure && closed.empty()) failure = unexplained(token, bytes);
    if (!failure) explanations_ = std::move(closed);
  }

  Blob history() {
    const std::vector<Explanation> sorted(explanations_.begin(), explanations_.end());
    return parts_.blob(
        {reinterpret_cast<const char*>(sorted.data()), sorted.size() * sizeof(Explanation)});
  }

  std::optional<Failure> failure;

 private:
  size_t request_of(uint64_t token) const { return (token - 1) % system_.requests.size(); }

  // Each way to give one more attempt its place.
  std::vector<Explanation> place_one(const Explanation& before) {
    std::vector<Explanation> after;
    const auto attempts = parts_.items<Open>(before.open);
    for (size_t slot = 0; slot < attempts.size() && !failure; ++slot) {
      if (attempts[slot].answer != unplaced) continue;
      const size_t request = request_of(attempts[slot].token);
      auto results = parts_.copy<Blob>(before.results);
      const auto place = [&](Blob object, Blob answer) {
        auto open = parts_.copy<Open>(before.open);
        open[slot].answer = answer;
        after.push_back({object, parts_.list(open), parts_.list(results)});
      };
      const auto [object, answer] = perform(before.object, request);
      if (results.empty() || results[request] == unplaced) {
        if (!results.empty()) results[request] = answer;
        place(object, answer);
      } else {
        place(before.object, results[request]);
        if (object == before.object) place(object, answer);
      }
    }
    return after;
  }

  // What it writes becomes part of the world, so it goes through the determinism gate.
  std::pair<Blob, Blob> perform(Blob object, size_t request) {
    const auto first = perform_on(Side::first, object, request);
    const auto second = failure ? first : perform_on(Side::second, object, request);
    note(compare_bytes(nullptr, "its object", parts_[first.first], parts_[second.first]));
    note(compare_bytes(system_.model.reply_type, "its reply", parts_[first.second],
                       parts_[second.second]));
    return first;
  }

  std::pair<Blob, Blob> perform_on(Side side, Blob object, size_t request) {
    char* const state = object_.hold(parts_[object]);
    char* const answer = answer_.hold(std::string(system_.model.core.reply.size, '\0'));
    const char* const body = parts_[system_.requests[request].body].data();
    note(guarded([&] {
      over_junk(side, object_.bytes().size(), [&] {
        property_.sequential->perform(system_.model.settings(), state, body, answer);
      });
    }));
    if (!object_.margins_intact() || !answer_.margins_intact()) {
      note(Fault{Fault::Kind::crash, "reaches outside its object or its reply"});
    }
    return {parts_.blob(object_.bytes()), parts_.blob(answer_.bytes())};
  }

  bool refuses(Blob reply) {
    bool refused = false;
    if (property_.sequential->refuses != nullptr) {
      note(guarded([&] { refused = property_.sequential->refuses(parts_[reply].data()); }));
    }
    return refused;
  }

  void note(const std::optional<Fault>& fault) {
    if (fault && !failure) {
      failure = Failure::of_property(system_.model, rank_, property_.name, *fault);
    }
  }

  Failure unexplained(uint64_t token, std::string_view reply) const {
    const Model& model = system_.model;
    return {rank_, property_.name,
            fmt::format("no order of the requests, one at a time, gives the reply {} to {} along "
                        "with the earlier replies",
                        to_text(decode(model.reply_type, reply)),
                        to_text(decode(model.request_type,
                                       parts_[system_.requests[request_of(token)].body])))};
  }

  System& system_;
  Parts& parts_;
  const Property& property_;
  Rank rank_;
  std::set<Explanation> explanations_;
  Zone object_{Side::second};
  Zone answer_{Side::second};
};

}  // namespace

std::optional<Failure> linearize(System& system, uint16_t property, const lockstep_step& step,
                                 Blob& history) {
  Linearizer linearizer(system, property, history);
  if (step.event->kind == LOCKSTEP_REQUEST) linearizer.attempt(step.event->token);
  for (const lockstep_effect& effect : std::span(step.effects, step.effect_count)) {
    if (effect.kind != LOCKSTEP_REPLY || linearizer.failure) continue;
    linearizer.reply(effect.token, {static_cast<const char*>(effect.data), effect.size});
  }
  // Until the first request the history stays as it began, so that equal worlds are equal.
  if (history != Blob::empty || step.event->kind == LOCKSTEP_REQUEST) {
    history = linearizer.history();
  }
  return linearizer.failure;
}

size_t explanation_count(const Parts& parts, Blob history) {
  return std::max<size_t>(1, explanations_in(parts, history).size());
}

}  // namespace lockstep

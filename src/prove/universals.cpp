// In place of quantifiers, which would leave the solver unable to give counterexamples.
#include <algorithm>
#include <numeric>

#include "prove/evaluator.h"

namespace lockstep::proving {
namespace {

using ir::TypeId;

// An instance may mention more values, for which universals are stated in the next round.
constexpr int rounds = 3;
constexpr size_t most_instances = 600;
constexpr size_t most_instances_of_one = 64;
constexpr size_t most_mentions = 16;
constexpr uint64_t instance_budget = 30'000;

}  // namespace

// The values that have been mentioned, in order, by their domain and by the kin of their
// collection.
class Mentions {
 public:
  Mentions(const Terms& terms, const std::vector<Mention>& all)
      : kin_(static_cast<size_t>(terms.next())) {
    std::iota(kin_.begin(), kin_.end(), 0);
    for (uint32_t at = 0; at < kin_.size(); ++at) {
      const Node& node = terms.node(Term{at});
      if (node.op == Op::choice && node.bits == handle_bits) {
        for (const size_t side : {1, 2}) join(Term{at}, node.operands[side]);
      } else if (node.op >= Op::append && node.op <= Op::put && node.op != Op::filled) {
        join(Term{at}, node.operands[0]);
        if (node.op == Op::concat) join(Term{at}, node.operands[1]);
      }
    }
    for (const Mention& each : all) {
      add(values_[{each.domain, Term::zero}], each.value);
      add(values_[{each.domain, eldest(each.collection)}], each.value);
    }
  }

  std::vector<Value> of(TypeId domain, const Value& collections) {
    if (collections.empty()) return values_[{domain, Term::zero}];
    std::vector<Value> found;
    for (const Term collection : collections) {
      if (collection == Term::zero) continue;
      for (const Value& value : values_[{domain, eldest(collection)}]) add(found, value);
    }
    return found;
  }

 private:
  static void add(std::vector<Value>& values, const Value& value) {
    if (values.size() < most_mentions && std::ranges::find(values, value) == values.end()) {
      values.push_back(value);
    }
  }

  Term eldest(Term term) {
    auto at = static_cast<uint32_t>(term);
    while (at < kin_.size() && kin_[at] != at) at = kin_[at] = kin_[kin_[at]];
    return Term{at};
  }

  void join(Term one, Term other) {
    if (other != Term::zero) {
      kin_[static_cast<size_t>(eldest(one))] = static_cast<uint32_t>(eldest(other));
    }
  }

  std::vector<uint32_t> kin_;
  std::map<std::pair<TypeId, Term>, std::vector<Value>> values_;
};

TypeId Evaluator::domain_of(TypeId type) const {
  switch (program_.types[type].kind) {
    case ir::Type::Kind::integer: return TypeId::integer;
    case ir::Type::Kind::text: return TypeId::text;
    default: return type;
  }
}

void Evaluator::mention(TypeId type, const Value& value, Term collection) {
  // On a path that is not taken, a list may hold what its type does not allow.
  const auto is_list = [&](const Leaf& leaf) { return is_collection(program_.types[leaf.type]); };
  if (std::ranges::any_of(layout_.leaves(type), is_list)) return;
  mentioned_.push_back({domain_of(type), value, collection});
}

void Evaluator::for_all(TypeId type, Value collections, std::function<void(const Value&)> assume) {
  universals_.push_back(
      {{type}, std::move(assume), facts_, both(state_.reach, guard_), std::move(collections)});
}

void Evaluator::instantiate(Universal& universal, Mentions& mentions) {
  std::vector<std::pair<Value, Term>> tuples = {{{}, universal.guard}};
  for (const TypeId type : universal.types) {
    const std::vector<Value> values = mentions.of(domain_of(type), universal.collections);
    for (const auto& [start, guard] : std::exchange(tuples, {})) {
      for (const Value& value : values) {
        if (tuples.size() == most_instances_of_one) break;
        tuples.emplace_back(start + value, both(guard, layout_.is_value(*this, type, value)));
      }
    }
  }
  for (const auto& [arguments, guard] : tuples) {
    if (guard == Term::no || instances_ == most_instances) continue;
    if (!universal.stated.insert(arguments).second) continue;
    ++instances_;
    const Setting state(state_, {guard});
    const Setting own_facts(facts_, universal.facts);
    universal.assume(arguments);
    add_fact(implies(guard, state_.reach));
  }
}

// What a text that equals a literal has in common with it.
void Evaluator::state_literals() {
  const auto rank = [&](Term text) {
    return handle(Op::rank, {text}, static_cast<uint32_t>(TypeId::text));
  };
  Term previous = Term::zero;
  for (const auto& [text, term] : literals()) {
    if (measures_text_) {
      add_fact(equal(raw({Op::length, length_bits, 0, {term}}), length(term)));
    }
    if (orders_text_) add_fact(below(rank(std::exchange(previous, term)), rank(term)));
  }
}

void Evaluator::saturate() {
  if (std::exchange(is_saturated_, true)) return;
  set_budget(instance_budget);
  within_budget([&] {
    for (int round = 0; round < rounds && !universals_.empty(); ++round) {
      Mentions mentions(*this, mentioned_);
      // An instance may add universals, so this cannot hold an iterator.
      for (size_t done = 0; done != universals_.size();) instantiate(universals_[done++], mentions);
    }
    state_literals();
  });
  set_budget(instance_budget);
}

}  // namespace lockstep::proving

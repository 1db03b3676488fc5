#include "prove/candidate.h"

#include <algorithm>
#include <array>

#include "prove/model.h"

namespace lockstep::proving {
namespace {

constexpr size_t most_closed_keys = 12;
constexpr size_t most_terms_for_wishes = 5000;
constexpr int most_wishes_asked = 16;
constexpr int most_wishes_asked_of_vectors = 2;

// What would make a candidate real, and then easy to read, with the most wanted first.
class Wisher {
 public:
  Wisher(const Survey& survey, Terms& terms, Term goal)
      : survey_(survey), terms_(terms), cone_(terms.cone({goal})) {
    for (const Term term : cone_) {
      const Node& node = terms.node(term);
      if (node.op == Op::entry || node.op == Op::total) {
        observers_[node.operands[0]].push_back(term);
      }
    }
  }

  void add_slot(const ir::Slot& slot, Term handle) {
    if (!std::ranges::binary_search(cone_, handle)) return;
    if (slot.kind != ir::Slot::Kind::list) close(handle);
    tiers_[1].push_back(terms_.equal(terms_.length(handle), Term::zero));
    add_collection(shape_of(slot), handle);
  }

  void add(ir::TypeId type, const Value& value) {
    const std::vector<Leaf>& leaves = survey_.layout.leaves(type);
    for (size_t at = 0; at < leaves.size(); ++at) add_leaf(leaves[at].type, value[at]);
  }

  Value wishes() const { return tiers_[0] + tiers_[1] + tiers_[2] + tiers_[3]; }

 private:
  void add_leaf(ir::TypeId id, Term leaf) {
    if (!std::ranges::binary_search(cone_, leaf) || terms_.constant_of(leaf)) return;
    const ir::Type& type = survey_.program.types[id];
    if (type.kind == ir::Type::Kind::integer) {
      tiers_[3].push_back(terms_.within(leaf, 0, 10));
      tiers_[3].push_back(terms_.within(leaf, -1000, 1000));
    } else if (type.kind == ir::Type::Kind::text) {
      tiers_[3].push_back(terms_.negation(terms_.equal(leaf, Term::zero)));
      tiers_[2].push_back(terms_.within(terms_.length(leaf), 0, 8));
      tiers_[2].push_back(terms_.within(terms_.length(leaf), 0, 2000));
    } else if (is_collection(type)) {
      if (type.kind == ir::Type::Kind::map) close(leaf);
      add_collection(shape_of(type), leaf);
    }
  }

  void add_collection(const Shape& shape, Term handle) {
    for (const int most : {1, 4, 2000}) {
      tiers_[2].push_back(terms_.within(terms_.length(handle), 0, most));
    }
    const std::vector<Leaf>& leaves = survey_.layout.leaves(shape.element);
    for (const Term term : observers_[handle]) {
      const Node& node = terms_.node(term);
      const Integer leaf = node.number - (shape.is_map ? 1 : 0);
      if (node.op == Op::entry && leaf >= 0) add_leaf(leaves.at(leaf).type, term);
    }
  }

  // That a map has no entries but those that the formula speaks of.
  void close(Term map) {
    std::vector<Value> keys;
    std::vector<std::pair<Term, Term>> totals = {{terms_.length(map), terms_.number(1)}};
    for (const Term term : observers_[map]) {
      const Node& node = terms_.node(term);
      if (node.op == Op::total) {
        totals.emplace_back(term, node.operands[1]);
      } else if (node.number == 0) {
        keys.push_back(part_of(node.operands, 1));
      }
    }
    if (keys.size() > most_closed_keys) return;
    Term all = Term::yes;
    for (const auto& [total, summand] : totals) {
      Term sum = Term::zero;
      for (size_t at = 0; at < keys.size(); ++at) {
        Term counts = terms_.has(map, keys[at]);
        for (size_t earlier = 0; earlier < at; ++earlier) {
          counts = terms_.both(counts, terms_.negation(terms_.equal(keys[earlier], keys[at])));
        }
        const Term part = terms_.summand_at(summand, map, keys[at]);
        sum = terms_.add(sum, terms_.choice(counts, part, Term::zero));
      }
      all = terms_.both(all, terms_.equal(total, sum));
    }
    tiers_[0].push_back(all);
  }

  const Survey& survey_;
  Terms& terms_;
  Value cone_;
  std::map<Term, Value> observers_;
  std::array<Value, 4> tiers_;
};

// Grants each wish that can be had along with those before it.
Answer best_answer(Terms& terms, Solver& solver, Term goal, const Value& wishes,
                   const Value& watched) {
  Answer best = solver.decide(terms, goal, watched);
  int left = best.theory == Theory::bit_vectors ? most_wishes_asked_of_vectors : most_wishes_asked;
  left = std::min<size_t>(left, 1 + most_terms_for_wishes / terms.cone({goal}).size());
  const auto grant = [&](Term wish) {
    if (left-- <= 0) return false;
    Answer better = solver.ask(terms, terms.both(goal, wish), watched, best.theory);
    if (better.verdict == Answer::Verdict::unknown) left -= most_wishes_asked / 2;
    return better.is_possible() && (best = std::move(better), true);
  };
  const auto is_granted = [&](Term wish) { return best.values.at(wish) != 0; };
  if (!best.is_possible() || std::ranges::all_of(wishes, is_granted)) return best;
  Term all = Term::yes;
  for (const Term wish : wishes) all = terms.both(all, wish);
  if (grant(all)) return best;
  for (const Term wish : wishes) {
    if (is_granted(wish) || grant(wish)) goal = terms.both(goal, wish);
  }
  return best;
}

void add_entries(const ir::Program& program, const ir::Slot& slot, Integer handle, Model& model,
                 Candidate& candidate) {
  const auto put = [&](const Datum& key, const Datum& value) {
    candidate.store[entry_prefix(slot) + encode(program.types, slot.key, key)] =
        encode(program.types, slot.value, value);
  };
  Integer count = 0;
  if (slot.kind == ir::Slot::Kind::list) {
    for (const Datum& item : model.elements_of(slot.value, handle, 1, {})) put({count++}, item);
  } else {
    const std::vector<Datum> items = model.entries_of(shape_of(slot), handle);
    for (size_t at = 0; at < items.size(); at += 2, ++count) put(items[at], items[at + 1]);
  }
  if (count != 0 && (slot.kind == ir::Slot::Kind::map || slot.kind == ir::Slot::Kind::list)) {
    candidate.store[length_key(slot)] = encode(program.types, ir::TypeId::integer, {count});
  }
}

}  // namespace

std::optional<Candidate> find_candidate(const Survey& survey, Executor& executor, Solver& solver,
                                        const Sought& sought) {
  const ir::Program& program = survey.program;
  const bool is_called = program.functions[sought.function].kind != ir::Function::Kind::predicate;
  const ir::TypeId parameters = program.functions[sought.function].parameters;
  const Value& arguments = is_called ? executor.arguments : sought.property_arguments;
  Wisher wisher(survey, executor, sought.goal);
  for (size_t at = 0; at < executor.first_slots.size(); ++at) {
    if (is_called) wisher.add_slot(program.slots[ir::SlotId(at)], executor.first_slots[at]);
  }
  wisher.add(parameters, arguments);
  wisher.add(sought.property_parameters, sought.property_arguments);
  Value conditions;
  for (const Asked& asked : executor.asked) {
    wisher.add(program.outsides[asked.outside].answer, asked.answer);
    conditions.push_back(asked.reach);
  }
  const Value wishes = wisher.wishes();
  conditions = conditions + wishes;
  const Value watched = terms_to_watch(executor, conditions + Value{sought.goal}) + conditions;
  const Answer answer = best_answer(executor, solver, sought.goal, wishes, watched);
  if (!answer.is_possible()) return std::nullopt;

  Model model(executor, program.types, survey.layout, answer.values);
  const auto encoded = [&](ir::TypeId type, const Value& value) {
    return encode(program.types, type, model.datum_of(type, value));
  };
  Candidate candidate{sought.function, encoded(parameters, arguments)};
  candidate.property_arguments = encoded(sought.property_parameters, sought.property_arguments);
  for (size_t at = 0; at < executor.first_slots.size() && is_called; ++at) {
    const auto handle = answer.values.find(executor.first_slots[at]);
    if (handle == answer.values.end()) continue;
    add_entries(program, program.slots[ir::SlotId(at)], handle->second, model, candidate);
  }
  for (const Asked& asked : executor.asked) {
    if (model.number_of(asked.reach) == 0) continue;
    candidate.answers[asked.outside].push_back(
        encoded(program.outsides[asked.outside].answer, asked.answer));
  }
  return candidate;
}

}  // namespace lockstep::proving

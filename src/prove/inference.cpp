#include "prove/inference.h"

#include <algorithm>

namespace lockstep::proving {
namespace {

constexpr size_t most_guesses = 1200;
constexpr size_t most_guesses_at_a_cut = 300;
constexpr size_t most_constants = 8;
constexpr size_t most_paired = 5;
constexpr uint32_t most_scanned = 2000;  // Terms of the turn, and a tenth as many before it.
constexpr int most_rounds = 200;

// A guess may mention only the cut's variables and what was there before the first turn. No guess
// does arithmetic on a handle, since each question numbers those as it likes.
class Guesser {
 public:
  Guesser(Terms& terms, const Cut& cut) : terms_(terms), cut_(cut), arrivals_(cut.arrivals) {
    for (const Cut::Changed& each : cut.changed) add_changed(each);
    for (const Term hint : cut.hints) add_conjuncts(hint, 0);
    const auto first = static_cast<uint32_t>(cut.first);
    const uint32_t end = std::min(static_cast<uint32_t>(cut.end), first + most_scanned);
    for (uint32_t at = first; at < end; ++at) add_tested(Term{at});
    for (uint32_t at = first - std::min(first, most_scanned / 10); at < first; ++at) {
      add_known(Term{at});
    }
    for (const Measure& measure : measures_) add_bounds(measure);
    for (const Measure& measure : measures_) add_relations(measure);
  }

  // For each guess: that it holds at the cut, and that some arrival breaks it.
  std::vector<std::pair<Term, Term>> guesses;

 private:
  struct Measure {
    Term now = Term::zero;
    std::optional<Term> entry;
  };

  void add(Term guess) {
    if (terms_.is_fixed(guess, cut_.first) || guesses.size() == most_guesses_at_a_cut) return;
    if (!seen_.insert(guess).second) return;
    Term broken = Term::no;
    for (Cut::Arrival& arrival : arrivals_) {
      const auto there = terms_.substitute(guess, arrival.values, cut_.first);
      if (!there || *there == Term::no) return;
      broken = terms_.either(broken, terms_.both(arrival.reach, terms_.negation(*there)));
    }
    guesses.emplace_back(terms_.implies(cut_.reach, guess), broken);
  }

  void add_either_way(Term guess) {
    add(guess);
    add(terms_.negation(guess));
  }

  void add_order(Term left, Term right) {
    add_either_way(terms_.at_most(left, right));
    add_either_way(terms_.at_most(right, left));
  }

  void add_changed(const Cut::Changed& changed) {
    const Term now = changed.variable;
    if (changed.entry) add(terms_.equal(now, *changed.entry));
    if (changed.kind == ir::Type::Kind::boolean) {
      add_either_way(now);
    } else if (changed.kind == ir::Type::Kind::integer) {
      measures_.push_back({now, changed.entry});
    } else {
      measures_.push_back({terms_.length(now)});
      if (changed.entry) measures_.back().entry = terms_.length(*changed.entry);
    }
  }

  void add_conjuncts(Term term, int depth) {
    const Node& node = terms_.node(term);
    if (node.op != Op::conjunction || depth == 16) return add(term);
    for (const Term operand : node.operands) add_conjuncts(operand, depth + 1);
  }

  bool is_limit_of_a_type(Term term) const {
    const auto known = terms_.constant_of(term);
    return known && (bits_for(*known) >= 63 || *known == longest);
  }

  bool is_measure(Term term) const {
    return std::ranges::find(measures_, term, &Measure::now) != measures_.end();
  }

  // A comparison that the turn makes, and those next to it.
  void add_tested(Term term) {
    const Node& node = terms_.node(term);
    if (node.op != Op::equal && node.op != Op::at_most && node.op != Op::add) return;
    const Term left = node.operands[0];
    const Term right = node.operands[1];
    if (is_limit_of_a_type(left) || is_limit_of_a_type(right)) return;
    for (const Term operand : node.operands) {
      const bool is_number = terms_.constant_of(operand) && terms_.node(operand).bits != 0;
      if (is_number && constants_.size() < most_constants) constants_.insert(operand);
    }
    if (node.op == Op::equal) add_either_way(term);
    if (node.op == Op::add || (node.op == Op::equal && !is_measure(left) && !is_measure(right))) return;
    add_order(left, right);
    if (is_measure(left)) add(terms_.at_most(left, terms_.add(right, terms_.number(1))));
    if (is_measure(right)) add(terms_.at_most(terms_.add(left, terms_.number(-1)), right));
  }

  // An earlier comparison of something that the turns go on to change.
  void add_known(Term term) {
    const Node& node = terms_.node(term);
    if (node.op != Op::equal && node.op != Op::at_most) return;
    Value operands = node.operands;
    for (Term& operand : operands) {
      if (is_limit_of_a_type(operand)) return;
      const auto measure = std::ranges::find(measures_, operand, &Measure::entry);
      if (measure != measures_.end() && !terms_.constant_of(operand)) operand = measure->now;
    }
    add_either_way(node.op == Op::equal ? terms_.equal(operands[0], operands[1])
                                        : terms_.at_most(operands[0], operands[1]));
  }

  void add_bounds(const Measure& measure) {
    add_order(measure.now, Term::zero);
    if (measure.entry) add_order(measure.now, *measure.entry);
    for (const Term constant : constants_) add_order(measure.now, constant);
  }

  // How many turns there have been, if the measure counts them.
  std::optional<Term> turns_by(const Measure& measure) {
    if (!measure.entry || arrivals_.empty()) return std::nullopt;
    const auto next = terms_.substitute(measure.now, arrivals_.back().values, cut_.first);
    if (next == terms_.add(measure.now, terms_.number(1))) {
      return terms_.subtract(measure.now, *measure.entry);
    }
    if (next != terms_.add(measure.now, terms_.number(-1))) return std::nullopt;
    return terms_.subtract(*measure.entry, measure.now);
  }

  void add_relations(const Measure& measure) {
    const std::optional<Term> turns = turns_by(measure);
    std::set<Term> steps = constants_;
    steps.insert({Term::zero, terms_.number(1)});
    for (const Measure& other : measures_) {
      if (other.now == measure.now) continue;
      if (measures_.size() <= most_paired) add_order(measure.now, other.now);
      if (!measure.entry || !other.entry) continue;
      const Term gain = terms_.subtract(other.now, *other.entry);
      if (measures_.size() <= most_paired) {
        add(terms_.equal(gain, terms_.subtract(*measure.entry, measure.now)));
        add(terms_.equal(gain, terms_.subtract(measure.now, *measure.entry)));
      }
      for (const Term step : turns ? steps : std::set<Term>()) {
        const Term most = terms_.arithmetic(Op::multiply, *turns, step);
        add(terms_.at_most(gain, most));
        add(terms_.at_most(most, gain));
        add(terms_.at_most(Term::zero, terms_.add(gain, most)));
      }
    }
  }

  Terms& terms_;
  const Cut& cut_;
  std::vector<Cut::Arrival> arrivals_;
  std::vector<Measure> measures_;
  std::set<Term> constants_;
  std::set<Term> seen_;
};

}  // namespace

Term inferred_invariants(Executor& executor, Solver& solver) {
  const Term facts = executor.facts();
  std::vector<std::pair<Term, Term>> guesses;
  for (const Cut& cut : executor.cuts) {
    if (guesses.size() >= most_guesses) break;
    const Guesser guesser(executor, cut);
    guesses.insert(guesses.end(), guesser.guesses.begin(), guesser.guesses.end());
  }
  for (int round = 0; round < most_rounds; ++round) {
    Term all_hold = Term::yes;
    Term one_breaks = Term::no;
    Value breaks;
    for (const auto& [holds, broken] : guesses) {
      all_hold = executor.both(all_hold, holds);
      one_breaks = executor.either(one_breaks, broken);
      breaks.push_back(broken);
    }
    const Term goal = executor.both(one_breaks, executor.both(facts, all_hold));
    const Answer answer = solver.ask(executor, goal, breaks, Theory::linear);
    if (answer.is_impossible()) return all_hold;
    if (!answer.is_possible()) break;
    std::erase_if(guesses, [&](const auto& guess) { return answer.values.at(guess.second) != 0; });
  }
  return Term::yes;
}

}  // namespace lockstep::proving

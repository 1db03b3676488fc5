#include "prove/inference.h"

#include <algorithm>

namespace lockstep::proving {
namespace {

constexpr size_t most_guesses = 600;
constexpr size_t most_guesses_at_a_cut = 200;
constexpr size_t most_constants = 6;
constexpr size_t most_paired = 4;
constexpr size_t most_tests = 200;  // Of the turn, and a tenth as many before it.
constexpr int deepest_test = 6;
constexpr size_t most_terms_asked = 200'000;

// A guess may mention only the cut's variables and what was there before the first turn. No guess
// does arithmetic on a handle, since each question numbers those as it likes.
class Guesser {
 public:
  Guesser(Executor& terms, const Cut& cut) : terms_(terms), cut_(cut), arrivals_(cut.arrivals) {
    for (const Cut::Changed& each : cut.changed) add_changed(each);
    for (const Term hint : cut.hints) add_conjuncts(hint, 0);
    const size_t end = std::min(cut.end_test, cut.first_test + most_tests);
    for (size_t at = cut.first_test - std::min(cut.first_test, most_tests / 10); at < end; ++at) {
      add_comparisons(terms.tests[at], at < cut.first_test, 0);
    }
    for (const Measure& measure : measures_) add_step(measure);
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
    if (node.op != Op::conjunction || depth == 16) {
      add(term);
      return;
    }
    for (const Term operand : node.operands) add_conjuncts(operand, depth + 1);
  }

  bool is_limit_of_a_type(Term term) const {
    const auto known = terms_.constant_of(term);
    return known && (bits_for(*known) >= 63 || *known == longest);
  }

  bool is_measure(Term term) const {
    return std::ranges::find(measures_, term, &Measure::now) != measures_.end();
  }

  void add_constant(Term term) {
    const bool is_number = terms_.constant_of(term) && terms_.node(term).bits != 0;
    if (is_number && constants_.size() < most_constants) constants_.insert(term);
  }

  void add_comparisons(Term test, bool is_earlier, int depth) {
    const Node& node = terms_.node(test);
    if (node.op >= Op::negation && node.op <= Op::disjunction && depth < deepest_test) {
      for (const Term operand : node.operands) add_comparisons(operand, is_earlier, depth + 1);
    }
    if (node.op != Op::equal && node.op != Op::at_most) return;
    if (is_limit_of_a_type(node.operands[0]) || is_limit_of_a_type(node.operands[1])) return;
    is_earlier ? add_known(node) : add_tested(test, node.operands[0], node.operands[1]);
  }

  // A comparison that the turn makes, and those next to it.
  void add_tested(Term test, Term left, Term right) {
    add_constant(left);
    add_constant(right);
    add_either_way(test);
    if (!is_measure(left) && !is_measure(right)) return;
    add_order(left, right);
    add(terms_.at_most(left, terms_.add(right, terms_.number(1))));
    add(terms_.at_most(right, terms_.add(left, terms_.number(1))));
  }

  // An earlier comparison of something that the turns go on to change.
  void add_known(const Node& test) {
    Value operands = test.operands;
    for (Term& operand : operands) {
      const auto measure = std::ranges::find(measures_, operand, &Measure::entry);
      if (measure != measures_.end() && !terms_.constant_of(operand)) operand = measure->now;
    }
    add_either_way(test.op == Op::equal ? terms_.equal(operands[0], operands[1])
                                        : terms_.at_most(operands[0], operands[1]));
  }

  std::optional<Term> next_of(const Measure& measure) {
    if (arrivals_.empty()) return std::nullopt;
    return terms_.substitute(measure.now, arrivals_.back().values, cut_.first);
  }

  // The most that a turn adds, where that is plain to see.
  void add_step(const Measure& measure) {
    const Term after = next_of(measure).value_or(Term::zero);
    const Node& next = terms_.node(after);
    add_constant(after);
    if (next.op != Op::add || next.operands[0] != measure.now) return;
    const Node& step = terms_.node(next.operands[1]);
    if (step.bits > 48) return;
    const Integer most = step.op == Op::constant ? step.number : Integer{1} << (step.bits - 1);
    constants_.insert(terms_.number(most < 0 ? -most : most));
  }

  void add_bounds(const Measure& measure) {
    add_order(measure.now, Term::zero);
    if (measure.entry) add_order(measure.now, *measure.entry);
    for (const Term constant : constants_) {
      add(terms_.at_most(measure.now, constant));
      add(terms_.at_most(constant, measure.now));
    }
  }

  // How many turns there have been, if the measure counts them.
  std::optional<Term> turns_by(const Measure& measure) {
    if (!measure.entry) return std::nullopt;
    const auto next = next_of(measure);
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

Term inferred_invariants(Executor& executor, Solver& solver, const Term* facts, Term known) {
  std::vector<std::pair<Term, Term>> guesses;
  for (const Cut& cut : executor.cuts) {
    if (cut.facts != facts || guesses.size() >= most_guesses) continue;
    const Guesser guesser(executor, cut);
    guesses.insert(guesses.end(), guesser.guesses.begin(), guesser.guesses.end());
  }
  for (size_t asked = 0; asked < most_terms_asked;) {
    Term all_hold = Term::yes;
    Term one_breaks = Term::no;
    Value breaks;
    for (const auto& [holds, broken] : guesses) {
      all_hold = executor.both(all_hold, holds);
      one_breaks = executor.either(one_breaks, broken);
      breaks.push_back(broken);
    }
    const Term goal = executor.both(one_breaks, executor.both(known, all_hold));
    asked += executor.cone({goal}).size();
    const Answer answer = solver.ask(executor, goal, breaks, Theory::linear);
    if (answer.is_impossible()) return all_hold;
    if (!answer.is_possible()) break;
    std::erase_if(guesses, [&](const auto& guess) { return answer.values.at(guess.second) != 0; });
  }
  return Term::yes;
}

}  // namespace lockstep::proving

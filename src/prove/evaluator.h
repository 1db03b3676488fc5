// Expressions as terms.
//
// Soundness rests on one rule. For any real run, the variables and functions can be given values
// that make `reach` true at just those places that the run passes, with each local as it is there.
// So whatever is assumed must be true of real values, and is assumed only where they are real.
#pragma once

#include <deque>
#include <functional>

#include "prove/survey.h"

namespace lockstep::proving {

// All the runs that get to one place.
struct State {
  Term reach = Term::no;
  std::map<ir::LocalId, Value> locals;
  Value slots;  // The handle of each.
};

// Something that is true for all values of `types`. It is stated for those that the code mentions.
struct Universal {
  std::vector<ir::TypeId> types;
  std::function<void(const Value& arguments)> assume;
  Term* facts = nullptr;  // What its instances are added to.
  Term guard = Term::yes;
  // If there are any, only the keys of these count, and of those made from the same ones.
  Value collections;
  std::set<Value> stated;
};

// A list that a loop reads at its index, or the map whose keys or values that list is.
struct Walk {
  Shape shape;
  Term handle = Term::zero;
  Term index = Term::zero;
  Value key;
  Term list = Term::zero;  // What the index is an index of.
};

struct Mention {
  ir::TypeId domain = ir::TypeId::unit;
  Value value;
  Term collection = Term::zero;  // That it is a key of, if any.
};
class Mentions;

class Evaluator : public Terms {
 public:
  Evaluator(const Survey& survey, uint64_t budget)
      : Terms(budget), survey_(survey), program_(survey.program), layout_(survey.layout) {}

  // Completes all facts, by stating the universals.
  void saturate();

  // What holds besides `reach`, and is costly enough to be left out of the first question.
  Term facts = Term::yes;

 protected:
  Value evaluate(const ir::Expression& expression);
  Term scalar(const ir::Expression& expression) { return evaluate(expression).at(0); }
  Value fresh(ir::TypeId type);
  void assume(Term fact) { state_.reach = both(state_.reach, implies(guard_, fact)); }
  void add_fact(Term fact) { *facts_ = both(*facts_, fact); }

  // Whether there is an entry at `key`, and then its leaves.
  Value read(const Shape& shape, Term handle, const Value& key);
  Value read_raw(const Shape& shape, Term handle, const Value& key);
  // The same, as `Builtin::lookup` gives it.
  Value as_optional(const Shape& shape, const Value& entry) const;
  Value element(const ir::Type& list, Term handle, Term index);
  // Nothing removes the entry.
  Term put(const Shape& shape, Term map, const Value& key, const std::optional<Value>& value);
  Term length_of(Term handle);

  void for_all(ir::TypeId type, Value collections, std::function<void(const Value&)> assume);
  // Makes a value one of those for which universals are stated.
  void mention(ir::TypeId type, const Value& value, Term collection = Term::zero);
  ir::TypeId domain_of(ir::TypeId type) const;

  const Survey& survey_;
  const ir::Program& program_;
  const Layout& layout_;
  State state_;
  Term* facts_ = &facts;  // Each property has facts of its own.
  std::deque<Universal> universals_;
  std::vector<Walk> walks_;

 private:
  Value evaluate_if(Term condition, const ir::Expression& expression);
  Value make(const ir::Expression& expression);
  Term same(ir::TypeId type, const Value& left, const Value& right);
  void assume_extensional(const ir::Type& type, Term left, Term right);
  Term less(ir::TypeId type, const Value& left, const Value& right, bool or_equal);

  Value builtin(const ir::Expression& expression);
  Value text_builtin(const ir::Expression& expression, const Value& operands);
  Value opaque(ir::Builtin which, ir::TypeId subject, ir::TypeId result, const Value& operands);
  Term to_text(ir::TypeId type, const Value& value);
  Term concat(Term left, Term right, bool is_text);
  Term slice(Term whole, Term first, Term end);
  Term index_of(ir::TypeId list, Term handle, const Value& sought);
  Term column(Op op, ir::TypeId map, Term handle);
  Term sorted(ir::TypeId list, Term handle);

  void instantiate(Universal& universal, Mentions& mentions);
  void state_literals();

  Term guard_ = Term::yes;  // Within an expression: what this part may rely on.
  std::vector<Mention> mentioned_;
  size_t instances_ = 0;
  bool is_saturated_ = false;
  bool measures_text_ = false;
  bool orders_text_ = false;
};

// The `number` of an Op::builtin: leaf `leaf` of its result, for operands of type `subject`.
inline Integer builtin_number(ir::Builtin which, ir::TypeId subject, size_t leaf) {
  return (Integer{static_cast<uint32_t>(subject)} << 40) | (leaf << 8) | static_cast<int>(which);
}

}  // namespace lockstep::proving

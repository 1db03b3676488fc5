// Formulas over booleans and mathematical integers, each stored once.
//
// A text, a list, an array or a map is one integer, its handle. Equal values have equal handles,
// and every empty one is 0. What a handle holds is told by the observers `length`, `entry` and
// `total`. An observer of a handle that was built here is rewritten into observers of its parts, so
// the solver needs neither arrays nor quantifiers.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/setting.h"
#include "ir/type.h"

namespace lockstep::proving {

using ir::Integer;

// A term's operands come before it.
enum class Term : uint32_t { no, yes, zero };

// A value of the language, as the leaves that layout.h gives its type.
using Value = std::vector<Term>;

enum class Op : uint8_t {
  constant,
  literal,  // A text that is not empty. Each has a handle of its own.
  variable,
  placeholder,  // In the summand of a `total`: leaf `number` of an entry, or `~number` of its key.
  negation,
  conjunction,
  disjunction,
  choice,
  equal,
  at_most,
  add,
  subtract,
  multiply,
  quotient,     // Toward zero.
  remainder,    // With the sign of operand 0.
  shift_right,  // By `number` bits, toward minus infinity.
  bit_and,
  bit_or,
  bit_xor,
  // The solver takes the rest as uninterpreted functions, one for each `number`.
  length,    // (handle)
  entry,     // (handle, key...): leaf `number`, or 0 if there is no such entry.
  total,     // (handle, summand): the sum over the entries.
  append,    // (list, leaves...)
  replace,   // (list, index, leaves...)
  filled,    // (count, leaves...)
  concat,    // (list or text, the same)
  slice,     // (list or text, first, count)
  reverse,   // (list)
  put,       // (map, `number` leaves of a key, whether it is present, leaves...)
  sort,      // (list). For these five, `number` is a type.
  keys,      // (map)
  values,    // (map)
  rank,      // (handle): its place in the order of its type.
  position,  // (map, key...): its index in `keys`.
  builtin,   // Another built-in function.
  call,      // A leaf of a function's result.
};

inline constexpr uint16_t handle_bits = 65;
inline constexpr uint16_t length_bits = 50;

struct Node {
  Op op = Op::constant;
  // 0 for a boolean. Otherwise two's complement of this width holds its value in every real run.
  uint16_t bits = 0;
  Integer number = 0;
  Value operands;
  bool operator==(const Node&) const = default;
};

// The formulas for one function have outgrown their limit.
struct TooLarge {};

// False if the work was cut short by that.
template <class Work>
bool within_budget(const Work& work) {
  try {
    work();
    return true;
  } catch (const TooLarge&) {
    return false;
  }
}

uint16_t bits_for(Integer number);

class Terms {
 public:
  using Bindings = std::map<Term, Term>;

  explicit Terms(uint64_t budget);

  const Node& node(Term term) const { return *nodes_[static_cast<size_t>(term)]; }
  std::optional<Integer> constant_of(Term term) const;
  const std::map<std::string, Term>& literals() const { return literals_; }
  const std::string& text_of(Term literal) const { return *texts_[node(literal).number]; }

  // The terms that are made from now on are this one or later.
  Term next() const { return static_cast<Term>(nodes_.size()); }
  // Whether all of a term's variables are earlier than `mark`.
  bool is_fixed(Term term, Term mark) const { return newest_[static_cast<size_t>(term)] < mark; }

  // The roots and all that they are made of, in order, without the summands of totals.
  Value cone(const Value& roots) const;

  // Throws TooLarge once the budget is spent. Each new term costs one unit.
  void spend(uint64_t units);
  void set_budget(uint64_t units) { budget_ = units; }

  Term number(Integer value);
  Term literal(const std::string& text);
  Term variable(uint16_t bits);
  static Term blank(uint16_t bits) { return bits == 0 ? Term::no : Term::zero; }

  Term negation(Term term);
  Term both(Term left, Term right);
  Term either(Term left, Term right);
  Term implies(Term left, Term right) { return either(negation(left), right); }
  Term choice(Term condition, Term then, Term otherwise);
  Value choice(Term condition, const Value& then, const Value& otherwise);
  Term equal(Term left, Term right);
  Term equal(std::span<const Term> left, std::span<const Term> right);
  Term at_most(Term left, Term right);
  Term below(Term left, Term right) { return negation(at_most(right, left)); }
  Term within(Term term, Integer least, Integer most);
  Term is_index(Term term, Term count) {
    return both(at_most(Term::zero, term), below(term, count));
  }
  Term arithmetic(Op op, Term left, Term right);  // From `add` to `bit_xor`, but for shifts.
  Term add(Term left, Term right) { return arithmetic(Op::add, left, right); }
  Term subtract(Term left, Term right) { return arithmetic(Op::subtract, left, right); }
  Term shift_right(Term term, Integer count);

  // As it is, with nothing rewritten.
  Term raw(Node made);
  Term handle(Op op, Value operands, Integer number = 0);

  Term length(Term handle);
  Term entry(Term handle, const Value& key, size_t leaf, uint16_t bits);
  // A map's entries begin with this leaf.
  Term has(Term map, const Value& key) { return entry(map, key, 0, 0); }
  Term total(Term handle, Term summand);
  // What the entry at `key`, if there is one, adds to a total.
  Term summand_at(Term summand, Term handle, const Value& key);

  // Replaces each term that is bound. Nothing if a variable from `mark` on is not, or if the term
  // is deep. It adds to the bindings what it has worked out.
  std::optional<Term> substitute(Term term, Bindings& bindings, Term mark, int depth = 0);

 private:
  struct Hash {
    size_t operator()(const Node& node) const;
  };

  Term rebuilt(Node made);
  Term observe(Node observer);
  std::optional<Term> length_of_parts(const Node& built);
  std::optional<Term> entry_of_parts(const Node& built, const Node& observer);
  std::optional<Term> total_of_parts(const Node& built, Term summand);

  std::unordered_map<Node, Term, Hash> known_;  // An observer may stand for what it became.
  std::vector<const Node*> nodes_;
  Value newest_;  // For each term, its latest variable.
  std::map<std::string, Term> literals_;
  std::vector<const std::string*> texts_;
  uint64_t budget_;
  int observing_ = 0;
};

inline Value operator+(Value left, const Value& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

inline Value part_of(const Value& value, size_t first, size_t count = SIZE_MAX) {
  const auto begin = value.begin() + first;
  return {begin, count == SIZE_MAX ? value.end() : begin + count};
}

// Later than every variable. Placeholders count as this.
inline constexpr Term last_term = static_cast<Term>(UINT32_MAX);

}  // namespace lockstep::proving

#include "prove/question.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace lockstep::proving {
namespace {

constexpr size_t most_vector_terms = 4000;
constexpr size_t most_conjuncts = 64;
constexpr uint16_t widest_vector = 400;

// Whether `node` keeps the low bits of operand 0, which is a remainder.
bool is_mask(const Terms& terms, const Node& node) {
  const auto mask = terms.constant_of(node.operands[1]);
  return mask && *mask >= 0 && bits_for(*mask) < 127 && (*mask & (*mask + 1)) == 0;
}

class Writer {
 public:
  Writer(const Terms& terms, const Value& cone, Theory theory)
      : terms_(terms), vectors_(theory == Theory::bit_vectors), linear_(theory == Theory::linear) {
    for (const Term term : cone) {
      const Node& node = terms.node(term);
      if (node.op < Op::length) continue;
      for (const Term operand : node.operands) widest_ = std::max(widest_, bits(operand));
    }
    for (const Term term : cone) define(term);
  }

  std::string finish(Term goal, const Value& watched) {
    for (size_t at = 0; at < watched.size(); ++at) {
      declarations_ += fmt::format("(declare-const w{} {})\n", at, sort(bits(watched[at])));
      lemmas_ += fmt::format(" (= w{} {})", at, name(watched[at]));
    }
    return fmt::format("{}(assert\n{}(and {}{}){})\n", declarations_, bindings_, name(goal),
                       lemmas_, std::string(open_, ')'));
  }

 private:
  uint16_t bits(Term term) const { return terms_.node(term).bits; }
  const std::string& name(Term term) const { return names_.at(term); }

  std::string sort(uint16_t width) const {
    return width == 0 ? "Bool" : vectors_ ? fmt::format("(_ BitVec {})", width) : "Int";
  }

  std::string numeral(Integer number, uint16_t width) const {
    if (width == 0) return number != 0 ? "true" : "false";
    std::string digits = vectors_ ? "#b" : fmt::to_string(number);
    if (!vectors_) return number < 0 ? "(- " + digits.substr(1) + ")" : digits;
    for (int bit = width - 1; bit >= 0; --bit) digits += "01"[(number >> std::min(bit, 127)) & 1];
    return digits;
  }

  std::string widened(Term term, uint16_t width) const {
    if (!vectors_ || bits(term) == 0 || bits(term) == width) return name(term);
    CHECK(bits(term) < width);
    return fmt::format("((_ sign_extend {}) {})", width - bits(term), name(term));
  }

  std::string applied(std::string_view function, std::span<const Term> operands,
                      uint16_t width) const {
    if (operands.empty()) return std::string(function);
    std::string text = "(";
    text += function;
    for (const Term operand : operands) (text += ' ') += widened(operand, width);
    return text += ')';
  }

  std::string uninterpreted(const Node& node) {
    std::span<const Term> operands = node.operands;
    Integer which = node.op == Op::variable ? functions_.size() : node.number;
    if (node.op == Op::total) {
      which = static_cast<uint32_t>(operands[1]);
      operands = operands.first(1);
    }
    std::string sorts;
    for (const Term operand : operands) sorts += " " + sort(bits(operand) == 0 ? 0 : widest_);
    const auto [found, added] =
        functions_.try_emplace({node.op, which, node.bits, sorts}, functions_.size());
    const std::string function = "f" + std::to_string(found->second);
    if (added) {
      declarations_ += fmt::format("(declare-fun {} ({}) {})\n", function, sorts, sort(node.bits));
    }
    return applied(function, operands, widest_);
  }

  std::string integer_division(const Node& node) {
    const std::string& left = name(node.operands[0]);
    const std::string& right = name(node.operands[1]);
    const bool is_quotient = node.op == Op::quotient;
    std::string text = fmt::format("(ite (>= {0} 0) ({2} {0} {1}) (- ({2} (- {0}) {1})))", left,
                                   right, is_quotient ? "div" : "mod");
    if (terms_.constant_of(node.operands[1])) return text;
    if (linear_) text = uninterpreted(node);
    // What the solver is slow to find out for itself.
    lemmas_ += fmt::format(" (or (= {1} 0) (and (<= (abs {2}) (abs {0}))", left, right, text);
    lemmas_ +=
        is_quotient
            ? fmt::format(
                  " (ite (= (>= {0} 0) (> {1} 0)) (>= {2} 0) (<= {2} 0))"
                  " (= (= {2} 0) (< (abs {0}) (abs {1})))"
                  " (or (= (abs {1}) 1) (<= (* 2 (abs {2})) (abs {0})))))",
                  left, right, text)
            : fmt::format(" (< (abs {2}) (abs {1})) (ite (>= {0} 0) (>= {2} 0) (<= {2} 0))))", left,
                          right, text);
    return text;
  }

  std::string integer_bits(const Node& node) {
    const std::string& left = name(node.operands[0]);
    const std::string& right = name(node.operands[1]);
    std::string common;
    if (is_mask(terms_, node)) {
      common = fmt::format("(mod {} {})", left, *terms_.constant_of(node.operands[1]) + 1);
    } else {
      common = uninterpreted({Op::bit_and, 1, 0, node.operands});
      lemmas_ += fmt::format(
          " (or (< {0} 0) (<= 0 {2} {0})) (or (< {1} 0) (<= 0 {2} {1}))"
          " (or (>= {0} 0) (>= {1} 0) (and (< (+ {0} {1}) {2}) (<= {2} {0}) (<= {2} {1})))",
          left, right, common);
    }
    if (node.op == Op::bit_and) return common;
    return fmt::format("(- (+ {} {}) (* {} {}))", left, right, node.op == Op::bit_or ? 1 : 2,
                       common);
  }

  std::string expression(const Node& node) {
    const Value& operands = node.operands;
    const auto in_theory = [&](const char* for_integers, const char* for_vectors) {
      uint16_t width = node.bits;
      for (const Term operand : operands) width = std::max(width, bits(operand));
      return applied(vectors_ ? for_vectors : for_integers, operands, width);
    };
    switch (node.op) {
      case Op::negation: return applied("not", operands, 0);
      case Op::conjunction: return applied("and", operands, 0);
      case Op::disjunction: return applied("or", operands, 0);
      case Op::choice: return in_theory("ite", "ite");
      case Op::equal: return in_theory("=", "=");
      case Op::at_most: return in_theory("<=", "bvsle");
      case Op::add: return in_theory("+", "bvadd");
      case Op::subtract: return in_theory("-", "bvsub");
      case Op::multiply:
        return linear_ && !terms_.constant_of(operands[1]) ? uninterpreted(node)
                                                           : in_theory("*", "bvmul");
      case Op::quotient: return vectors_ ? in_theory("", "bvsdiv") : integer_division(node);
      case Op::remainder: return vectors_ ? in_theory("", "bvsrem") : integer_division(node);
      case Op::bit_and: return vectors_ ? in_theory("", "bvand") : integer_bits(node);
      case Op::bit_or: return vectors_ ? in_theory("", "bvor") : integer_bits(node);
      case Op::bit_xor: return vectors_ ? in_theory("", "bvxor") : integer_bits(node);
      case Op::shift_right:
        return fmt::format("({} {} {})", vectors_ ? "bvashr" : "div",
                           widened(operands[0], node.bits),
                           numeral(vectors_ ? node.number : Integer{1} << node.number, node.bits));
      default: return uninterpreted(node);
    }
  }

  // z3 flattens each conjunction, which for the prefixes of a long path takes quadratic memory.
  std::string shortened(Term conjunction, const std::string& text) {
    size_t count = 1;
    for (const Term operand : terms_.node(conjunction).operands) count += conjuncts_[operand];
    if (count < most_conjuncts) return conjuncts_[conjunction] = count, text;
    std::string constant = uninterpreted({Op::variable});
    lemmas_ += fmt::format(" (= {} {})", constant, text);
    return constant;
  }

  // By `let`, since z3 takes quadratic time over a chain of `define-fun`s.
  void define(Term term) {
    const Node& node = terms_.node(term);
    if (node.op <= Op::literal) {
      names_[term] = numeral(node.op == Op::literal ? ++literals_ : node.number, node.bits);
    } else if (node.operands.empty()) {
      names_[term] = uninterpreted(node);
    } else {
      std::string text = expression(node);
      if (node.op == Op::conjunction) text = shortened(term, text);
      const std::string& own = names_[term] = "t" + std::to_string(open_++);
      bindings_.append("(let ((").append(own).append(" ").append(text).append("))\n");
    }
  }

  const Terms& terms_;
  bool vectors_;
  bool linear_;
  uint16_t widest_ = 1;  // Of the operands of uninterpreted functions.
  std::unordered_map<Term, std::string> names_;
  std::map<std::tuple<Op, Integer, uint16_t, std::string>, size_t> functions_;
  std::unordered_map<Term, size_t> conjuncts_;
  Integer literals_ = 0;
  size_t open_ = 0;
  std::string declarations_;
  std::string bindings_;
  std::string lemmas_;
};

// A number that needs more than 128 bits is of no type, so it may wrap.
std::optional<Integer> parse_number(std::string_view word) {
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  const unsigned base = word.starts_with("#x") ? 16 : word.starts_with("#b") ? 2 : 10;
  if (base != 10) word.remove_prefix(2);
  if (word.empty()) return std::nullopt;
  const std::string_view digits = std::string_view("0123456789abcdef").substr(0, base);
  const bool is_negative = base != 10 && digits.find(word[0]) >= base / 2;
  __uint128_t number = is_negative ? -1 : 0;
  for (const char digit : word) {
    if (digits.find(digit) == std::string_view::npos) return std::nullopt;
    number = number * base + digits.find(digit);
  }
  return static_cast<Integer>(number);
}

}  // namespace

Traits traits_of(const Terms& terms, const Value& cone) {
  Traits traits{.suits_bit_vectors = cone.size() <= most_vector_terms};
  for (const Term term : cone) {
    const Node& node = terms.node(term);
    if (node.bits > widest_vector) traits.suits_bit_vectors = false;
    if (node.op >= Op::multiply && node.op <= Op::remainder) {
      traits.nonlinear |= !terms.constant_of(node.operands[1]);
    } else if (node.op >= Op::bit_and && node.op <= Op::bit_xor) {
      traits.has_bit_operations |= !is_mask(terms, node);
    }
  }
  return traits;
}

std::string question_text(const Terms& terms, const Value& cone, Term goal, const Value& watched,
                          Theory theory) {
  return Writer(terms, cone, theory).finish(goal, watched);
}

std::optional<std::vector<Integer>> parse_values(std::string_view reply, size_t count) {
  const auto word = [&] {
    constexpr std::string_view gaps = "() \n";
    reply.remove_prefix(std::min(reply.find_first_not_of(gaps), reply.size()));
    const std::string_view found = reply.substr(0, reply.find_first_of(gaps));
    reply.remove_prefix(found.size());
    return found;
  };
  std::vector<Integer> values;
  while (values.size() < count) {
    if (word() != "w" + std::to_string(values.size())) return std::nullopt;
    const std::string_view first = word();
    const auto number = parse_number(first == "-" ? word() : first);
    if (!number) return std::nullopt;
    values.push_back(first == "-" ? static_cast<Integer>(-static_cast<__uint128_t>(*number))
                                  : *number);
  }
  return word().empty() ? std::optional(values) : std::nullopt;
}

}  // namespace lockstep::proving

// Arithmetic, comparison and `in`.
#include "sema/body.h"

namespace lockstep::sema {
namespace {

using ir::Operator;

Span spanning(Span first, Span last) { return {first.file, first.begin, last.end}; }

// Nothing if it does not fit in 128 bits. The divisor is not 0, and a shift is from 0 to 63.
std::optional<Integer> evaluate(Operator which, Integer a, Integer b) {
  Integer result = 0;
  bool overflows = false;
  switch (which) {
    case Operator::add: overflows = __builtin_add_overflow(a, b, &result); break;
    case Operator::subtract: overflows = __builtin_sub_overflow(a, b, &result); break;
    case Operator::multiply: overflows = __builtin_mul_overflow(a, b, &result); break;
    case Operator::divide: return b == -1 ? evaluate(Operator::subtract, 0, a) : a / b;
    case Operator::remainder: return b == -1 ? 0 : a % b;
    case Operator::shift_left: return evaluate(Operator::multiply, a, Integer{1} << b);
    case Operator::shift_right: return a >> b;
  }
  return overflows ? std::nullopt : std::optional(result);
}

// Each of these operators is extreme at a corner, once a divisor keeps to one sign.
std::optional<Interval> interval_of(Operator which, Interval a, Interval b) {
  if (which == Operator::remainder) {
    if (b.least <= 0) return std::nullopt;
    return Interval{a.least < 0 ? 1 - b.most : 0, b.most - 1};
  }
  if (which == Operator::divide && b.contains({0, 0})) return std::nullopt;
  if (which >= Operator::shift_left && !Interval{0, 63}.contains(b)) return std::nullopt;
  std::optional<Interval> result;
  for (const Integer x : {a.least, a.most}) {
    for (const Integer y : {b.least, b.most}) {
      const std::optional<Integer> corner = evaluate(which, x, y);
      if (!corner) return std::nullopt;
      if (!result) result = {*corner, *corner};
      result = {std::min(result->least, *corner), std::max(result->most, *corner)};
    }
  }
  return result;
}

// One operation on two integers.
class Calculation {
 public:
  Calculation(Body& body, Value a, Value b, Span span)
      : body_(body),
        types_(body.types),
        a_(std::move(a)),
        b_(std::move(b)),
        span_(span),
        type_(base()) {}

  Value run(std::string_view symbol) {
    static const Names<Operator> operators = {
        {"+", Operator::add},         {"-", Operator::subtract},    {"*", Operator::multiply},
        {"/", Operator::divide},      {"idiv", Operator::divide},   {"%", Operator::remainder},
        {"<<", Operator::shift_left}, {">>", Operator::shift_right}};
    if (!operators.contains(symbol)) return bits(symbol);
    const Operator which = operators.at(symbol);
    if (which >= Operator::shift_left) type_ = types_.arithmetic(a_->type, a_->type);
    const bool is_exact = type_ == TypeId::integer || type_ == wide_exact;
    if (body_.context.wide) type_ = is_exact ? wide_exact : wide_sized;
    if (which < Operator::divide) return compute(which);
    a_ = body_.shared(a_);
    b_ = body_.shared(b_);
    if (which >= Operator::shift_left) {
      const bool holds = require(body_.lies_in(b_, {0, 63}), Failure::range,
                                 "shifts by less than 0 or more than 63", "shift by 0 to 63");
      return holds ? compute(which) : nothing();
    }
    const Value is_nonzero =
        body_.bounds(b_).contains({0, 0}) ? negation(equal(b_, integer(0))) : boolean(true);
    if (!require(is_nonzero, Failure::division, "is a division by zero",
                 "divide by another number")) {
      return nothing();
    }
    if (symbol == "/" && is_exact &&
        !require(equal(compute(Operator::remainder), integer(0)), Failure::division,
                 "is not a whole number", "use `idiv(a, b)` to drop the remainder")) {
      return nothing();
    }
    return compute(which);
  }

 private:
  TypeId base() const {
    const auto adapted = [&](const Value& value, const Value& other) {
      const TypeId wanted = types_.arithmetic(other->type, other->type);
      if (!is_literal(value)) return value->type;
      return types_.range_of(wanted).contains(body_.bounds(value)) ? wanted
                                                                   : types_.built_in().at("i64");
    };
    return types_.arithmetic(adapted(a_, b_), adapted(b_, a_));
  }

  bool require(const Value& holds, Failure kind, std::string_view words, const char* fix) {
    if (is_true(holds)) return true;
    const std::string cause = fmt::format("{} {}", body_.quote(span_), words);
    if (is_false(holds) && !body_.expects_failure) {
      body_.error("constant_arithmetic", span_, cause, fix);
      return false;
    }
    body_.check(holds, kind, span_, kind == Failure::range ? "range" : "division", cause);
    return !is_false(holds);
  }

  Value compute(Operator which) {
    const auto words = [&] {
      return fmt::format(
          "{} does not fit in {}", body_.quote(span_),
          types_[type_].bits == 128 ? "128 bits" : fmt::format("`{}`", types_.name(type_)));
    };
    if (is_constant(a_) && is_constant(b_)) {
      const std::optional<Integer> result = evaluate(which, a_->number, b_->number);
      if (result && types_.range_of(type_).contains({*result, *result})) {
        const bool stays_literal =
            is_literal(a_) && is_literal(b_) && *result == static_cast<int64_t>(*result);
        return integer(*result, stays_literal ? TypeId::integer : type_);
      }
      if (!body_.expects_failure) {
        body_.error("constant_arithmetic", span_, words(), "use smaller numbers, or a wider type");
        return nothing();
      }
    }
    const Value result = body_.local(type_);
    body_.emit(Act::compute, which, {a_, b_}, result).check =
        body_.add_check(Failure::overflow, span_, "overflow", words());
    const std::optional<Interval> known = interval_of(which, body_.bounds(a_), body_.bounds(b_));
    return known ? within(result, *known) : result;
  }

  Value bits(std::string_view symbol) {
    const Value a = body_.coerce(a_, type_, span_);
    const Value b = body_.coerce(b_, type_, span_);
    const Form form = symbol == "&" ? Form::bit_and : symbol == "|" ? Form::bit_or : Form::bit_xor;
    if (is_constant(a) && is_constant(b)) {
      const Integer x = a->number;
      const Integer y = b->number;
      return integer(symbol == "&" ? x & y : symbol == "|" ? x | y : x ^ y, type_);
    }
    const Value result = term(form, type_, {a, b});
    const bool masks = form == Form::bit_and && body_.bounds(b).least >= 0;
    return masks ? within(result, {0, body_.bounds(b).most}) : result;
  }

  Body& body_;
  TypeTable& types_;
  Value a_;
  Value b_;
  Span span_;
  TypeId type_;
};

// Two values as one type, or nothing after an error.
std::optional<Values> alike(Body& body, const Value& a, const Value& b, Span left, Span right) {
  TypeTable& types = body.types;
  if (body.is(a, Shape::integer) && body.is(b, Shape::integer)) return Values{a, b};
  TypeId type = body.common_type({a, b});
  const TypeId first = types.present(a->type);
  const TypeId second = types.present(b->type);
  if (types[types.present(type)].bare && !types[first].bare && !types[second].bare) {
    const bool names_state =
        (first == TypeId::text && body.analyser.state_types.contains(second)) ||
        (second == TypeId::text && body.analyser.state_types.contains(first));
    if (!names_state) {
      body.error("incomparable", spanning(left, right),
                 fmt::format("`{}` cannot be compared with `{}`", types.name(a->type),
                             types.name(b->type)),
                 "convert one side, as with `to_string`, `to_int` or `as`");
      return std::nullopt;
    }
    type = types.is(type, Shape::optional) ? types.optional(TypeId::text) : TypeId::text;
  }
  return Values{body.coerce(a, type, left), body.coerce(b, type, right)};
}

Value equality(Body& body, const Value& a, const Value& b, Span left, Span right) {
  if (a->type == TypeId::unit || b->type == TypeId::unit) {
    const Value& other = a->type == TypeId::unit ? b : a;
    return body.is(other, Shape::optional) ? negation(is_present(other))
                                           : boolean(a->type == b->type);
  }
  // No conversion is needed, so none can fail.
  if (body.is(a, Shape::integer) && body.is(b, Shape::optional)) {
    return equality(body, b, a, right, left);
  }
  if (body.is(b, Shape::integer) && body.is(a, Shape::optional) &&
      body.types.is(body.types.present(a->type), Shape::integer)) {
    const Value optional = body.shared(a);
    return both(is_present(optional), equal(body.unwrap(optional), b));
  }
  const std::optional<Values> pair = alike(body, a, b, left, right);
  if (!pair) return term(Form::zero, TypeId::boolean);
  body.check_state_name(a, (*pair)[1], right);
  body.check_state_name(b, (*pair)[0], left);
  return equal((*pair)[0], (*pair)[1]);
}

// The `Point` of `Point::Visible`, or `never` if there is no such type.
TypeId qualifier_of(Body& body, const Node& name) {
  return name.is(Kind::path) ? body.analyser.find_type(name[0]).value_or(never) : never;
}

// A record's name may qualify a domain or a case of one of its fields.
bool is_field_type(Body& body, const Node& name, TypeId type) {
  const TypeId owner = qualifier_of(body, name);
  return body.types.is(owner, Shape::record) &&
         std::ranges::count(body.types[owner].fields, type, &ir::Field::type) != 0;
}

Value in_domain(Body& body, Definition& domain, const Value& subject, Span span) {
  const Node& node = *domain.node;
  const TypeId type = qualifier_of(body, node[0]);
  const bool is_as_given = type == never || is_field_type(body, node[0], subject->type);
  const Value self = body.shared(is_as_given ? subject : body.coerce(subject, type, span));
  domain.is_used |= !is_never(subject);
  if (domain.in_progress) {
    body.error("circular_definition", node[0].span,
               fmt::format("the domain `{}` depends on itself", node[0].text),
               "state its condition directly");
    return nothing();
  }
  const Setting busy(domain.in_progress, true);
  Context inner = body.pure_context("a domain");
  inner.cell = nullptr;
  inner.may_read_store = false;
  return body.isolated(inner, [&] {
    body.bind({"self", self});
    Value holds = boolean(true);
    for (const Node& each : node.from(1)) {
      holds = body.shared(holds);
      holds = body.conditional(holds, [&] { return body.condition(each); }, boolean(false));
    }
    return holds;
  });
}

Value in_range(Body& body, const Node& node) {
  const std::array parts = {&node[0], &node[1][0], &node[1][1]};
  const Values values = body.in_order(3, [&](size_t at) {
    return body.expect(body.lower(*parts[at]), Shape::integer, parts[at]->span);
  });
  if (std::ranges::any_of(values, is_never)) return nothing();
  const Value number = body.shared(values[0]);
  return both(less_equal(values[1], number),
              (node[1].number == 1 ? less : less_equal)(number, values[2]));
}

// Null if `name` is neither a domain nor a case.
Value in_named(Body& body, const Value& subject, const Node& name, Span span) {
  TypeTable& types = body.types;
  const TypeId type = types.present(subject->type);
  Definition* domain = find_in(body.analyser.domains, name.text);
  if (domain == nullptr && name.is(Kind::name)) {
    domain = find_in(body.analyser.domains, fmt::format("{}::{}", types[type].name, name.text));
  }
  if (domain != nullptr) return in_domain(body, *domain, subject, span);
  if (name.is(Kind::path) && body.analyser.guessed_types.contains(type)) {
    if (const auto fact = types.field_index(type, name[1].text)) return body.field(subject, *fact);
  }
  const bool is_of_field =
      is_field_type(body, name, subject->type) && types.case_index(type, name[1].text);
  const auto found = body.find_case(is_of_field ? name[1] : name, type);
  if (!found) {
    return name.is(Kind::path) ? is_never(subject) ? nothing() : body.unknown_case(name, type)
                               : nullptr;
  }
  if (found->first == never) return nothing();
  if (!body.is(subject, Shape::optional)) {
    return is_case(body.coerce(subject, found->first, span), found->second);
  }
  const Value optional = body.shared(body.coerce(subject, types.optional(found->first), span));
  return both(is_present(optional), is_case(body.unwrap(optional), found->second));
}

}  // namespace

Value Body::unary(const Node& node, const Want& want) {
  if (node.text == "!") return negation(condition(node[0]));
  Value operand = expect(lower(node[0], {want.type}), Shape::integer, node[0].span);
  if (is_never(operand)) return operand;
  if (node[0].is(Kind::integer) && -operand->number == INT64_MIN) return integer(INT64_MIN);
  const bool is_signed = types[operand->type].is_signed;
  return arithmetic("-", integer(0),
                    is_signed || context.wide
                        ? operand
                        : coerce(operand, types.built_in().at("i64"), node[0].span),
                    node.span);
}

Value Body::arithmetic(std::string_view symbol, const Value& a, const Value& b, Span span) {
  return is_never(a) || is_never(b) ? nothing() : Calculation(*this, a, b, span).run(symbol);
}

Value Body::plus(const Value& number, int amount, Span span) {
  const Setting narrow(context.wide, false);
  return arithmetic("+", coerce(number, TypeId::integer, span), integer(amount), span);
}

Value Body::operate(std::string_view symbol, const Value& a, const Value& b, Span left,
                    Span right) {
  const Value first = need(a, left);
  const Value second = need(b, right);
  if (is_never(first) || is_never(second)) return nothing();
  if (symbol == "+" && (first->type == TypeId::text || second->type == TypeId::text)) {
    return concatenation({coerce(first, TypeId::text, left), coerce(second, TypeId::text, right)});
  }
  if (symbol == "+" && is(first, Shape::list) && is(second, Shape::list)) {
    const TypeId type = types.join(first->type, second->type);
    if (types.is(types[type].element, Shape::integer)) {
      return mismatch(first, "an integer", left, "join lists of numbers with `concat(a, b)`");
    }
    return builtin(Builtin::concat, type, {coerce(first, type, left), coerce(second, type, right)});
  }
  Value number = expect(first, Shape::integer, left);
  if (is_never(number)) return number;
  return arithmetic(symbol, number, expect(second, Shape::integer, right), spanning(left, right));
}

Values Body::sides(const Node& node) {
  Value first;
  return in_order(2, [&](size_t at) {
    return at == 0 ? first = lower(node[0]) : lower(node[2], {first->type});
  });
}

Value Body::binary(const Node& node, const Want& want) {
  const std::string_view symbol = node.text;
  if (symbol == "&&" || symbol == "||" || symbol == "implies") return logical(node);
  if (symbol == "??") return coalesce(node, want);
  if (symbol == "<" || symbol == ">" || symbol.ends_with('=')) {
    const Values pair = sides(node);
    return compare(symbol, pair[0], pair[1], node[0].span, node[2].span);
  }
  Value result = lower(node[0]);
  for (size_t at = 2; at < node.size(); at += 2) {
    const Span left = spanning(node[0].span, node[at - 2].span);
    if (result->depth > 32) result = spill(result);
    const Values pair =
        in_order(2, [&](size_t side) { return side == 0 ? need(result, left) : lower(node[at]); });
    analyser.spend(is_constant(pair[0]) ? pair[0]->size : 0);
    result = operate(node[at - 1].text, pair[0], pair[1], left, node[at].span);
  }
  return result;
}

Value Body::compare(std::string_view symbol, const Value& a, const Value& b, Span left,
                    Span right) {
  Value unknown = term(Form::zero, TypeId::boolean);
  if (is_never(a) || is_never(b)) return unknown;
  if (symbol == "==") return equality(*this, a, b, left, right);
  if (symbol == "!=") return negation(equality(*this, a, b, left, right));
  Values pair = {need(a, left), need(b, right)};
  if (is_never(pair[0]) || is_never(pair[1])) return unknown;
  if (pair[0]->type == TypeId::unit || pair[1]->type == TypeId::unit) {
    mismatch(unit(), "something to order", pair[0]->type == TypeId::unit ? left : right);
    return unknown;
  }
  for (const size_t at : {0, 1}) {
    if (types[pair[at]->type].bare && !types[pair[1 - at]->type].bare) {
      pair[at] = coerce(pair[at], pair[1 - at]->type, at == 0 ? left : right);
    }
  }
  const std::optional<Values> same = alike(*this, pair[0], pair[1], left, right);
  if (!same) return unknown;
  if (is((*same)[0], Shape::text) && (*same)[0]->type != TypeId::text) {
    error("incomparable", spanning(left, right),
          fmt::format("`{}` is opaque, so it has no order", types.name((*same)[0]->type)),
          "compare with `==`");
  }
  const bool flips = symbol[0] == '>';
  return (symbol.size() == 1 ? less : less_equal)((*same)[flips ? 1 : 0], (*same)[flips ? 0 : 1]);
}

Value Body::membership(const Node& node) {
  const Node& set = node[1];
  if (set.is(Kind::range)) return in_range(*this, node);
  const Value subject = lower(node[0]);
  if (Slot* slot = find_slot(set); slot != nullptr && slot->layout == Slot::Layout::map) {
    const std::array<Node, 2> arguments = {set, node[0]};
    Call has{.node = node, .name = "has", .arguments = arguments, .receiver = subject};
    return call_slot(*slot, has);
  }
  const bool is_value = find_variable(set.text) != nullptr || analyser.constants.contains(set.text);
  if (set.is(Kind::path) || (set.is(Kind::name) && !is_value)) {
    if (Value found = in_named(*this, subject, set, node[0].span)) return found;
  }
  const Values pair = in_order(
      2, [&](size_t at) { return at == 0 ? subject : lower(set, {types.list(subject->type)}); });
  return contains(pair[1], pair[0], set.span, node[0].span);
}

Value Body::contains(const Value& whole, const Value& part, Span whole_span, Span part_span) {
  const Value all = as_map(need(whole, whole_span));
  if (is_never(all) || is_never(part)) return term(Form::zero, TypeId::boolean);
  if (all->type == TypeId::text) {
    return builtin(Builtin::contains, TypeId::boolean,
                   {all, coerce(part, TypeId::text, part_span)});
  }
  if (is(all, Shape::map)) {
    const TypeId key = types[all->type].key;
    return key == never
               ? boolean(false)
               : builtin(Builtin::has, TypeId::boolean, {all, as_key(part, key, part_span)});
  }
  Value list = expect(all, Shape::list, whole_span);
  if (is_never(list)) return list;
  if (list->form == Form::make) {
    const Value item = shared(part);
    Values tests;
    for (const Value& each : list->operands) {
      tests.push_back(compare("==", item, each, part_span, whole_span));
    }
    return any_of(tests);
  }
  const TypeId element = types[list->type].element;
  const TypeId wider = common_type({term(Form::zero, element), part});
  const TypeId type =
      types[types.present(wider)].bare && !types[types.present(element)].bare ? element : wider;
  return builtin(Builtin::contains, TypeId::boolean,
                 {coerce(list, types.list(type), whole_span), coerce(part, type, part_span)});
}

void Body::check_domain(const Node& domain) {
  const Node& name = domain[0];
  if (name.is(Kind::path) && !analyser.find_type(name[0]) &&
      !analyser.guessed_selves.contains(name[0].text)) {
    analyser.unknown_type(name[0]);
  }
  Definition& definition = analyser.domains.at(name.text);
  if (!definition.is_used) in_domain(*this, definition, nothing(), domain.span);
}

}  // namespace lockstep::sema

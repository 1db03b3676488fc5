#include "flow/loom.h"

#include <algorithm>

#include "base/error.h"

namespace lockstep::flow {

namespace {

using ExpressionKind = ir::Expression::Kind;

bool is_limit(const ir::Expression& expression) {
  return expression.kind == ExpressionKind::constant &&
         (expression.number >= INT64_MAX || expression.number <= INT64_MIN);
}

}  // namespace

Loom::Loom(Web& web) : web_(web), layout_(web.layout), types_(web.program.types) {
  web_.types.resize(anything + 1);
}

Value Loom::fresh(ir::TypeId type) {
  const Value value{type, static_cast<Node>(web_.types.size()), layout_.is_blurred(type)};
  web_.types.push_back(type);
  if (value.blurred) {
    link(anything, value.first, Link::computed);
    return value;
  }
  for (uint32_t index = 0; index < layout_.part_count(type); ++index) {
    fresh(layout_.part(value, index).type);
  }
  return value;
}

Value Loom::unknown(ir::TypeId type) {
  const Value value = fresh(type);
  scatter(anything, value, Link::computed);
  return value;
}

Node Loom::gate(std::initializer_list<Node> sources) {
  const Node node = fresh(ir::TypeId::unit).first;
  for (const Node source : sources) link(source, node);
  return node;
}

Node Loom::join(Node left, Node right) {
  if (left == nothing || left == right) return right;
  return right == nothing ? left : gate({left, right});
}

void Loom::link(Node from, Node to, Link how, uint32_t call) {
  if (from != nothing) edges_.push_back({from, to, how, call});
}

void Loom::gather(const Value& from, Node to, Link how) {
  for (const Node node : layout_.nodes(from)) link(node, to, how);
}

void Loom::scatter(Node from, const Value& to, Link how) {
  for (const Node node : layout_.nodes(to)) link(from, node, how);
}

void Loom::copy(const Value& from, const Value& to, Link how, uint32_t call) {
  const uint32_t width = layout_.width(to.type);
  CHECK(layout_.width(from.type) == width);
  for (uint32_t offset = 0; offset < width; ++offset) link(from[offset], to[offset], how, call);
}

void Loom::meet(const Value& left, const Value& right, Node gate, bool compares) {
  for (uint32_t offset = 0; offset < layout_.width(left.type); ++offset) {
    web_.meetings.push_back({left[offset], right[offset], gate, compares});
  }
}

Value Loom::evaluate(const ir::Expression& expression) {
  switch (expression.kind) {
    case ExpressionKind::constant:
    case ExpressionKind::zero: return constant(expression);
    case ExpressionKind::local:
    case ExpressionKind::field:
    case ExpressionKind::payload:
    case ExpressionKind::element:
    case ExpressionKind::unwrap: return read(expression);
    case ExpressionKind::make:
    case ExpressionKind::make_case: return make(expression);
    case ExpressionKind::convert: return evaluate(expression.operands[0]);
    case ExpressionKind::equal:
    case ExpressionKind::less:
    case ExpressionKind::less_equal: return compare(expression);
    case ExpressionKind::select: return select(expression);
    case ExpressionKind::builtin: return builtin(expression);
    default: break;
  }
  const Value result = fresh(expression.type);
  for (const ir::Expression& operand : expression.operands) {
    const Node source = evaluate(operand).first;
    if (expression.type == ir::TypeId::boolean) {
      link(source, result.first);
    } else {
      rework(source, result.first, Link::computed);
    }
  }
  return result;
}

std::vector<Value> Loom::evaluate_all(std::span<const ir::Expression> expressions) {
  std::vector<Value> values;
  values.reserve(expressions.size());
  for (const ir::Expression& expression : expressions) values.push_back(evaluate(expression));
  return values;
}

Value Loom::locate(const ir::Expression& place, Node& chooser) {
  const auto whole = [&] { return locate(place.operands[0], chooser); };
  switch (place.kind) {
    case ExpressionKind::local: return locals[place.index];
    case ExpressionKind::field: return layout_.part(whole(), place.index);
    case ExpressionKind::payload: return layout_.payload(whole(), place.number, place.index);
    case ExpressionKind::unwrap: return layout_.part(whole(), 0);
    case ExpressionKind::element: {
      const Value container = whole();
      if (chooser == nothing) chooser = gate();
      link(container.first, chooser);
      link(evaluate(place.operands[1]).first, chooser, Link::picked);
      return layout_.part(container, 0);
    }
    default: return evaluate(place);
  }
}

Value Loom::read(const ir::Expression& place) {
  Node chooser = nothing;
  const Value value = locate(place, chooser);
  return chooser == nothing ? value : looked_up(value.type, value, chooser);
}

Value Loom::looked_up(ir::TypeId type, const Value& element, Node chooser) {
  const Value result = fresh(type);
  copy(element, type == element.type ? result : layout_.part(result, 0));
  scatter(chooser, result, Link::picked);
  return result;
}

Value Loom::constant(const ir::Expression& expression) {
  const Value value = fresh(expression.type);
  const ir::Type::Kind kind = types_[expression.type].kind;
  if (expression.kind == ExpressionKind::zero) {
    fill_with_zeros(value);
  } else if (kind == ir::Type::Kind::integer) {
    web_.literals[value.first] = {.number = expression.number};
  } else if (kind == ir::Type::Kind::text) {
    web_.literals[value.first] = {.text = expression.text};
  }
  return value;
}

void Loom::fill_with_zeros(const Value& value) {
  if (value.blurred) return;
  const ir::Type& type = types_[value.type];
  size_t filled = type.fields.size();
  switch (type.kind) {
    case ir::Type::Kind::integer:
      web_.literals[value.first] = {.number = std::clamp<ir::Integer>(0, type.least, type.most)};
      break;
    case ir::Type::Kind::text: web_.literals[value.first] = {}; break;
    case ir::Type::Kind::array: filled = 1; break;
    case ir::Type::Kind::sum:
      web_.literals[value.first] = {.text = type.cases[0].name};
      filled += type.cases[0].fields.size();
      break;
    default: break;
  }
  for (uint32_t index = 0; index < filled; ++index) fill_with_zeros(layout_.part(value, index));
}

Value Loom::make(const ir::Expression& expression) {
  const ir::Type& type = types_[expression.type];
  const Value result = fresh(expression.type);
  const bool is_case = expression.kind == ExpressionKind::make_case;
  if (is_case) web_.literals[result.first] = {.text = type.cases[expression.index].name};
  const auto place_of = [&](uint32_t index) {
    if (index < type.fields.size()) return layout_.part(result, index);
    if (is_case) return layout_.payload(result, expression.index, index - type.fields.size());
    return layout_.part(result, 0);
  };
  for (uint32_t index = 0; index < expression.operands.size(); ++index) {
    copy(evaluate(expression.operands[index]), place_of(index));
  }
  return result;
}

Value Loom::compare(const ir::Expression& expression) {
  const std::vector<Value> sides = evaluate_all(expression.operands);
  const Value result = fresh(expression.type);
  for (const Value& side : sides) gather(side, result.first);
  if (!ignores_limits || std::ranges::none_of(expression.operands, is_limit)) {
    meet(sides[0], sides[1], result.first, true);
  }
  return result;
}

Value Loom::select(const ir::Expression& expression) {
  const Value result = fresh(expression.type);
  // A chain of alternatives can be as long as a lifecycle.
  const ir::Expression* rest = &expression;
  const Node chooser = gate();
  for (; rest->kind == ExpressionKind::select; rest = &rest->operands[2]) {
    link(evaluate(rest->operands[0]).first, chooser);
    copy(evaluate(rest->operands[1]), result);
  }
  copy(evaluate(*rest), result);
  scatter(chooser, result);
  return result;
}

// The result is akin to its source, but need not equal it.
void Loom::rework(Node from, Node to, Link how) {
  link(from, to, Link::copied);
  link(from, to, how);
}

}  // namespace lockstep::flow

// What the result of each builtin depends on.
#include "flow/loom.h"

namespace lockstep::flow {

using ir::Builtin;

Value Loom::builtin(const ir::Expression& expression) {
  const auto which = static_cast<Builtin>(expression.index);
  const std::vector<Value> operands = evaluate_all(expression.operands);
  const Value result = fresh(expression.type);
  if (which == Builtin::concat) {
    concatenate(expression, operands, result);
    return result;
  }
  const Value& subject = operands[0];
  const ir::Type::Kind kind = types_[subject.type].kind;
  if (which == Builtin::length) {
    link(subject.first, result.first, Link::computed);
    web_.measures.push_back({subject.first, result.first});
  } else if (which == Builtin::to_text) {
    spell(subject, result);
  } else if (kind == ir::Type::Kind::text) {
    on_text(which, operands, result);
  } else if (kind == ir::Type::Kind::map) {
    on_map(which, operands, result);
  } else {
    on_list(which, operands, result);
  }
  return result;
}

void Loom::spell(const Value& subject, const Value& result) {
  const ir::Type& type = types_[subject.type];
  if (type.kind == ir::Type::Kind::integer) {
    web_.roles.push_back({Role::Kind::numeral, result.first, result.first});
  }
  if (type.kind == ir::Type::Kind::optional || type.bare) {
    link(subject.first, result.first, Link::computed);
    for (uint32_t index = 0; index < layout_.part_count(subject.type); ++index) {
      spell(layout_.part(subject, index), result);
    }
  } else if (layout_.part_count(subject.type) != 0) {
    gather(subject, result.first, Link::grown);
  } else if (type.kind == ir::Type::Kind::boolean || type.kind == ir::Type::Kind::record) {
    link(subject.first, result.first, Link::computed);
  } else {
    link(subject.first, result.first, Link::copied);
  }
}

void Loom::concatenate(const ir::Expression& expression, std::span<const Value> operands,
                       const Value& result) {
  const auto literal_at = [&](size_t index) -> std::string_view {
    return index < operands.size() ? expression.operands[index].text : std::string_view();
  };
  const bool is_text = types_[result.type].kind == ir::Type::Kind::text;
  if (operands.empty()) fill_with_zeros(result);
  if (operands.size() > 1) link(turns, result.first, Link::computed);
  for (size_t index = 0; index < operands.size(); ++index) {
    const Value& operand = operands[index];
    if (!is_text || operands.size() == 1) copy(operand, result);
    if (operands.size() == 1) return;
    link(operand.first, result.first, Link::grown);
    if (is_text && expression.operands[index].kind != ir::Expression::Kind::constant) {
      web_.pieces.push_back(
          {operand.first, result.first, literal_at(index - 1), literal_at(index + 1)});
    }
  }
}

void Loom::on_text(Builtin which, std::span<const Value> operands, const Value& result) {
  const Node subject = operands[0].first;
  const bool is_wrapped = which == Builtin::split || which == Builtin::parse;
  const Node made = is_wrapped ? layout_.part(result, 0).first : result.first;
  for (const Value& operand : operands) {
    scatter(operand.first, result, which == Builtin::replace ? Link::grown : Link::computed);
  }
  switch (which) {
    case Builtin::contains:
    case Builtin::starts_with:
    case Builtin::ends_with:
    case Builtin::index_of:
    case Builtin::replace:
    case Builtin::split:
      for (const Node gate : layout_.nodes(result)) {
        meet(operands[0], operands[1], gate, true);
        web_.roles.push_back({Role::Kind::searched, subject, gate});
      }
      if (which != Builtin::replace && which != Builtin::split) return;
      break;
    case Builtin::parse:
      for (const Node gate : layout_.nodes(result)) {
        web_.roles.push_back({Role::Kind::parsed, subject, gate});
      }
      break;
    default: break;
  }
  link(subject, made, Link::copied);
}

void Loom::on_list(Builtin which, std::span<const Value> operands, const Value& result) {
  const Value& list = operands[0];
  const Value element = layout_.part(list, 0);
  switch (which) {
    case Builtin::contains:
    case Builtin::index_of:
      link(list.first, result.first, Link::computed);
      gather(element, result.first);
      gather(operands[1], result.first);
      meet(element, operands[1], result.first, true);
      return;
    case Builtin::join:
      for (const Value& operand : operands) gather(operand, result.first, Link::grown);
      web_.pieces.push_back({element.first, result.first});
      return;
    case Builtin::push:
      link(list.first, result.first, Link::grown);
      link(turns, result.first, Link::computed);
      copy(operands[1], layout_.part(result, 0));
      break;
    case Builtin::sort:
      gather(element, result.first);
      meet(element, element, result.first, true);
      break;
    default:
      for (const Value& bound : operands.subspan(1)) link(bound.first, result.first);
  }
  copy(list, result);
}

void Loom::on_map(Builtin which, std::span<const Value> operands, const Value& result) {
  const Value& map = operands[0];
  const Value key = layout_.part(map, 0);
  const Value element = layout_.part(map, 1);
  const Node found = gate({map.first});
  gather(key, found);
  if (operands.size() > 1) {
    gather(operands[1], found, Link::picked);
    meet(key, operands[1], found, true);
  }
  link(found, result.first);
  switch (which) {
    case Builtin::lookup: copy(looked_up(result.type, element, found), result); break;
    case Builtin::insert:
      gather(operands[1], result.first, Link::grown);
      copy(operands[1], layout_.part(result, 0));
      copy(operands[2], layout_.part(result, 1));
      [[fallthrough]];
    case Builtin::remove: copy(map, result); break;
    case Builtin::keys:
    case Builtin::values:
      link(map.first, result.first, Link::copied);
      copy(which == Builtin::keys ? key : element, layout_.part(result, 0));
      break;
    default: break;
  }
}

}  // namespace lockstep::flow

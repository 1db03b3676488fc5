#include "prove/model.h"

#include <fmt/format.h>

#include <algorithm>

#include "prove/evaluator.h"

namespace lockstep::proving {
namespace {

using ir::TypeId;

bool is_tabulated(Op op) { return op == Op::length || op == Op::entry || op == Op::builtin; }

Integer text_function(ir::Builtin which, size_t leaf = 0) {
  return builtin_number(which, TypeId::text, leaf);
}

}  // namespace

Value terms_to_watch(const Terms& terms, const Value& roots) {
  std::set<Term> watched;
  for (const Term term : terms.cone(roots)) {
    const Node& node = terms.node(term);
    if (node.op != Op::variable && node.op != Op::literal && !is_tabulated(node.op)) continue;
    watched.insert(term);
    watched.insert(node.operands.begin(), node.operands.end());
  }
  return {watched.begin(), watched.end()};
}

Model::Model(const Terms& terms, const ir::Types& types, const Layout& layout,
             std::map<Term, Integer> values)
    : terms_(terms), types_(types), layout_(layout), values_(std::move(values)) {
  for (const auto& [term, value] : values_) {
    const Node& node = terms.node(term);
    if (node.op == Op::literal) texts_[value] = terms.text_of(term);
    if (!is_tabulated(node.op)) continue;
    Numbers arguments;
    for (const Term operand : node.operands) arguments.push_back(number_of(operand));
    functions_[{node.op, node.number, node.bits}][arguments] = value;
  }
}

Integer Model::number_of(Term term) const {
  const auto found = values_.find(term);
  return found != values_.end() ? found->second : terms_.constant_of(term).value_or(0);
}

std::optional<Integer> Model::applied(Op op, Integer number, uint16_t bits,
                                      const Numbers& arguments) {
  const Table& table = functions_[{op, number, bits}];
  const auto found = table.find(arguments);
  return found != table.end() ? std::optional(found->second) : std::nullopt;
}

Integer Model::length_of(Integer handle) {
  const Integer length =
      std::clamp<Integer>(applied(Op::length, 0, length_bits, {handle}).value_or(0), 0, room_);
  room_ -= length;
  return length;
}

std::string Model::invent_text(Integer handle) {
  using ir::Builtin;
  if (applied(Op::builtin, text_function(Builtin::parse), 0, {handle}) == 1) {
    return fmt::to_string(
        applied(Op::builtin, text_function(Builtin::parse, 1), 64, {handle}).value_or(0));
  }
  std::string text;
  while (text.empty() || terms_.literals().contains(text)) {
    text = static_cast<char>('a' + names_ % 26) + (names_ < 26 ? "" : std::to_string(names_ / 26));
    ++names_;
  }
  if (const Integer length = length_of(handle); length != 0) text.resize(length, text[0]);
  const auto is_ascii = [](char byte) { return (byte & 0x80) == 0; };
  for (const auto& [other, part] : texts_) {
    if (part.size() > text.size() || !std::ranges::all_of(part, is_ascii)) continue;
    const auto last = static_cast<Integer>(text.size() - part.size());
    const auto at =
        applied(Op::builtin, text_function(Builtin::ends_with), 0, {handle, other}) == 1
            ? last
            : applied(Op::builtin, text_function(Builtin::index_of), 64, {handle, other});
    if (at && *at >= 0 && *at <= last) text.replace(*at, part.size(), part);
  }
  return text;
}

const std::string& Model::text_of(Integer handle) {
  if (!texts_.contains(handle)) texts_.emplace(handle, invent_text(handle));
  return texts_.at(handle);
}

Datum Model::datum_of(TypeId type, const Value& value) {
  Numbers leaves;
  for (const Term leaf : value) leaves.push_back(number_of(leaf));
  return datum_at(type, leaves);
}

Datum Model::entry_at(TypeId element, const Numbers& place, size_t first_leaf) {
  Numbers leaves;
  for (const Leaf& leaf : layout_.leaves(element)) {
    leaves.push_back(applied(Op::entry, first_leaf + leaves.size(), leaf.bits, place).value_or(0));
  }
  return datum_at(element, leaves);
}

std::vector<Datum> Model::elements_of(TypeId element, Integer handle, size_t first_leaf,
                                      std::optional<Integer> count) {
  if (count && (room_ -= *count) < 0) throw TooLarge{};
  std::vector<Datum> elements(count ? *count : length_of(handle));
  for (size_t index = 0; index < elements.size(); ++index) {
    elements[index] = entry_at(element, {handle, index}, first_leaf);
  }
  return elements;
}

std::vector<Datum> Model::entries_of(const Shape& shape, Integer handle) {
  std::map<std::string, std::pair<Datum, Datum>> entries;
  std::set<std::string> decided;
  for (const auto& [place, present] : Table(functions_[{Op::entry, 0, 0}])) {
    if (place[0] != handle || place.size() != 1 + layout_.width(shape.key)) continue;
    const Datum key = datum_at(shape.key, std::span(place).subspan(1));
    const std::string encoded = *decided.insert(encode(types_, shape.key, key)).first;
    if (present != 0) entries[encoded] = {key, entry_at(shape.element, place, 1)};
  }
  // The code looks at none of the others, so they need only be there.
  const ir::Type& key_type = types_[shape.key];
  const bool can_pad =
      key_type.kind == ir::Type::Kind::text || key_type.kind == ir::Type::Kind::integer;
  const Integer length = can_pad ? length_of(handle) : 0;
  const Datum filler =
      entries.empty() ? zero_of(types_, shape.element) : entries.begin()->second.second;
  for (Datum key = zero_of(types_, shape.key); static_cast<Integer>(entries.size()) < length;
       ++key.number) {
    if (key_type.kind == ir::Type::Kind::integer && key.number > key_type.most) break;
    key.text = fmt::format("other{}", key.number);
    const std::string encoded = encode(types_, shape.key, key);
    if (!decided.contains(encoded)) entries[encoded] = {key, filler};
  }
  std::vector<Datum> items;
  for (const auto& [encoded, entry] : entries) {
    items.insert(items.end(), {entry.first, entry.second});
  }
  return items;
}

Datum Model::datum_at(TypeId id, std::span<const Integer> leaves) {
  using Form = ir::Type::Kind;
  const ir::Type& type = types_[id];
  switch (type.kind) {
    case Form::boolean: return {leaves[0] != 0 ? 1 : 0};
    case Form::integer: return {std::clamp(leaves[0], type.least, type.most)};
    case Form::text: return {.text = text_of(leaves[0])};
    case Form::optional:
      return leaves[0] == 0 ? Datum() : Datum{.items = {datum_at(type.element, leaves.subspan(1))}};
    case Form::array: return {.items = elements_of(type.element, leaves[0], 0, type.length)};
    case Form::list: return {.items = elements_of(type.element, leaves[0], 0, {})};
    case Form::map: return {.items = entries_of(shape_of(type), leaves[0])};
    default: break;
  }
  Datum datum;
  const auto add = [&](const std::vector<ir::Field>& fields, size_t offset) {
    for (const ir::Field& field : fields) {
      datum.items.push_back(datum_at(field.type, leaves.subspan(offset)));
      offset += layout_.width(field.type);
    }
  };
  add(type.fields, type.kind == Form::sum ? 1 : 0);
  if (type.kind == Form::sum) {
    datum.number = std::clamp<Integer>(leaves[0], 0, type.cases.size() - 1);
    add(type.cases[datum.number].fields, layout_.offset_of_case(id, datum.number));
  }
  return datum;
}

}  // namespace lockstep::proving

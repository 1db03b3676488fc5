#include "sema/terms.h"

#include <algorithm>

namespace lockstep::sema {
namespace {

constexpr uint64_t max_size = 2'000'000;
constexpr uint32_t max_term_depth = 1000;
constexpr size_t text_bytes_per_term = 64;

Value bound(Integer number) {
  return integer(number, number == static_cast<int64_t>(number) ? TypeId::integer : wide_exact);
}

template <class Combine>
Value balanced(std::span<const Value> truths, const Combine& combine) {
  if (truths.size() == 1) return truths[0];
  const size_t half = (truths.size() + 1) / 2;
  return combine(balanced(truths.first(half), combine), balanced(truths.subspan(half), combine));
}

template <class Holds>
Value comparison(Form form, const Value& a, const Value& b, const Holds& holds) {
  if (!is_constant(a) || !is_constant(b)) return term(form, TypeId::boolean, {a, b});
  return boolean(holds(std::tie(a->number, a->text), std::tie(b->number, b->text)));
}

}  // namespace

Value make_term(Term term) {
  uint64_t size = 1 + term.text.size() / text_bytes_per_term;
  term.depth = 1;
  for (const Value& operand : term.operands) {
    size += operand->size;
    term.depth = std::max(term.depth, operand->depth + 1);
  }
  if (size > max_size || term.depth > max_term_depth) throw Excess{"a value here is too large"};
  term.size = size;
  return std::make_shared<const Term>(std::move(term));
}

Value term(Form form, TypeId type, Values operands, uint32_t index) {
  return make_term({.form = form, .type = type, .index = index, .operands = std::move(operands)});
}

Value integer(Integer number, TypeId type) {
  return make_term({.form = Form::constant, .type = type, .number = number});
}

Value boolean(bool truth) { return integer(truth ? 1 : 0, TypeId::boolean); }

Value text(std::string_view content, TypeId type) {
  return make_term({.form = Form::constant, .type = type, .text = std::string(content)});
}

Value unit() { return term(Form::zero, TypeId::unit); }

Value nothing() { return term(Form::zero, never); }

Value builtin(Builtin which, TypeId type, Values operands) {
  return term(Form::builtin, type, std::move(operands), static_cast<uint32_t>(which));
}

Value within(const Value& value, Interval known) {
  Term bounded = *value;
  bounded.known = known;
  return make_term(std::move(bounded));
}

bool is_place(const Value& value) {
  const Form form = value->form;
  if (form == Form::local) return true;
  return (form == Form::field || form == Form::payload || form == Form::element) &&
         is_place(value->operands[0]);
}

bool reads_locals(const Value& value) {
  return value->form == Form::local || std::ranges::any_of(value->operands, reads_locals);
}

bool reads_local(const Value& value, uint32_t local) {
  if (value->form == Form::local) return value->index == local;
  return std::ranges::any_of(value->operands,
                             [&](const Value& operand) { return reads_local(operand, local); });
}

bool same(const Value& a, const Value& b) {
  return a->form == b->form && a->index == b->index && a->number == b->number &&
         a->text == b->text && std::ranges::equal(a->operands, b->operands, same);
}

Value negation(const Value& truth) {
  if (is_constant(truth)) return boolean(truth->number == 0);
  if (truth->form == Form::negation) return truth->operands[0];
  return term(Form::negation, TypeId::boolean, {truth});
}

Value both(const Value& a, const Value& b) {
  if (is_false(a) || is_true(b)) return a;
  return is_constant(a) || is_false(b) ? b : term(Form::conjunction, TypeId::boolean, {a, b});
}

Value either(const Value& a, const Value& b) {
  if (is_true(a) || is_false(b)) return a;
  return is_constant(a) || is_true(b) ? b : term(Form::disjunction, TypeId::boolean, {a, b});
}

Value all_of(std::span<const Value> truths) {
  return truths.empty() ? boolean(true) : balanced(truths, both);
}

Value any_of(std::span<const Value> truths) {
  return truths.empty() ? boolean(false) : balanced(truths, either);
}

Value select(const Value& condition, const Value& a, const Value& b) {
  if (is_constant(condition)) return is_true(condition) ? a : b;
  if (a->type == TypeId::boolean && is_constant(b)) {
    return is_true(b) ? either(negation(condition), a) : both(condition, a);
  }
  return term(Form::select, a->type, {condition, a, b});
}

Value equal(const Value& a, const Value& b) {
  return comparison(Form::equal, a, b, std::equal_to());
}

Value less(const Value& a, const Value& b) { return comparison(Form::less, a, b, std::less()); }

Value less_equal(const Value& a, const Value& b) {
  return comparison(Form::less_equal, a, b, std::less_equal());
}

Value is_present(const Value& optional) {
  if (optional->form == Form::make || optional->form == Form::zero) {
    return boolean(optional->form == Form::make);
  }
  return term(Form::is_present, TypeId::boolean, {optional});
}

Value is_case(const Value& sum, uint32_t index) {
  if (sum->form == Form::make_case) return boolean(sum->index == index);
  return term(Form::is_case, TypeId::boolean, {sum}, index);
}

Value retyped(const Value& value, TypeId type) {
  if (value->type == type) return value;
  if (!is_constant(value)) return term(Form::convert, type, {value});
  return make_term(
      {.form = Form::constant, .type = type, .number = value->number, .text = value->text});
}

Value length(const Value& collection) {
  if (collection->form == Form::make) return integer(collection->operands.size());
  return within(builtin(Builtin::length, TypeId::integer, {collection}), {0, INT64_MAX});
}

Value to_text(const Value& value) {
  if (value->type == TypeId::text) return value;
  return is_never(value) ? text("") : builtin(Builtin::to_text, TypeId::text, {value});
}

Value concatenation(const Values& texts) {
  if (!std::ranges::all_of(texts, is_constant)) {
    return texts.size() == 1 ? texts[0] : builtin(Builtin::concat, TypeId::text, texts);
  }
  std::string whole;
  for (const Value& part : texts) {
    whole += part->text;
    if (whole.size() > max_source_bytes) throw Excess{"a text here has more than 16 MB"};
  }
  return text(whole);
}

Interval Terms::bounds(const Value& number) const {
  if (is_constant(number)) return {number->number, number->number};
  const Interval widest = types.range_of(number->type);
  const Interval known =
      number->form == Form::convert ? bounds(number->operands[0]) : number->known.value_or(widest);
  const Interval common{std::max(known.least, widest.least), std::min(known.most, widest.most)};
  return common.least <= common.most ? common : widest;
}

Value Terms::zero(TypeId type) const {
  if (types.is(type, Shape::integer)) {
    return integer(std::clamp<Integer>(0, types[type].least, types[type].most), type);
  }
  const bool is_scalar = type == TypeId::boolean || types.is(type, Shape::text);
  return term(is_scalar ? Form::constant : Form::zero, type);
}

Value Terms::some(const Value& value) {
  if (is(value, Shape::optional)) return value;
  return term(Form::make, types.optional(value->type), {value});
}

Value Terms::unwrap(const Value& optional) const {
  if (optional->form == Form::make) return optional->operands[0];
  return term(Form::unwrap, types[optional->type].element, {optional});
}

Value Terms::or_else(const Value& optional, const Value& fallback) const {
  if (optional->type == fallback->type) return select(is_present(optional), optional, fallback);
  return select(is_present(optional), unwrap(optional), fallback);
}

Value Terms::field(const Value& whole, uint32_t index) const {
  if (whole->form == Form::make) return whole->operands[index];
  return term(Form::field, types[whole->type].fields[index].type, {whole}, index);
}

Value Terms::payload(const Value& sum, uint32_t which, uint32_t index) const {
  return make_term({.form = Form::payload,
                    .type = types[sum->type].cases[which].fields[index].type,
                    .index = index,
                    .number = which,
                    .operands = {sum}});
}

Value Terms::element(const Value& sequence, const Value& index) const {
  return term(Form::element, types[sequence->type].element, {sequence, index});
}

Value Terms::count_of(const Value& collection) const {
  return is(collection, Shape::array) ? integer(types[collection->type].length)
                                      : length(collection);
}

Value Terms::lookup(const Value& map, const Value& key) {
  return builtin(Builtin::lookup, types.optional(types[map->type].element), {map, key});
}

Value Terms::record(const std::vector<std::string_view>& names, Values parts) {
  std::vector<ir::Field> fields(parts.size());
  for (size_t at = 0; at < parts.size(); ++at) {
    fields[at] = {std::string(names[at]), parts[at]->type};
  }
  return term(Form::make, types.record(std::move(fields)), std::move(parts));
}

Value Terms::lies_in(const Value& number, Interval range) const {
  const Interval known = bounds(number);
  return both(known.least >= range.least ? boolean(true) : less_equal(bound(range.least), number),
              known.most <= range.most ? boolean(true) : less_equal(number, bound(range.most)));
}

}  // namespace lockstep::sema

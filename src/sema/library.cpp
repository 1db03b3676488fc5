// The built-in functions that evaluate their arguments in order, and compute from the values.
#include "lockstep/program.h"
#include "sema/body.h"

namespace lockstep::sema {
namespace {

// One call of a function that computes a value from its arguments.
class Library {
 public:
  Library(Body& body, Call& call) : body_(body), types_(body.types), call_(call) {}

  Value run(Value (Library::*function)()) {
    Value first;
    const uint64_t before = body_.changes;
    values_ = body_.in_order(call_.arguments.size(), [&](size_t at) {
      if (at != 0) return body_.argument(call_, at, {hint(first, at)});
      first = body_.argument(call_, 0);
      return call_.is_in_place ? unit() : first;
    });
    if (call_.is_in_place) values_[0] = body_.changes == before ? first : body_.read(*call_.path);
    return std::ranges::any_of(values_, is_never) ? nothing() : (this->*function)();
  }

  Value print() {
    Values parts;
    for (const Value& value : values_) {
      if (!parts.empty()) parts.push_back(text(" "));
      parts.push_back(to_text(value));
    }
    body_.note(LOCKSTEP_PRINTED, concatenation(parts));
    return unit();
  }

  Value to_string() { return to_text(values_[0]); }

  Value len() {
    const Value value = body_.as_map(present(0));
    const bool has_length =
        value->type == TypeId::text || body_.is(value, Shape::map) || body_.is(value, Shape::array);
    const Value whole = has_length ? value : body_.expect(value, Shape::list, span(0));
    return is_never(whole) ? whole : body_.count_of(whole);
  }

  Value to_int() {
    Value value = present(0);
    if (body_.is(value, Shape::integer)) return value;
    return builtin(Builtin::parse, types_.optional(TypeId::integer),
                   {body_.coerce(value, TypeId::text, span(0))});
  }

  Value idiv() {
    const Value dividend = number(0);
    return body_.arithmetic("idiv", dividend, number(1), call_.node.span);
  }

  Value abs() {
    Value value = body_.shared(number(0));
    if (is_never(value) || body_.bounds(value).least >= 0) return value;
    std::vector<Arm> arms;
    body_.add_arm(
        arms, span(0), [&] { return less(value, integer(0)); },
        [&] { return body_.arithmetic("-", integer(0), value, call_.node.span); });
    body_.add_arm(arms, span(0), {}, [&] { return Value(value); });
    return body_.merge(arms, {});
  }

  // `min`, `max` and `clamp`.
  Value extreme() {
    if (values_.size() == 1) return extreme_of_list();
    for (size_t at = 0; at < values_.size(); ++at) values_[at] = number(at);
    if (std::ranges::any_of(values_, is_never)) return nothing();
    const TypeId type = body_.common_type(values_);
    Value best = body_.coerce(values_[0], type, span(0));
    for (size_t at = 1; at < values_.size(); ++at) {
      const bool is_least = call_.name == "min" || (call_.name == "clamp" && at == 2);
      const Value a = body_.shared(best);
      const Value b = body_.shared(body_.coerce(values_[at], type, span(at)));
      const auto pick = [&](Integer x, Integer y) {
        return is_least ? std::min(x, y) : std::max(x, y);
      };
      best = within(select(is_least ? less(b, a) : less(a, b), b, a),
                    {pick(body_.bounds(a).least, body_.bounds(b).least),
                     pick(body_.bounds(a).most, body_.bounds(b).most)});
    }
    return best;
  }

  Value sum() {
    Value items = list(0);
    if (is_never(items)) return items;
    Value total = body_.spill(integer(0, body_.context.wide ? wide_exact : TypeId::integer));
    body_.for_each(items, [&](const Value& item) {
      const Value next = body_.arithmetic("+", total, body_.expect(item, Shape::integer, span(0)),
                                          call_.node.span);
      body_.assign(total, body_.coerce(next, total->type, call_.node.span));
    });
    return total;
  }

  Value of_texts() {
    static const Names<Builtin> names = {{"starts_with", Builtin::starts_with},
                                         {"ends_with", Builtin::ends_with},
                                         {"trim", Builtin::trim},
                                         {"uppercase", Builtin::uppercase},
                                         {"lowercase", Builtin::lowercase},
                                         {"replace", Builtin::replace},
                                         {"split", Builtin::split}};
    const Builtin which = names.at(call_.name);
    for (size_t at = 0; at < values_.size(); ++at) values_[at] = as(at, TypeId::text);
    return builtin(which,
                   which == Builtin::split        ? types_.list(TypeId::text)
                   : call_.name.ends_with("with") ? TypeId::boolean
                                                  : TypeId::text,
                   values_);
  }

  Value contains() { return body_.contains(values_[0], values_[1], span(0), span(1)); }

  Value has() {
    const Value whole = present(0);
    if (const auto index = literal_field(whole, 1)) {
      return types_[whole->type].fields[*index].omissible ? is_present(body_.field(whole, *index))
                                                          : boolean(true);
    }
    return body_.contains(body_.expect(whole, Shape::map, span(0)), values_[1], span(0), span(1));
  }

  Value index_of() {
    Value whole = text_or_list();
    if (is_never(whole)) return whole;
    const TypeId part = whole->type == TypeId::text ? TypeId::text : types_[whole->type].element;
    return part == never ? integer(-1)
                         : builtin(Builtin::index_of, TypeId::integer, {whole, as(1, part)});
  }

  Value slice() {
    Value whole = text_or_list();
    if (is_never(whole)) return whole;
    const Value first = as(1, TypeId::integer);
    return builtin(
        Builtin::slice, whole->type,
        {whole, first, values_.size() == 3 ? as(2, TypeId::integer) : integer(INT64_MAX)});
  }

  Value join() {
    Value items = list(0);
    if (is_never(items)) return items;
    if (types_[items->type].element != TypeId::text) {
      const Value texts = body_.spill(body_.zero(types_.list(TypeId::text)));
      body_.for_each(items, [&](const Value& item) { body_.append(texts, to_text(item)); });
      items = texts;
    }
    return builtin(Builtin::join, TypeId::text, {items, as(1, TypeId::text)});
  }

  Value concat() {
    TypeId type = types_.present(values_[0]->type) == TypeId::text ? TypeId::text : never;
    for (size_t at = 0; type != TypeId::text && at < values_.size(); ++at) {
      if (is_never(values_[at] = list(at))) return nothing();
      type = types_.join(type, values_[at]->type);
    }
    for (size_t at = 0; at < values_.size(); ++at) values_[at] = as(at, type);
    return builtin(Builtin::concat, type, values_);
  }

  Value push() {
    const Value items = holding(list(0), values_[1]);
    return is_never(items)
               ? items
               : builtin(Builtin::push, items->type, {items, as(1, types_[items->type].element)});
  }

  Value reverse() {
    const Value whole = text_or_list();
    if (whole->type != TypeId::text) {
      return is_never(whole) ? whole : builtin(Builtin::reverse, whole->type, {whole});
    }
    const TypeId letters = types_.list(TypeId::text);
    return builtin(
        Builtin::join, TypeId::text,
        {builtin(Builtin::reverse, letters, {builtin(Builtin::split, letters, {whole, text("")})}),
         text("")});
  }

  Value sort() {
    Value items = list(0);
    if (is_never(items)) return items;
    Value sorted = builtin(Builtin::sort, items->type, {items});
    if (values_.size() == 1) return sorted;
    return select(equal(as(1, TypeId::text), text("desc")),
                  builtin(Builtin::reverse, items->type, {sorted}), sorted);
  }

  // `get` and `nth`.
  Value get() {
    const Value whole = present(0);
    if (const auto index = literal_field(whole, 1)) return body_.field(whole, *index);
    if (!types_.is_sequence(whole->type)) {
      Value map = body_.expect(whole, Shape::map, span(0));
      if (is_never(map)) return map;
      const TypeId key = types_[map->type].key;
      return key == never ? body_.zero(types_.optional(never))
                          : body_.lookup(map, body_.as_key(values_[1], key, span(1)));
    }
    const Value items = whole->form == Form::make ? body_.spill(whole) : body_.shared(whole);
    const Value index = body_.shared(as(1, TypeId::integer));
    const Value found = body_.some(body_.element(items, index));
    return select(both(less_equal(integer(0), index), less(index, body_.count_of(items))), found,
                  body_.zero(found->type));
  }

  // `keys`, `values` and `entries`.
  Value parts() {
    Value whole = present(0);
    if (call_.name == "values" && body_.is(whole, Shape::list)) return whole;
    Value map = body_.expect(whole, Shape::map, span(0));
    if (is_never(map)) return map;
    const ir::Type& type = types_[map->type];
    if (call_.name == "keys") return builtin(Builtin::keys, types_.list(type.key), {map});
    if (call_.name == "values") return builtin(Builtin::values, types_.list(type.element), {map});
    Value entries = body_.spill(
        body_.zero(types_.list(types_.record({{"key", type.key}, {"value", type.element}}))));
    body_.iterate(call_.arguments[0], map,
                  [&](const Value& entry) { body_.append(entries, entry); });
    return entries;
  }

  Value with() {
    if (values_.size() % 2 == 0) {
      body_.error("argument_count", call_.node.span, "`with` takes a value after each key",
                  "write `with(whole, key, value)`");
      return nothing();
    }
    Value whole = present(0);
    for (size_t at = 1; at < values_.size() && !is_never(whole); at += 2) {
      whole = with_one(body_.shared(whole), at);
    }
    return whole;
  }

  Value without() {
    Value whole = body_.shared(present(0));
    if (const auto index = types_.is_loose(whole->type) && !call_.is_in_place
                               ? literal_field(whole, 1)
                               : std::nullopt) {
      return edited(whole, [&](std::vector<ir::Field>& fields, Values& parts) {
        fields.erase(fields.begin() + *index);
        parts.erase(parts.begin() + *index);
      });
    }
    if (body_.is(whole, Shape::list)) {
      const Value index = body_.shared(as(1, TypeId::integer));
      body_.check_index(index, length(whole), call_.node.span);
      const Value next = body_.plus(index, 1, span(1));
      return builtin(Builtin::concat, whole->type,
                     {builtin(Builtin::slice, whole->type, {whole, integer(0), index}),
                      builtin(Builtin::slice, whole->type, {whole, next, length(whole)})});
    }
    whole = body_.expect(whole, Shape::map, span(0));
    if (is_never(whole) || types_[whole->type].key == never) return whole;
    return builtin(Builtin::remove, whole->type,
                   {whole, body_.as_key(values_[1], types_[whole->type].key, span(1))});
  }

 private:
  Span span(size_t at) const { return call_.arguments[at].span; }
  Value present(size_t at) { return body_.need(values_[at], span(at)); }
  Value as(size_t at, TypeId type) { return body_.coerce(values_[at], type, span(at)); }
  Value number(size_t at) { return body_.expect(values_[at], Shape::integer, span(at)); }
  Value list(size_t at) { return body_.expect(values_[at], Shape::list, span(at)); }
  Value text_or_list() {
    return types_.present(values_[0]->type) == TypeId::text ? present(0) : list(0);
  }

  TypeId hint(const Value& first, size_t at) const {
    const TypeId type = types_.present(first->type);
    if (types_.is(type, Shape::map) && at % 2 == 1) return types_[type].key;
    return call_.name != "concat" && (types_.is_sequence(type) || types_.is(type, Shape::map))
               ? types_[type].element
               : type;
  }

  std::optional<uint32_t> literal_field(const Value& whole, size_t at) const {
    return is_text_literal(values_[at]) && body_.is(whole, Shape::record)
               ? types_.field_index(whole->type, values_[at]->text)
               : std::nullopt;
  }

  // A list or a map, as a type that can hold `item` too, unless its own type is asked for.
  Value holding(const Value& whole, const Value& item, TypeId key = never) {
    if (is_never(whole) || (call_.want.firm && types_.present(call_.want.type) == whole->type)) {
      return whole;
    }
    const ir::Type& type = types_[whole->type];
    const TypeId element = body_.widened(type.element, item, true);
    return body_.coerce(whole,
                        type.kind == Shape::map
                            ? types_.map(type.key == never ? key : type.key, element)
                            : types_.list(element),
                        span(0));
  }

  template <class Edit>
  Value edited(const Value& whole, const Edit& edit) {
    std::vector<ir::Field> fields = types_[whole->type].fields;
    Values parts;
    for (uint32_t at = 0; at < fields.size(); ++at) parts.push_back(body_.field(whole, at));
    edit(fields, parts);
    if (fields.empty()) return body_.zero(types_.map(never, never));
    return term(Form::make,
                types_[whole->type].name.empty() ? types_.record(std::move(fields)) : whole->type,
                std::move(parts));
  }

  Value with_one(const Value& whole, size_t at) {
    const Value& item = values_[at + 1];
    const auto index = literal_field(whole, at);
    if (index && !types_.is_loose(whole->type)) {
      return edited(whole, [&](std::vector<ir::Field>& fields, Values& parts) {
        parts[*index] = as(at + 1, fields[*index].type);
      });
    }
    if (types_.is_loose(whole->type) && is_text_literal(values_[at]) &&
        is_field_name(values_[at]->text)) {
      return edited(whole, [&](std::vector<ir::Field>& fields, Values& parts) {
        (index ? fields[*index] : fields.emplace_back()) = {values_[at]->text, item->type};
        (index ? parts[*index] : parts.emplace_back()) = item;
      });
    }
    if (types_.is_sequence(whole->type)) {
      Value copy = body_.spill(body_.is(whole, Shape::list) ? holding(whole, item) : whole);
      const Value position = body_.shared(as(at, TypeId::integer));
      body_.check_index(position, body_.count_of(copy), call_.node.span);
      body_.assign(body_.element(copy, position), as(at + 1, types_[copy->type].element));
      return copy;
    }
    Value map =
        holding(body_.expect(whole, Shape::map, span(0)), item, types_.present(values_[at]->type));
    if (is_never(map)) return map;
    const Value key = body_.as_key(values_[at], types_[map->type].key, span(at));
    return builtin(Builtin::insert, map->type, {map, key, as(at + 1, types_[map->type].element)});
  }

  Value extreme_of_list() {
    Value items = list(0);
    if (is_never(items)) return items;
    Value best = body_.spill(body_.zero(types_.optional(types_[items->type].element)));
    body_.for_each(items, [&](const Value& item) {
      const Value candidate = body_.some(item);
      body_.when(either(negation(is_present(best)),
                        call_.name == "min" ? less(candidate, best) : less(best, candidate)),
                 [&] { body_.assign(best, candidate); });
    });
    return best;
  }

  Body& body_;
  TypeTable& types_;
  Call& call_;
  Values values_;
};

struct Computation {
  size_t least = 0;
  size_t most = 0;
  Value (Library::*compute)() = nullptr;
};

const Names<Computation>& computations() {
  static const Names<Computation> all = {
      {"print", {0, many, &Library::print}},
      {"to_string", {1, 1, &Library::to_string}},
      {"len", {1, 1, &Library::len}},
      {"abs", {1, 1, &Library::abs}},
      {"min", {1, many, &Library::extreme}},
      {"max", {1, many, &Library::extreme}},
      {"clamp", {3, 3, &Library::extreme}},
      {"idiv", {2, 2, &Library::idiv}},
      {"to_int", {1, 1, &Library::to_int}},
      {"contains", {2, 2, &Library::contains}},
      {"starts_with", {2, 2, &Library::of_texts}},
      {"ends_with", {2, 2, &Library::of_texts}},
      {"trim", {1, 1, &Library::of_texts}},
      {"uppercase", {1, 1, &Library::of_texts}},
      {"lowercase", {1, 1, &Library::of_texts}},
      {"replace", {3, 3, &Library::of_texts}},
      {"split", {2, 2, &Library::of_texts}},
      {"index_of", {2, 2, &Library::index_of}},
      {"substring", {2, 3, &Library::slice}},
      {"slice", {2, 3, &Library::slice}},
      {"join", {2, 2, &Library::join}},
      {"concat", {1, many, &Library::concat}},
      {"push", {2, 2, &Library::push}},
      {"nth", {2, 2, &Library::get}},
      {"get", {2, 2, &Library::get}},
      {"reverse", {1, 1, &Library::reverse}},
      {"sort", {1, 2, &Library::sort}},
      {"sum", {1, 1, &Library::sum}},
      {"has", {2, 2, &Library::has}},
      {"keys", {1, 1, &Library::parts}},
      {"values", {1, 1, &Library::parts}},
      {"entries", {1, 1, &Library::parts}},
      {"with", {3, many, &Library::with}},
      {"without", {2, 2, &Library::without}},
  };
  return all;
}

}  // namespace

Value Body::call_library(Call& call) {
  const Computation* found = find_in(computations(), call.name);
  if (found == nullptr) return nullptr;
  if (!has_arguments(call, found->least, found->most)) return give_up(call);
  if (call.want.unused && call.name != "print") {
    analyser.warning("no_effect", call.node.span,
                     fmt::format("`{}` changes nothing, and its result is not used", call.name),
                     "assign the result, or remove the call");
  }
  return Library(*this, call).run(found->compute);
}

void consider_library(Speller& speller) { speller.among(computations()); }

}  // namespace lockstep::sema

// Implicit conversions, and the checks that they need.
#include "sema/body.h"

namespace lockstep::sema {
namespace {

// Only between types that the table says convert.
class Converter {
 public:
  Converter(Body& body, Span span) : body_(body), types_(body.types), span_(span) {}

  Value convert(const Value& value, TypeId to) {
    const TypeId from = value->type;
    if (from == to) return value;
    body_.analyser.spend(1);
    if (to == never) body_.routine.lost = span_;
    if (from == never || to == never || types_.present(from) == TypeId::unit) {
      return term(Form::zero, to);
    }
    if (types_.is(to, Shape::optional)) return optional(value, to);
    if (types_.is(from, Shape::optional)) return convert(body_.need(value, span_), to);
    if (types_[from].bare) return from_bare(body_.shared(value), to);
    switch (types_[to].kind) {
      case Shape::integer: return number(value, to);
      case Shape::record: return record(body_.shared(value), to);
      case Shape::map: return map(body_.shared(value), to);
      case Shape::sum: {
        const uint32_t index = *types_.case_for(to, from);
        return term(Form::make_case, to, {convert(value, types_[to].cases[index].fields[0].type)},
                    index);
      }
      default: return sequence(value, to);
    }
  }

 private:
  Value optional(const Value& value, TypeId to) {
    const auto some = [&](const Value& inner) {
      return term(Form::make, to, {convert(inner, types_[to].element)});
    };
    if (!body_.is(value, Shape::optional)) return some(value);
    if (types_[value->type].element == never) return body_.zero(to);
    const Value source = body_.shared(value);
    return body_.conditional(
        is_present(source), [&] { return some(body_.unwrap(source)); }, body_.zero(to));
  }

  Value from_bare(const Value& value, TypeId to) {
    const std::vector<ir::Case>& cases = types_[value->type].cases;
    std::vector<uint32_t> fitting;
    Values tests;
    for (uint32_t index = 0; index < cases.size(); ++index) {
      if (!types_.converts(cases[index].fields[0].type, to)) continue;
      fitting.push_back(index);
      tests.push_back(is_case(value, index));
    }
    if (fitting.size() < cases.size()) {
      body_.check(any_of(tests), Failure::absent, span_, "absent",
                  fmt::format("{} holds no `{}`", body_.quote(span_), types_.name(to)));
    }
    const auto inner = [&](size_t at) { return convert(body_.payload(value, fitting[at], 0), to); };
    if (fitting.size() == 1) return inner(0);
    Value result = body_.zero(to);
    for (size_t at = 0; at < fitting.size(); ++at) {
      result = body_.conditional(tests[at], [&] { return inner(at); }, result);
    }
    return result;
  }

  Value number(const Value& value, TypeId to) {
    if (types_.range_of(to).contains(body_.bounds(value))) return retyped(value, to);
    if (is_constant(value)) {
      body_.error("out_of_range", span_,
                  fmt::format("{} does not fit in `{}`", value->number, types_.name(to)),
                  fmt::format("use a number from {} to {}", types_[to].least, types_[to].most));
      return term(Form::zero, to);
    }
    const Value source = body_.shared(value);
    body_.check(body_.lies_in(source, types_.range_of(to)), Failure::range, span_, "range",
                fmt::format("{} does not fit in `{}`", body_.quote(span_), types_.name(to)));
    return retyped(source, to);
  }

  Value record(const Value& value, TypeId to) {
    Values parts;
    for (const ir::Field& field : types_[to].fields) {
      const auto index = types_.field_index(value->type, field.name);
      parts.push_back(index ? convert(body_.field(value, *index), field.type)
                            : body_.zero(field.type));
    }
    body_.analyser.spend(parts.size());
    return term(Form::make, to, std::move(parts));
  }

  Value map(const Value& value, TypeId to) {
    const ir::Type& source = types_[value->type];
    Value result = body_.zero(to);
    if (source.kind == Shape::map && source.key == never) return result;
    const auto with = [&](const Value& key, const Value& entry) {
      return builtin(Builtin::insert, to,
                     {result, convert(key, types_[to].key), convert(entry, types_[to].element)});
    };
    if (source.kind == Shape::map) {
      result = body_.spill(result);
      body_.for_each(
          builtin(Builtin::keys, types_.list(source.key), {value}), [&](const Value& key) {
            const Value found = body_.lookup(value, key);
            body_.assign(result,
                         with(key, found->type == source.element ? found : body_.unwrap(found)));
          });
    }
    for (uint32_t index = 0; index < source.fields.size(); ++index) {
      const Value key = text(source.fields[index].name);
      const Value entry = body_.field(value, index);
      if (source.fields[index].omissible || result->depth > 200) result = body_.spill(result);
      if (source.fields[index].omissible) {
        body_.when(is_present(entry),
                   [&] { body_.assign(result, with(key, body_.unwrap(entry))); });
      } else {
        result = with(key, entry);
      }
    }
    return result;
  }

  Value sequence(const Value& value, TypeId to) {
    const TypeId element = types_[to].element;
    if (value->form == Form::make) {
      Values items;
      for (const Value& item : value->operands) items.push_back(convert(item, element));
      return term(Form::make, to, std::move(items));
    }
    if (types_[value->type].element == never) return body_.zero(to);
    Value result = body_.spill(body_.zero(to));
    if (types_.is(to, Shape::list)) {
      body_.for_each(value,
                     [&](const Value& item) { body_.append(result, convert(item, element)); });
      return result;
    }
    const Value source = body_.shared(value);
    body_.count(integer(0), body_.count_of(source), [&](const Value& index) {
      body_.assign(body_.element(result, index), convert(body_.element(source, index), element));
    });
    return result;
  }

  Body& body_;
  TypeTable& types_;
  Span span_;
};

std::string advice(const TypeTable& types, TypeId from, TypeId to) {
  from = types.present(from);
  to = types.present(to);
  if (to == TypeId::unit) return "remove the value, or declare a result with `->`";
  if (types.is(to, Shape::text) && types.is(from, Shape::text)) {
    return fmt::format("convert it with `as {}`", types.name(to));
  }
  if (to == TypeId::text) return "convert it with `to_string`";
  if (to == TypeId::boolean) return "compare it, as in `!= 0`, `!= \"\"` or `!= ()`";
  if (from == TypeId::text && types.is(to, Shape::integer)) return "read the number with `to_int`";
  return "";
}

}  // namespace

Value Body::mismatch(const Value& value, std::string_view needed, Span span, std::string fix) {
  if (value->type == TypeId::unit) {
    error("missing_value", span, fmt::format("this gives no value, but {} is needed", needed),
          "give a value on every path, or make the type optional with `?`");
  } else if (!is_never(value)) {
    error("type_mismatch", span,
          fmt::format("expected {}, but this is `{}`", needed, types.name(value->type)),
          fix.empty() ? fmt::format("give {} here", needed) : std::move(fix));
  }
  return nothing();
}

Value Body::coerce(const Value& value, TypeId type, Span span) {
  if (value->type == type) return value;
  const TypeId plain = types.present(type);
  if (is_text_literal(value) && plain != TypeId::text && types.is(plain, Shape::text)) {
    return coerce(retyped(value, plain), type, span);
  }
  if (plain == TypeId::text && analyser.state_types.contains(types.present(value->type))) {
    const Value state = need(value, span);
    const bool is_known = state->form == Form::make_case;
    return coerce(is_known ? text(types[state->type].cases[state->index].name) : to_text(state),
                  type, span);
  }
  if (types.converts(value->type, type)) return Converter(*this, span).convert(value, type);
  mismatch(value, fmt::format("`{}`", types.name(type)), span, advice(types, value->type, type));
  return term(Form::zero, type);
}

Value Body::need(const Value& value, Span span) {
  if (!is(value, Shape::optional)) return value;
  const Value optional = shared(value);
  check(is_present(optional), Failure::absent, span, "absent",
        fmt::format("{} is absent", quote(span)));
  return unwrap(optional);
}

// A value of that shape, or `never`. An array passes for a list.
Value Body::expect(const Value& value, Shape shape, Span span) {
  static const std::map<Shape, std::string_view> words = {
      {Shape::integer, "an integer"}, {Shape::list, "a list"}, {Shape::map, "a map"}};
  Value present = need(value, span);
  if (shape == Shape::map) present = as_map(present);
  if (is(present, shape)) return present;
  const ir::Type& type = types[present->type];
  if (shape == Shape::list && is(present, Shape::array)) {
    return coerce(present, types.list(type.element), span);
  }
  for (size_t at = 0; type.bare && at < type.cases.size(); ++at) {
    const TypeId member = type.cases[at].fields[0].type;
    if (types.is(member, shape)) return coerce(present, member, span);
  }
  return mismatch(present, words.at(shape), span,
                  shape == Shape::integer ? advice(types, present->type, TypeId::integer) : "");
}

// A number or an opaque value may name an entry whose key is text.
Value Body::as_key(const Value& value, TypeId type, Span span) {
  const TypeId plain = types.present(value->type);
  if (type == TypeId::text && types.is(plain, Shape::text)) return retyped(need(value, span), type);
  if (type == TypeId::text && types.is(plain, Shape::integer)) return to_text(need(value, span));
  return coerce(value, type, span);
}

Value Body::as_map(const Value& value) {
  if (!types.is_loose(value->type)) return value;
  return coerce(value, types.join(value->type, types.map(TypeId::text, never)), here);
}

Value Body::cast(const Node& node) {
  const TypeId type = analyser.type_of(node[1]);
  const Value value = lower(node[0], {type});
  if (type == never) return nothing();
  const TypeId plain = types.present(value->type);
  if (types.is(plain, Shape::text) && types.is(type, Shape::text)) {
    const Value content = need(value, node[0].span);
    return plain == type ? content : retyped(retyped(content, TypeId::text), type);
  }
  if (plain == TypeId::boolean && types.is(type, Shape::integer)) {
    const Value bit = select(need(value, node[0].span), integer(1), integer(0));
    return coerce(within(bit, {0, 1}), type, node[0].span);
  }
  return coerce(value, type, node[0].span);
}

TypeId Body::common_type(const Values& values) {
  TypeId type = never;
  for (const Value& value : values) {
    if (!is_literal(value) && !is_text_literal(value)) type = types.join(type, value->type);
  }
  for (const Value& value : values) {
    const TypeId plain = types.present(type);
    const bool fits = is_literal(value) ? types.is(plain, Shape::integer) &&
                                              types.range_of(plain).contains(bounds(value))
                                        : !is_text_literal(value) || types.is(plain, Shape::text);
    if (!fits) type = types.join(type, value->type);
  }
  // With no type of their own to take, literals keep their places among the others.
  if (!types[types.present(type)].bare) return type;
  type = never;
  for (const Value& value : values) type = types.join(type, value->type);
  return type;
}

// The type that something inferred must have to take `value` too. A sized integer keeps its size.
TypeId Body::widened(TypeId type, const Value& value, bool may_mix) {
  const TypeId plain = types.present(type);
  if (types.is(plain, Shape::integer) && !types[plain].name.empty() &&
      types.is(types.present(value->type), Shape::integer)) {
    return is(value, Shape::optional) ? types.optional(type) : type;
  }
  const TypeId wider = common_type({term(Form::zero, type), value});
  const bool mixes = types[types.present(wider)].bare && !types[plain].bare && plain != never &&
                     plain != TypeId::unit && !types[types.present(value->type)].bare;
  return mixes && !may_mix ? type : wider;
}

}  // namespace lockstep::sema

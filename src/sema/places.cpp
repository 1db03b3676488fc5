// Fields and indices: reading them, and assigning through them.
#include "sema/system.h"

namespace lockstep::sema {
namespace {

using Step = Path::Step;
using Steps = std::span<const Step>;

// The field that a step names, as `.total` and `["total"]` do.
std::optional<std::string_view> name_of(const Step& step) {
  if (!step.index) return step.node->text;
  return is_text_literal(step.index) ? std::optional<std::string_view>(step.index->text)
                                     : std::nullopt;
}

Value key_of(const Step& step) { return step.index ? step.index : text(step.node->text); }

bool has_member(const TypeTable& types, TypeId type, std::string_view name) {
  return types.field_index(type, name) ||
         (types.is(type, Shape::map) && types[type].key == TypeId::text);
}

// A field that only some cases have is absent in the others. Null if none has it.
Value field_of_cases(Body& body, const Value& whole, const Node& name) {
  const ir::Type& type = body.types[whole->type];
  const Value sum = body.shared(whole);
  std::vector<Arm> arms;
  body.analyser.spend(type.cases.size());
  for (uint32_t which = 0; which < type.cases.size(); ++which) {
    const std::vector<ir::Field>& fields = type.cases[which].fields;
    const auto found = std::ranges::find(fields, name.text, &ir::Field::name);
    if (type.bare ? !has_member(body.types, fields[0].type, name.text) : found == fields.end()) {
      continue;
    }
    const bool is_last = arms.size() + 1 == type.cases.size();
    body.add_arm(
        arms, name.span, [&] { return is_last ? boolean(true) : is_case(sum, which); },
        [&] {
          return type.bare ? body.member_of(body.payload(sum, which, 0), name, name.span)
                           : body.payload(sum, which, found - fields.begin());
        });
  }
  if (arms.empty()) return nullptr;
  if (arms.size() < type.cases.size()) body.add_arm(arms, name.span, {}, unit);
  return body.merge(arms, {});
}

Value step_from(Body& body, const Value& whole, const Step& step) {
  const Node& node = *step.node;
  return step.index ? body.index_of(whole, step.index, node)
                    : body.member_of(whole, node[1], node[0].span);
}

TypeId type_after(const TypeTable& types, TypeId type, Steps steps) {
  for (const Step& step : steps) {
    type = types.present(type);
    const auto index = types.field_index(type, name_of(step).value_or(""));
    const bool has_elements = types.is_sequence(type) || types.is(type, Shape::map);
    type = index ? types[type].fields[*index].type : has_elements ? types[type].element : never;
  }
  return type;
}

// What an inferred type must become so that `value` can be put at the end of `steps`.
TypeId type_to_hold(Body& body, TypeId type, Steps steps, const Value& value, bool may_mix) {
  TypeTable& types = body.types;
  if (steps.empty()) return body.widened(type, value, may_mix);
  if (types.is(type, Shape::optional)) {
    return types.optional(type_to_hold(body, types.present(type), steps, value, may_mix));
  }
  const auto inner = [&](TypeId part) {
    return type_to_hold(body, part, steps.subspan(1), value, true);
  };
  const std::optional<std::string_view> name = name_of(steps[0]);
  const bool is_empty_map = types.is(type, Shape::map) && types[type].key == never;
  const bool is_record = types.is_loose(type) || (is_empty_map && !steps[0].index);
  if (name && (types.is_tuple(type) || (is_record && is_field_name(*name)))) {
    std::vector<ir::Field> fields = types[type].fields;
    if (const auto index = types.field_index(type, *name)) {
      fields[*index].type = inner(fields[*index].type);
    } else if (!types.is_tuple(type) && steps.size() == 1) {
      fields.push_back({std::string(*name), types.optional(value->type), true});
    }
    return fields.empty() ? type : types.record(std::move(fields));
  }
  if (types.is_loose(type)) type = types.join(type, types.map(TypeId::text, never));
  if (types.is(type, Shape::map)) {
    const Value key = key_of(steps[0]);
    return types.map(
        body.widened(types[type].key, term(Form::zero, types.present(key->type)), false),
        inner(types[type].element));
  }
  return types.is(type, Shape::list) ? types.list(inner(types[type].element)) : type;
}

class Writer {
 public:
  Writer(Body& body, const Value& value, Span span, Body::Write how)
      : body_(body), types_(body.types), value_(value), span_(span), how_(how) {}

  void write(const Value& place, Steps steps) {
    if (steps.empty()) {
      replace(place);
      return;
    }
    const Step& step = steps[0];
    const Span whole = (*step.node)[0].span;
    if (body_.is(place, Shape::optional)) {
      const Value inner = body_.spill(present(place, whole));
      write(inner, steps);
      body_.assign(place, body_.some(inner));
      return;
    }
    if (body_.is(place, Shape::map)) {
      const Value key =
          body_.shared(body_.as_key(key_of(step), types_[place->type].key, step.node->span));
      const Value entry =
          changed(types_[place->type].element, steps, [&] { return body_.lookup(place, key); });
      body_.assign(place, builtin(Builtin::insert, place->type, {place, key, entry}));
      return;
    }
    const bool is_checked =
        how_ != Body::Write::fresh && step.index && types_.is_sequence(place->type);
    const Value inner = is_checked
                            ? body_.element(place, body_.expect(step.index, Shape::integer, span_))
                            : step_from(body_, place, step);
    if (is_never(inner)) return;
    if (inner->form != Form::field && inner->form != Form::element) {
      refuse(step);
      return;
    }
    if (inner->operands[0] != place) {
      refuse(step);
      return;
    }
    write(inner, steps.subspan(1));
  }

  // The new entry for the first step.
  Value changed(TypeId type, Steps steps, const Producer& look_up) {
    if (steps.size() == 1) return body_.coerce(value_, type, span_);
    const Value found = look_up();
    Value entry = body_.spill(found->type == type ? found : present(found, steps[0].node->span));
    write(entry, steps.subspan(1));
    return entry;
  }

 private:
  Value present(const Value& optional, Span span) {
    return how_ == Body::Write::fresh ? body_.need(optional, span) : body_.unwrap(optional);
  }

  void replace(const Value& place) {
    Value value = body_.coerce(value_, place->type, span_);
    if (how_ != Body::Write::back && types_.holds_owned(place->type)) {
      Flow::Owner* owner = body_.owner_of(place);
      if (owner == nullptr || !std::exchange(owner->moved, false)) {
        value = body_.stable(value);
        body_.drop(place, span_);
      }
    }
    body_.assign(place, value);
  }

  void refuse(const Step& step) {
    body_.error("not_assignable", step.node->span,
                fmt::format("{} cannot be assigned", body_.quote(step.node->span)),
                "build a new value, and assign that");
  }

  Body& body_;
  TypeTable& types_;
  const Value& value_;
  Span span_;
  Body::Write how_;
};

void write_slot(Body& body, const Path& path, const Value& value, Span span, Body::Write how) {
  Slot& slot = *path.slot;
  const Steps steps = path.steps;
  const bool is_keyed = slot.layout != Slot::Layout::value;
  if (is_keyed && steps.empty()) {
    body.error("not_assignable", path.root->span,
               fmt::format("the slot `{}` cannot be replaced as a whole", slot.name),
               "change its entries with `set`, `push` and `delete`");
    return;
  }
  const Steps inside = steps.subspan(is_keyed ? 1 : 0);
  if (slot.value.open && !inside.empty()) {
    body.learn(slot.value, type_to_hold(body, slot.value.type, inside, value, true));
  }
  const Value key = is_keyed ? body.slot_key(slot, key_of(steps[0]), steps[0].node->span) : unit();
  const Span place = steps.empty() ? path.root->span : steps[0].node->span;
  if (slot.layout == Slot::Layout::list && how == Body::Write::fresh) {
    body.slot_entry(slot, key, place);
  }
  if (inside.empty()) {
    body.store(slot, key, value, span);
    return;
  }
  Writer writer(body, value, span, how);
  if (is_keyed) {
    const Value entry =
        writer.changed(body.rely(slot.value), steps, [&] { return body.load(slot, key); });
    body.store(slot, key, entry, span);
    return;
  }
  const Value entry = body.spill(body.whole(slot, place));
  writer.write(entry, inside);
  body.store(slot, key, entry, span);
}

}  // namespace

Value Body::member(const Node& node) {
  if (Value value = system_member(*this, node)) return value;
  const Node& base = node[0];
  if (Slot* slot = find_slot(node)) return whole(*slot, node.span);
  if (Slot* slot = find_slot(base); slot != nullptr && slot->layout != Slot::Layout::value) {
    if (node.text == "len" || node.text == "size" || node.text == "length") {
      Call size{.node = node, .name = "len", .arguments = node.children.first(1)};
      return call_slot(*slot, size);
    }
  } else if (const Cell* cell = find_cell(base)) {
    error("unknown_slot", node[1].span, fmt::format("`{}` has no slot `{}`", base.text, node.text),
          analyser.spell(node.text).among(cell->slots).fix_or_list("declare it in `memory`"));
    return nothing();
  } else if (slot == nullptr && base.is(Kind::name) && base.text == "caller" &&
             find_variable(base.text) == nullptr) {
    return caller(node);
  }
  return member_of(lower(base), node[1], base.span);
}

Value Body::member_of(const Value& whole, const Node& name, Span whole_span) {
  const Value value = need(whole, whole_span);
  if (is_never(value) || name.is(Kind::error)) return nothing();
  const ir::Type& type = types[value->type];
  if (const auto index = types.field_index(value->type, name.text)) return field(value, *index);
  if (Value found = type.kind == Shape::sum ? field_of_cases(*this, value, name) : nullptr) {
    return found;
  }
  const bool is_map = type.kind == Shape::map || types.is_loose(value->type);
  const bool is_size = name.text == "len" || name.text == "length" || name.text == "size";
  if ((is_size && (is_map || types.is_sequence(value->type) || value->type == TypeId::text)) ||
      (is_map && (name.text == "keys" || name.text == "values" || name.text == "entries"))) {
    const Node receiver{.span = whole_span};
    Call property{.node = name,
                  .name = is_size ? "len" : name.text,
                  .arguments = {&receiver, 1},
                  .receiver = value};
    return call_builtin(property);
  }
  if (type.kind == Shape::map && type.key == never) return zero(types.optional(never));
  if (has_member(types, value->type, name.text)) return lookup(value, text(name.text));
  unknown_field(value->type, type.fields, name);
  return nothing();
}

Value Body::index(const Node& node) {
  if (Slot* slot = find_slot(node[0]); slot != nullptr && slot->layout != Slot::Layout::value) {
    if (!may_read(slot->cell, node[0].span, "a slot")) return nothing();
    return slot_entry(*slot, slot_key(*slot, lower(node[1], {slot->key}), node[1].span), node.span);
  }
  Value base;
  const Values pair = in_order(2, [&](size_t at) {
    if (at == 0) return base = need(lower(node[0]), node[0].span);
    return lower(node[1], {is(base, Shape::map) ? types[base->type].key : never});
  });
  return index_of(pair[0], pair[1], node);
}

void Body::check_index(const Value& index, const Value& count, Span span) {
  const Value holds = is_constant(count)
                          ? lies_in(index, {0, count->number - 1})
                          : both(lies_in(index, {0, types[wide_exact].most}), less(index, count));
  if (!is_true(holds)) {
    check(holds, Failure::bounds, span, "bounds",
          fmt::format("the index of {} is out of bounds", quote(span)));
  }
}

Value Body::index_of(const Value& whole, const Value& index, const Node& node) {
  Value value = need(whole, node[0].span);
  if (is_never(value) || is_never(index)) return nothing();
  if ((is(value, Shape::record) || is(value, Shape::sum)) && is_text_literal(index)) {
    const bool is_missing =
        types.is_loose(value->type) && !types.field_index(value->type, index->text);
    if (!is_missing) {
      return member_of(value, {.span = node[1].span, .text = index->text}, node[0].span);
    }
  }
  value = as_map(value);
  if (is(value, Shape::map)) {
    const TypeId key = types[value->type].key;
    return key == never ? zero(types.optional(never))
                        : lookup(value, as_key(index, key, node[1].span));
  }
  if (!is(value, Shape::array) && value->type != TypeId::text) {
    value = expect(value, Shape::list, node[0].span);
  }
  if (is_never(value)) return value;
  Value position = shared(expect(index, Shape::integer, node[1].span));
  if (is_never(position)) return position;
  value = value->form == Form::make ? spill(value) : shared(value);
  if (is(value, Shape::array) && is_false(lies_in(position, {0, types[value->type].length - 1})) &&
      !expects_failure) {
    error("out_of_range", node[1].span,
          fmt::format("`{}` has no element {}", types.name(value->type), position->number),
          fmt::format("use an index from 0 to {}", types[value->type].length - 1));
  }
  check_index(position, count_of(value), node.span);
  if (value->type != TypeId::text) return element(value, position);
  const Value first = coerce(position, TypeId::integer, node[1].span);
  return builtin(Builtin::slice, TypeId::text, {value, first, plus(first, 1, node.span)});
}

std::optional<Path> Body::path_of(const Node& node) {
  if (Slot* slot = find_slot(node)) return Path{.root = &node, .slot = slot};
  if (Variable* variable = node.is(Kind::name) ? find_variable(node.text) : nullptr) {
    return Path{&node, variable};
  }
  if (!node.is(Kind::member) && !node.is(Kind::index)) return std::nullopt;
  std::optional<Path> path = path_of(node[0]);
  if (path) path->steps.push_back({&node, node.is(Kind::index) ? stable(lower(node[1])) : nullptr});
  return path;
}

Value Body::read(const Path& path) {
  Steps steps = path.steps;
  Value value;
  if (path.slot == nullptr) {
    value = use(*path.variable, path.root->span);
  } else if (path.slot->layout == Slot::Layout::value || steps.empty() || !steps[0].index) {
    value = whole(*path.slot, path.root->span);
  } else {
    if (!may_read(path.slot->cell, path.root->span, "a slot")) return nothing();
    const Span span = steps[0].node->span;
    value = slot_entry(*path.slot, slot_key(*path.slot, steps[0].index, span), span);
    steps = steps.subspan(1);
  }
  for (const Step& step : steps) value = step_from(*this, value, step);
  return value;
}

Want Body::want_for(const Path& path) {
  const Steps steps = path.steps;
  if (path.slot == nullptr) {
    const TypeId type = type_after(types, path.variable->value->type, steps);
    return path.variable->origin == nullptr ? firm(type) : Want{type};
  }
  const size_t keys = path.slot->layout == Slot::Layout::value ? 0 : 1;
  const TypeId type =
      steps.size() < keys ? never : type_after(types, rely(path.slot->value), steps.subspan(keys));
  return path.slot->value.open ? Want{type} : firm(type);
}

bool Body::may_change(const Path& path) {
  if (path.slot != nullptr) return may_write(path.slot->cell, path.root->span, "change a slot");
  const Variable& variable = *path.variable;
  if (variable.writable && variable.index >= context.writable) return true;
  const char* place = variable.index < context.writable ? context.purity.place : nullptr;
  error("not_assignable", path.root->span,
        place != nullptr ? fmt::format("{} cannot change `{}`", place, variable.name)
                         : fmt::format("`{}` cannot be changed here", variable.name),
        variable.is_view ? "it only borrows its value; take it as `&mut`"
                         : "copy it with `let` first");
  return false;
}

void Body::write(const Path& path, const Value& value, Span span, Write how) {
  if (!may_change(path)) return;
  ++changes;
  if (how != Write::back) take(value, span);
  if (path.slot != nullptr) {
    write_slot(*this, path, value, span, how);
    return;
  }
  Variable& variable = *path.variable;
  if (!path.steps.empty() && is_never(use(variable, path.root->span))) return;
  if (widens(path, value)) return;
  note_change(variable.value);
  Writer(*this, value, span, how).write(variable.value, path.steps);
}

// If so, the routine will be lowered again, and what is written meanwhile does not matter.
bool Body::widens(const Path& path, const Value& value) {
  Variable* variable = path.variable;
  if (variable == nullptr || variable->origin == nullptr) return false;
  const TypeId wider = type_to_hold(*this, variable->value->type, path.steps, value, false);
  if (wider == variable->value->type) return false;
  routine.variables[variable->origin] = wider;
  routine.stale = true;
  routine.last_learnt = path.root->span;
  variable->value = local(wider, variable->name);
  return true;
}

void Body::assignment(const Node& node) {
  const std::optional<Path> path = path_of(node[0]);
  if (!path) {
    const Node* root = &node[0];
    while (root->is(Kind::member) || root->is(Kind::index)) root = &(*root)[0];
    if (!is_never(lower(*root))) {
      error("not_assignable", node[0].span,
            fmt::format("{} cannot be assigned", quote(node[0].span)),
            "assign to a variable or a slot, or to a part of one");
    }
    lower(node[1]);
  } else if (node.text == "=") {
    write(*path, lower(node[1], want_for(*path)), node[1].span, Write::fresh);
  } else {
    const uint64_t before = changes;
    const Values pair = in_order(
        2, [&](size_t at) { return at == 0 ? need(read(*path), node[0].span) : lower(node[1]); });
    const Value result = operate(node.text.substr(0, node.text.size() - 1), pair[0], pair[1],
                                 node[0].span, node[1].span);
    if (is_never(pair[0])) return;
    write(*path, result, node.span, changes == before ? Write::update : Write::fresh);
  }
}

}  // namespace lockstep::sema

// Reading and writing slots, with the invariants and other rules that each write must keep.
#include "sema/body.h"

namespace lockstep::sema {
namespace {

using Layout = Slot::Layout;

Value size_of(Body& body, const Slot& slot) {
  const Value size = body.local(TypeId::integer);
  body.emit(Act::size, slot.id, {}, size);
  return within(size, {0, INT64_MAX});
}

// What an invariant or a property sees at a key. One value is never absent.
Value entry_at(Body& body, Slot& slot, const Value& key) {
  if (slot.layout != Layout::value) return body.load(slot, key);
  return body.or_else(body.load(slot, unit()), body.zero(slot.value.type));
}

bool allows_absence(const Invariant& invariant, const Slot* slot) {
  return std::ranges::count(invariant.defaulted, slot) != 0;
}

Value holds(Body& body, const Invariant& invariant, Slot& slot, const Value& key,
            const Value& value) {
  Context inner = body.pure_context("an invariant");
  inner.cell = slot.cell;
  inner.may_read_store = false;
  return body.isolated(inner, [&] {
    body.bind({"key", key});
    body.bind({"value", value});
    if (invariant.reads_size) body.bind({"size", size_of(body, slot)});
    if (invariant.reads_status) {
      body.bind({"status",
                 body.status(slot.cell->regions[0], body.as_key(key, TypeId::text, body.here))});
    }
    for (Slot* other : invariant.slots) {
      body.bind({other->name, other == &slot ? value : entry_at(body, *other, key)});
    }
    return body.condition(*invariant.condition);
  });
}

void check_invariant(Body& body, const Invariant& invariant, Slot& slot, const Value& key,
                     const Value& value, Span span) {
  body.check(
      holds(body, invariant, slot, key, value), Failure::invariant, span, "invariant",
      fmt::format("the invariant {} would be violated", body.quote(invariant.condition->span)));
}

// Where no value is being written, an invariant applies only if the entries that it needs exist.
void check_stored(Body& body, const Invariant& invariant, Slot& slot, const Value& key,
                  const Value& entry, Span span) {
  const bool needs_entry = !allows_absence(invariant, &slot) && body.is(entry, Shape::optional);
  Values present = {needs_entry ? is_present(entry) : boolean(true)};
  for (Slot* other : invariant.slots) {
    if (other != &slot && other->layout != Layout::value && !allows_absence(invariant, other)) {
      present.push_back(is_present(body.load(*other, key)));
    }
  }
  body.when(all_of(present), [&] {
    check_invariant(body, invariant, slot, key, needs_entry ? body.unwrap(entry) : entry, span);
  });
}

Value rises(Body& body, const Monotonic& rule, Value before, Value after) {
  for (const Node* member : rule.fields) {
    before = body.member_of(before, (*member)[1], (*member)[0].span);
    after = is_never(before) ? before : body.member_of(after, (*member)[1], (*member)[0].span);
  }
  return is_never(before) ? boolean(true) : less_equal(before, after);
}

void check_immutable(Body& body, const Slot& slot, const Value& is_new, Span span) {
  if (!slot.immutable) return;
  body.check(is_new, Failure::refusal, span, "immutable",
             fmt::format("`{}` is immutable, and already has this entry", slot.name));
}

void check_rise(Body& body, const Monotonic& rule, const Value& holds, Span span) {
  body.check(holds, Failure::monotonic, span, std::string(rule.name),
             fmt::format("this write goes back, against {}", body.quote(rule.span)));
}

void erase(Body& body, Slot& slot, const Value& key, Span span, bool compensates = false) {
  const auto applies = [&](const Invariant* invariant) {
    return invariant->reads_size || ((invariant->reads_status || invariant->slots.size() > 1) &&
                                     allows_absence(*invariant, &slot));
  };
  const bool is_watched =
      slot.immutable || !slot.monotonics.empty() || std::ranges::any_of(slot.invariants, applies);
  const Value old = is_watched ? body.load(slot, key) : body.zero(body.types.optional(never));
  check_immutable(body, slot, negation(is_present(old)), span);
  for (const Monotonic& rule : slot.monotonics) {
    check_rise(body, rule, either(boolean(compensates), negation(is_present(old))), span);
  }
  body.emit(Act::erase, slot.id, {key});
  for (const Invariant* invariant : slot.invariants) {
    if (!applies(invariant)) continue;
    body.when(is_present(old), [&] {
      check_stored(body, *invariant, slot, key,
                   allows_absence(*invariant, &slot) ? body.zero(old->type) : old, span);
    });
  }
}

void remove(Body& body, Slot& slot, const Value& key, Span span) {
  if (slot.layout == Layout::map) {
    erase(body, slot, key, span);
    return;
  }
  const Value size = size_of(body, slot);
  const Value index = body.stable(key);
  body.check_index(index, size, span);
  const Value last = body.plus(size, -1, span);
  body.count(index, last, [&](const Value& at) {
    const Value next = body.load(slot, body.plus(at, 1, span));
    body.store(slot, at, next->type == slot.value.type ? next : body.need(next, span), span);
  });
  erase(body, slot, last, span);
}

// One call of a method on a slot. Its first argument is the slot.
Value change(Body& body, Slot& slot, Call& call) {
  const std::string_view name = call.name;
  const Span span = call.node.span;
  const bool is_keyed = name != "push" && slot.layout != Layout::value;
  const size_t count =
      (is_keyed ? 1 : 0) + (name == "delete" ? 0 : 1) + (name == "compensate" ? 1 : 0);
  Call rest{.node = call.node, .arguments = call.arguments.subspan(1)};
  if (!body.has_arguments(call, count + 1, count + 1) ||
      !body.may_write(slot.cell, span, "change a slot")) {
    return body.give_up(rest);
  }
  const Values values = body.in_order(count, [&](size_t at) {
    const Node& node = rest.arguments[at];
    if (at == 0 && is_keyed) return body.slot_key(slot, body.lower(node, {slot.key}), node.span);
    if (at + 1 == count && name == "compensate") return to_text(body.lower(node));
    return body.lower(node, slot.value.open ? Want{slot.value.type} : firm(slot.value.type));
  });
  const Value key = is_keyed ? values[0] : name == "push" ? size_of(body, slot) : unit();
  ++body.changes;
  if (name == "delete") {
    remove(body, slot, key, span);
    return unit();
  }
  const Value& value = values[is_keyed ? 1 : 0];
  if (slot.layout == Layout::list && is_keyed) body.check_index(key, size_of(body, slot), span);
  if (name == "compensate" && value->type == TypeId::unit && slot.layout == Layout::map) {
    erase(body, slot, key, span, true);
  } else {
    body.store(slot, key, value, rest.arguments[is_keyed ? 1 : 0].span, name == "compensate");
  }
  if (name == "compensate") body.emit(Act::compensate, slot.id, {values.back()});
  return unit();
}

}  // namespace

Value Body::load(Slot& slot, const Value& key) {
  Value entry = local(types.optional(rely(slot.value)));
  emit(Act::load, slot.id, {key}, entry);
  return entry;
}

Value Body::whole(Slot& slot, Span span) {
  if (!may_read(slot.cell, span, "a slot")) return nothing();
  if (slot.layout == Layout::value) return entry_at(*this, slot, unit());
  const Value all = local(types.map(slot.key, rely(slot.value)));
  emit(Act::scan, slot.id, {}, all);
  return slot.layout == Layout::map ? all
                                    : builtin(Builtin::values, types.list(slot.value.type), {all});
}

Value Body::slot_key(Slot& slot, const Value& key, Span span) {
  return shared(as_key(key, slot.key, span));
}

// `slot[key]`: an optional for a map, and an element for a list.
Value Body::slot_entry(Slot& slot, const Value& key, Span span) {
  if (slot.layout == Layout::list) check_index(key, size_of(*this, slot), span);
  const Value entry = load(slot, key);
  return slot.layout == Layout::map ? entry : or_else(entry, zero(slot.value.type));
}

// `span` is that of the value, and `here` that of the write.
void Body::store(Slot& slot, const Value& key, const Value& value, Span span, bool compensates) {
  if (slot.value.open) {
    learn(slot.value,
          widened(slot.value.type, is(value, Shape::optional) ? unwrap(value) : value, true));
  }
  const Value entry = shared(coerce(value, rely(slot.value), span));
  const bool rules_apply = !slot.monotonics.empty() && !compensates;
  const Value old = slot.immutable || rules_apply ? load(slot, key) : nullptr;
  if (old) check_immutable(*this, slot, negation(is_present(old)), here);
  for (const Monotonic& rule : rules_apply ? slot.monotonics : std::span<Monotonic>()) {
    const Value before = slot.layout == Layout::value ? or_else(old, zero(entry->type))
                         : old->type == entry->type   ? old
                                                      : unwrap(old);
    const Value exists = slot.layout == Layout::value ? boolean(true) : is_present(old);
    check_rise(*this, rule,
               conditional(
                   exists, [&] { return rises(*this, rule, before, entry); }, boolean(true)),
               here);
  }
  // The store itself gives the size afterwards. A refusal undoes it.
  for (const bool is_after : {false, true}) {
    if (is_after) emit(Act::store, slot.id, {key, entry});
    for (const Invariant* invariant : slot.invariants) {
      if (invariant->reads_size == is_after) {
        check_invariant(*this, *invariant, slot, key, entry, here);
      }
    }
  }
}

Value Body::call_slot(Slot& slot, Call& call) {
  const std::string_view name = call.name;
  const bool is_keyed = slot.layout != Layout::value;
  if (name == "compensate" || (name == "push" && slot.layout == Layout::list) ||
      (name == "set" && (is_keyed || call.arguments.size() == 2)) ||
      (name == "delete" && is_keyed)) {
    return change(*this, slot, call);
  }
  if (name == "get" && !is_keyed && call.arguments.size() == 1) return whole(slot, call.node.span);
  const bool is_size = name == "len" || name == "size";
  if (!is_keyed || (!is_size && name != "get" && name != "has" &&
                    (name != "contains" || slot.layout != Layout::map))) {
    return nullptr;
  }
  if (!has_arguments(call, is_size ? 1 : 2, is_size ? 1 : 2) ||
      !may_read(slot.cell, call.arguments[0].span, "a slot")) {
    return nothing();
  }
  if (is_size) return size_of(*this, slot);
  // For `key in slot`, the key has been lowered first.
  const Value key =
      slot_key(slot, call.receiver ? call.receiver : lower(call.arguments[1], {slot.key}),
               call.arguments[1].span);
  if (name == "get") return load(slot, key);
  if (!types.is(rely(slot.value), Shape::optional)) return is_present(load(slot, key));
  const Value all = local(types.map(slot.key, slot.value.type));
  emit(Act::scan, slot.id, {}, all);
  return builtin(Builtin::has, TypeId::boolean, {all, key});
}

Value Body::next_id(Call& call) {
  if (analyser.system) {
    error("system_form", call.node.span, "a system has no `next_id`", "keep a counter in `memory`");
    return nothing();
  }
  Cell* cell = context.cell;
  if (cell == nullptr && routine.role == Routine::Role::test && analyser.cells.size() == 1) {
    cell = &analyser.cells.begin()->second;
  }
  if (!may_write(cell, call.node.span, "use `next_id`")) return nothing();
  if (cell == nullptr) {
    error("ambiguous_name", call.node.span, "each cell has its own `next_id`",
          "call a handler of the cell");
    return nothing();
  }
  if (cell->next_id == nullptr) {
    const char* name = cell->slots.contains("next_id") || cell->region_names.contains("next_id")
                           ? "next_id.counter"
                           : "next_id";
    cell->next_id = &analyser.add_slot(*cell, name, call.node.span,
                                       {.layout = Layout::value, .value = {TypeId::integer}});
  }
  Value next = plus(entry_at(*this, *cell->next_id, unit()), 1, call.node.span);
  // No program can bound this counter, so its overflow is no obligation.
  analyser.program.checks.back().kind = Failure::refusal;
  emit(Act::store, cell->next_id->id, {unit(), next});
  return next;
}

void Body::check_moved(Cell& cell, const Value& id, Span span) {
  for (const auto& [invariant, slot] : cell.on_move) {
    const auto check_at = [&, invariant = invariant, slot = slot](const Value& key) {
      check_stored(*this, *invariant, *slot, key, load(*slot, key), span);
    };
    if (slot->key != TypeId::integer) {
      check_at(retyped(id, slot->key));
      continue;
    }
    const Value number = spill(builtin(Builtin::parse, types.optional(TypeId::integer), {id}));
    when(is_present(number), [&] { check_at(unwrap(number)); });
  }
}

void Body::invariant_predicate(const Invariant& invariant, Slot& slot) {
  const Value key = parameter(slot.key, "key");
  const Value value = parameter(rely(slot.value), "value");
  emit(Act::finish, {holds(*this, invariant, slot, key, value)});
}

void Body::check_monotonic(const Monotonic& rule, Slot& slot) {
  const Value entry = local(rely(slot.value));
  rises(*this, rule, entry, entry);
}

}  // namespace lockstep::sema

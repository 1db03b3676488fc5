// Owned values. Each has one owner, a local, which is known to be live or moved at every point.
#include "sema/body.h"

namespace lockstep::sema {
namespace {

// The second argument of `drop`: the running machine's `self`, or its one field of that type.
Value resource_for(Body& body, const Routine& dropper, Span span) {
  const TypeId type = dropper.parameters[1].type.type;
  const std::vector<Parameter>& own = body.routine.parameters;
  const bool has_self = !own.empty() && own[0].node->text == "self";
  Value self = has_self ? term(Form::local, own[0].type.type) : unit();
  if (self->type == type || type == never || is_never(self)) return self;
  const std::vector<ir::Field>& fields = body.types[self->type].fields;
  if (std::ranges::count(fields, type, &ir::Field::type) == 1) {
    return body.field(self, std::ranges::find(fields, type, &ir::Field::type) - fields.begin());
  }
  const std::string name = body.types.name(type);
  body.error(
      "cannot_drop", span,
      fmt::format("dropping this calls `{}`, which needs one `{}`", dropper.name, name),
      fmt::format("make this a machine of `{0}`, or of a type with one field of type `{0}`", name));
  return nothing();
}

void call_drop(Body& body, Routine& dropper, const Value& value, Span span) {
  if (body.routine.role != Routine::Role::machine) {
    body.error("cannot_drop", span,
               fmt::format("this `{}` is owned, and only a machine can drop it",
                           body.types.name(value->type)),
               "return it, take it with `&`, or make this a `machine`");
    return;
  }
  Values arguments = {value};
  if (dropper.parameters.size() == 2) arguments.push_back(resource_for(body, dropper, span));
  if (!is_place(value) || (arguments.size() == 2 && reads_local(value, 0))) {
    arguments[0] = body.spill(value);
  }
  for (const Value& argument : arguments) body.note_change(argument);
  body.invoke(dropper, arguments, span);
}

}  // namespace

Flow::Owner* Body::owner_of(const Value& value) {
  if (value->form != Form::local || !types.holds_owned(value->type)) return nullptr;
  analyser.spend(flow.owners.size() / 16);
  const auto found = std::ranges::find(flow.owners, value->index,
                                       [](const Flow::Owner& owner) { return owner.value->index; });
  return found == flow.owners.end() ? nullptr : &*found;
}

// Makes the present scope the owner of a new value.
Value Body::adopt(const Value& value, Span span) {
  if (!types.holds_owned(value->type) || context.purity.place != nullptr) return value;
  return flow.owners
      .emplace_back(Flow::Owner{value->form == Form::local ? value : spill(value), span})
      .value;
}

void Body::take(const Value& value, Span span) {
  if (!types.holds_owned(value->type) || context.purity.place != nullptr || !flow.reachable) return;
  if (value->form == Form::zero) return;
  if (value->form == Form::unwrap || (value->form == Form::make && is(value, Shape::optional))) {
    take(value->operands[0], span);
    return;
  }
  Flow::Owner* owner = owner_of(value);
  if (owner == nullptr) {
    error("cannot_move", span,
          fmt::format("this `{}` belongs to something else, so it cannot move",
                      types.name(value->type)),
          "pass it with `&` or `&mut`, or keep it in a variable of its own");
  } else if (std::exchange(owner->moved, true)) {
    error("use_after_move", span, "this value has already been moved", "move it only once");
  }
}

void Body::drop(const Value& value, Span span, const Values& kept) {
  if (!types.holds_owned(value->type) ||
      std::ranges::any_of(kept, [&](const Value& part) { return same(part, value); })) {
    return;
  }
  analyser.spend(1);
  const ir::Type& type = types[value->type];
  if (type.kind == Shape::optional) {
    when(is_present(value), [&] { drop(unwrap(value), span, kept); });
    return;
  }
  Value whole = value;
  if (Routine** dropper = find_in(analyser.drops, value->type)) {
    if (!is_place(whole)) whole = spill(whole);
    call_drop(*this, **dropper, whole, span);
  }
  for (uint32_t which = 0; which < type.cases.size(); ++which) {
    when(is_case(whole, which), [&] {
      for (size_t at = type.cases[which].fields.size(); at-- > 0;) {
        drop(payload(whole, which, at), span, kept);
      }
    });
  }
  for (size_t at = type.fields.size(); at-- > 0;) drop(field(whole, at), span, kept);
}

// Newest first. The owners stay as they are, since other paths may go on.
void Body::drop_down_to(size_t count) {
  for (size_t at = flow.owners.size(); flow.reachable && at-- > count;) {
    if (!flow.owners[at].moved) drop(flow.owners[at].value, flow.owners[at].span);
  }
}

// What one arm has moved, the others drop.
void Body::reconcile(std::vector<Arm>& arms) {
  flow.reachable = std::ranges::any_of(arms, [](const Arm& arm) { return arm.after.reachable; });
  for (size_t at = flow.owners.size(); at-- > 0;) {
    Flow::Owner& owner = flow.owners[at];
    owner.moved = std::ranges::any_of(
        arms, [&](const Arm& arm) { return arm.after.reachable && arm.after.owners[at].moved; });
    for (Arm& arm : arms) {
      if (!owner.moved || !arm.after.reachable || arm.after.owners[at].moved) continue;
      const Setting into(block, &arm.body);
      arm.value = stable(arm.value);
      drop(owner.value, owner.span);
    }
  }
}

// At the end of a turn, every owner must be as it was before the loop.
void Body::return_to(const Flow& entry) {
  drop_down_to(entry.owners.size());
  for (size_t at = entry.owners.size(); at-- > 0;) {
    const Flow::Owner& owner = flow.owners[at];
    if (entry.owners[at].moved && !owner.moved) drop(owner.value, owner.span);
    if (entry.owners[at].moved || !owner.moved) continue;
    error("moved_in_loop", owner.span,
          "this value is moved inside a loop, so another turn would lack it",
          "give it a new value in the same turn, or move it after the loop");
  }
}

}  // namespace lockstep::sema

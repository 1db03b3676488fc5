// The memory, the disk and the lifecycles of a cell that is a node.
#include "sema/system.h"

namespace lockstep::sema {
namespace {

const ir::System::Role& role_of(const Body& body) {
  static const ir::System::Role none;
  const auto* role = role_named(body.analyser, body.routine.cell->node->text);
  return role != nullptr ? *role : none;
}

// Code that is lowered only for its errors has no parameters.
Value memory_of(Body& body) {
  if (!body.node_memory) body.node_memory = body.local(role_of(body).memory);
  return body.node_memory;
}

void bind_fields(Body& body, const Value& record, bool writable) {
  Term on_entry = *record;
  on_entry.on_entry = true;
  const Value old = make_term(std::move(on_entry));
  const std::vector<ir::Field>& fields = body.types[record->type].fields;
  for (uint32_t at = 0; at < fields.size(); ++at) {
    const std::string_view name = fields[at].name;
    const auto& regions = body.routine.cell->regions;
    if (body.find_variable(name) || std::ranges::count(regions, name, &Region::name)) continue;
    body.bind({.name = name,
               .value = body.field(record, at),
               .old = body.field(old, at),
               .writable = writable});
  }
}

Value lifecycle_field(Body& body, const Region& region, const Value& memory) {
  const auto index = body.types.field_index(memory->type, region.name);
  const Value field = index ? body.field(memory, *index) : nothing();
  return body.is(field, Shape::sum) ? field : nothing();
}

}  // namespace

bool is_node_handler(const Analyser& analyser, const Routine& routine) {
  return analyser.system && routine.role == Routine::Role::handler;
}

bool is_applier(const Routine& routine) {
  return routine.node != nullptr && is_applier(*routine.node);
}

void take_memory(Body& body) {
  if (!is_node_handler(body.analyser, body.routine)) return;
  const ir::System::Role& role = role_of(body);
  body.routine.writes = true;
  body.node_memory = is_applier(body.routine) ? body.parameter(role.disk, "_disk", true)
                                              : body.parameter(role.memory, "_memory", true);
  bind_memory(body);
  if (body.routine.name == "start") bind_fields(body, body.parameter(role.disk, "_disk"), false);
}

void bind_memory(Body& body) {
  if (body.node_memory) bind_fields(body, body.node_memory, true);
}

Values with_memory(Body& body, const Routine& callee, const Values& arguments, Span span) {
  if (!is_node_handler(body.analyser, body.routine) || callee.cell != body.routine.cell ||
      is_applier(body.routine)) {
    body.error("misplaced_call", span,
               fmt::format("only the node's own `on` handlers can call `{}`", callee.name),
               "send a message, or move the code to a `fn`");
    return arguments;
  }
  Values all;
  for (const Value& argument : arguments) all.push_back(body.stable(argument));
  all.push_back(memory_of(body));
  body.note_change(all.back());
  return all;
}

Value node_status(Body& body, const Region& region, const Value& memory) {
  const Value field = lifecycle_field(body, region, memory ? memory : memory_of(body));
  const Value name = body.spill(text(""));
  for (uint32_t at = 0; !is_never(field) && at < body.types[field->type].cases.size(); ++at) {
    body.when(is_case(field, at),
              [&] { body.assign(name, text(body.types[field->type].cases[at].name)); });
  }
  Term status = *name;
  status.status = &region;
  return make_term(std::move(status));
}

void move_node(Body& body, const Region& region, const Value& from, const Value& to, Span span) {
  const Value field = lifecycle_field(body, region, memory_of(body));
  if (is_never(field) || is_never(to)) return;
  const Value current = node_status(body, region);
  Values edges;
  for (const auto& [ends, guard] : region.edges) {
    edges.push_back(both(equal(to, text(region.leaves[ends.first]->name)),
                         equal(current, text(region.leaves[ends.second]->name))));
  }
  const Value detail = concatenation(
      {text("the node is in `"), current, text("`, so this cannot take it to `"), to, text("`")});
  body.emit(Act::check, {both(any_of(edges), from ? equal(from, current) : boolean(true)), detail})
      .check = body.add_check(Failure::transition, span, "invalid_transition", "");
  const Value target = body.stable(to);
  const std::vector<ir::Case>& states = body.types[field->type].cases;
  for (uint32_t at = 0; at < states.size(); ++at) {
    body.when(equal(target, text(states[at].name)),
              [&] { body.assign(field, term(Form::make_case, field->type, {}, at)); });
  }
}

}  // namespace lockstep::sema

// The members of a cell: slots, invariants, handlers and commands.
#include "base/text.h"
#include "ir/rules.h"
#include "sema/body.h"

namespace lockstep::sema {
namespace {

// Counts each mention of a name, less those that allow for its absence.
void count_mentions(const Node& node, std::map<std::string_view, int>& bare) {
  if (node.is(Kind::name)) ++bare[node.text];
  if (node.is(Kind::binary) && node[0].is(Kind::name)) {
    const bool tests = (node.text == "==" || node.text == "!=") && node[2].is(Kind::unit);
    if (node.text == "??") --bare[node[0].text];
    if (tests) bare[node[0].text] = INT32_MIN / 2;
  }
  const bool is_call = node.is(Kind::call) || node.is(Kind::method) || node.is(Kind::pipe);
  const size_t first = is_call || node.is(Kind::entry) ? 1 : 0;
  for (const Node& child : node.is(Kind::member) ? node.children.first(1) : node.from(first)) {
    count_mentions(child, bare);
  }
}

std::string signature_of(const TypeTable& types, const std::vector<Parameter>& parameters) {
  std::vector<std::string> parts;
  parts.reserve(parameters.size());
  for (const Parameter& each : parameters) {
    parts.push_back(fmt::format("{}: {}", each.node->text, types.name(each.type.type)));
  }
  return joined(parts);
}

void adopt_types(Routine& handler, const std::vector<Parameter>& parameters) {
  for (size_t at = 0; at < parameters.size(); ++at) {
    if (handler.parameters[at].type.open) handler.parameters[at].type = parameters[at].type;
  }
}

}  // namespace

void Analyser::declare_cell(Cell& cell) {
  const std::span<const Node> members = cell.node->from(1);
  std::vector<std::pair<const Node*, std::vector<Slot*>>> sections;
  std::vector<std::string_view> events;
  Names<std::vector<const Node*>> clauses;
  Names<const Node*> signals;
  std::set<std::string_view> rules;
  for (const Node& member : members) {
    if (member.is(Kind::lifecycle)) {
      is_first(cell.region_names.insert(member.text).second, member[0], "a lifecycle");
    }
  }
  for (const Node& member : members) {
    if (member.is(Kind::lifecycle)) declare_lifecycle(cell, member);
    if (member.is(Kind::signal)) {
      is_first(signals.emplace(member.text, &member).second, member[0], "a signal");
    } else if (member.is(Kind::handler) && (member.number == 1 || member.number == 2)) {
      is_first(rules.insert(member.text).second, member[0], "a rule for");
      add_handler(cell, member, fmt::format("{}{}", ir::rule_prefix, member.text), false);
    } else if (member.is(Kind::handler)) {
      if (!clauses.contains(member[0].text)) events.push_back(member[0].text);
      clauses[member[0].text].push_back(&member);
    } else if (member.is(Kind::memory)) {
      const size_t first = slots.size();
      for (const Node& slot : member.children) declare_slot(cell, slot);
      sections.emplace_back(&member, std::vector<Slot*>());
      for (size_t at = first; at < slots.size(); ++at) sections.back().second.push_back(&slots[at]);
    }
  }
  for (const auto& [memory, section] : sections) {
    for (const Node& each : memory->children) {
      if (each.is(Kind::invariant)) declare_invariant(cell, each[0], section);
    }
  }
  for (const std::string_view event : events) {
    const Node** signal = find_in(signals, event);
    declare_event(cell, clauses[event], signal == nullptr ? nullptr : *signal);
  }
  for (const auto& [name, signal] : signals) {
    if (cell.handlers.contains(name)) continue;
    error("unknown_handler", (*signal)[0].span,
          fmt::format("the face lists `{}`, but `{}` has no such handler", name, cell.node->text),
          spell(name).among(cell.handlers).fix(fmt::format("add `on {}(...) {{ }}`", name)));
  }
}

Slot& Analyser::add_slot(Cell& cell, std::string_view name, Span span, Slot slot) {
  slot.cell = &cell;
  slot.id = program.slots.add({.kind = slot.layout,
                               .name = fmt::format("{}.{}", cell.node->text, name),
                               .span = span,
                               .cell = cell.id,
                               .key = slot.key});
  return slots.emplace_back(std::move(slot));
}

void Analyser::declare_slot(Cell& cell, const Node& node) {
  static const std::array<std::string_view, 6> attributes = {
      "persistent", "consistent", "ephemeral", "local", "eventual", "immutable"};
  if (!node.is(Kind::slot) || !is_first(!cell.slots.contains(node.text), node[0], "a slot")) return;
  Slot slot{.name = node.text, .layout = Slot::Layout::value, .value = open_type(node[1])};
  const TypeId type = slot.value.type;
  if (types.is(type, Shape::map) || types.is(type, Shape::list)) {
    const bool is_map = types.is(type, Shape::map);
    slot.layout = is_map ? Slot::Layout::map : Slot::Layout::list;
    slot.key = is_map ? types[type].key : TypeId::integer;
    slot.value.type = types[type].element;
  } else if (type == never && node[1].text == "Map") {
    slot.layout = Slot::Layout::map;
    slot.key = TypeId::text;
  }
  if (types.holds_owned(type)) {
    error("owned_in_collection", node[1].span, "a slot cannot hold an owned value",
          "store a plain record");
    slot.value.type = never;
  }
  for (const Node& attribute : node.from(2)) {
    slot.immutable |= attribute.text == "immutable";
    if (attribute.is(Kind::error) || std::ranges::count(attributes, attribute.text) != 0) continue;
    error("unknown_attribute", attribute.span,
          fmt::format("the slot attribute `{}` is not supported", attribute.text),
          spell(attribute.text).among(attributes, std::identity()).fix("remove it"));
  }
  // Each slot needs a stored name of its own.
  const std::string stored =
      fmt::format("{}{}", node.text, cell.region_names.contains(node.text) ? ".memory" : "");
  Slot& added = add_slot(cell, stored, node[0].span, std::move(slot));
  cell.slots[node.text] = &added;
  slots_named[node.text].push_back(&added);
}

void Analyser::declare_invariant(Cell& cell, const Node& condition,
                                 const std::vector<Slot*>& section) {
  std::map<std::string_view, int> bare;
  count_mentions(condition, bare);
  Invariant& invariant = cell.invariants.emplace_back(Invariant{&condition});
  for (const auto& [name, count] : bare) {
    Slot** slot = find_in(cell.slots, name);
    if (slot != nullptr) invariant.slots.push_back(*slot);
    if (slot != nullptr && count <= 0) invariant.defaulted.push_back(*slot);
    invariant.reads_size |= slot == nullptr && name == "size";
    invariant.reads_status |= slot == nullptr && name == "status" && !cell.regions.empty();
  }
  for (Slot* slot : invariant.slots.empty() ? section : invariant.slots) {
    attach_invariant(cell, invariant, *slot);
  }
  if (invariant.slots.empty() && section.empty()) {
    add_checker(&cell, condition.span, [&condition](Body& body) { body.condition(condition); });
  }
}

void Analyser::attach_invariant(Cell& cell, const Invariant& invariant, Slot& slot) {
  spend(50);
  const Span span = invariant.condition->span;
  const auto clashes = [&](const Slot* other) {
    return other->layout != Slot::Layout::value && slot.layout != Slot::Layout::value &&
           other->key != slot.key;
  };
  const bool is_keyed_by_id = slot.layout == Slot::Layout::map &&
                              (slot.key == TypeId::integer || types.is(slot.key, Shape::text));
  const bool is_alone = slot.layout == Slot::Layout::value;
  const bool has_keyed = std::ranges::any_of(
      invariant.slots, [](const Slot* other) { return other->layout != Slot::Layout::value; });
  if (std::ranges::any_of(invariant.slots, clashes) || (is_alone && has_keyed) ||
      (invariant.reads_status && !is_keyed_by_id)) {
    if (slot.key == never) return;
    error("invariant_keys", span,
          "an invariant reads its slots, and `status`, at one key, but these have no key in common",
          "state it as a `property`, or `require` it in the handlers");
    return;
  }
  slot.invariants.push_back(&invariant);
  if (invariant.reads_status && (invariant.slots.empty() || invariant.slots[0] == &slot)) {
    cell.on_move.emplace_back(&invariant, &slot);
  }
  const auto define = [&invariant, &slot](Body& body) {
    body.invariant_predicate(invariant, slot);
  };
  if (invariant.reads_size || invariant.reads_status || invariant.slots.size() > 1) {
    add_checker(&cell, span, define);
    return;
  }
  std::vector<ir::FunctionId>& listed = program.slots[slot.id].invariants;
  const Routine& predicate =
      add_routine({.role = Routine::Role::predicate,
                   .name = fmt::format("{}_invariant_{}", slot.name, listed.size() + 1),
                   .span = span,
                   .cell = &cell,
                   .define = define,
                   .result = {TypeId::boolean}});
  listed.push_back(*predicate.id);
}

Routine& Analyser::add_handler(Cell& cell, const Node& node, std::string name, bool may_infer) {
  Routine& handler = add_routine({
      .role = Routine::Role::handler,
      .name = std::move(name),
      .node = &node,
      .span = node[0].span,
      .cell = &cell,
      .define = &Body::define_function,
      .parameters = parameters_of(node[1], TypeId::unit, may_infer, node[4]),
      .result = open_type(node[2]),
      .is_damaged = std::ranges::count(node[1].children, Kind::error, &Node::kind) != 0,
  });
  for (Parameter& parameter : handler.parameters) {
    if (!parameter.by_reference && !types.holds_owned(parameter.type.type)) continue;
    error("handler_parameter", parameter.node->span,
          "a handler's parameter cannot be `&mut` or owned", "take a plain value");
    parameter = {parameter.node};
  }
  return handler;
}

void Analyser::declare_event(Cell& cell, const std::vector<const Node*>& clauses,
                             const Node* signal) {
  const Node& first = *clauses[0];
  const std::string_view name = first[0].text;
  const bool is_plain = clauses.size() == 1 && first[5].size() == 0;
  Routine& handler = add_handler(cell, first, std::string(name), is_plain && name.starts_with('_'));
  cell.handlers[name] = &handler;
  handlers_named[name].push_back(&handler);
  if (signal != nullptr) apply_signal(handler, *signal);
  if (is_plain) return;

  std::vector<Routine*> parts;
  bool has_default = false;
  for (const Node* node : clauses) {
    const Node& states = (*node)[5];
    const std::string where =
        states.size() == 0 ? "otherwise" : fmt::format("in_{}", states[0].text);
    Routine& part = add_handler(cell, *node, fmt::format("_{}_{}", name, where), false);
    if (signal != nullptr) apply_signal(part, *signal);
    if (states.size() == 0 &&
        !is_first(!std::exchange(has_default, true), (*node)[0], "a handler")) {
      continue;
    }
    if (expect_parameters(part, handler.parameters, part.span, "its first clause")) {
      parts.push_back(&part);
    }
  }
  handler.define = [parts](Body& body) { body.define_event(parts); };
}

void Analyser::apply_signal(Routine& handler, const Node& signal) {
  if (std::ranges::count(signal[1].children, Kind::error, &Node::kind) == 0) {
    expect_parameters(handler, parameters_of(signal[1], TypeId::unit, true), handler.span,
                      "the face");
  }
  if (!signal[2] || (*handler.node)[2]) return;
  handler.result = open_type(signal[2]);
  if (!handler.result.open) handler.face = handler.result.type;
  handler.result.open = true;
}

bool Analyser::expect_parameters(const Routine& handler, const std::vector<Parameter>& parameters,
                                 Span span, std::string_view whose) {
  const auto agree = [&](const Parameter& a, const Parameter& b) {
    return a.type.type == b.type.type || types.has_holes(a.type.type) ||
           types.has_holes(b.type.type);
  };
  if (std::ranges::equal(handler.parameters, parameters, agree)) return true;
  if (!handler.is_damaged) {
    const std::string_view name = (*handler.node)[0].text;
    error("signature_mismatch", span,
          fmt::format("the parameters of the handler `{}` do not match {}", name, whose),
          fmt::format("write `on {}({})`", name, signature_of(types, parameters)));
  }
  return false;
}

void Analyser::declare_command(Cell& cell, const Node& node) {
  if (!is_first(!commands.contains(node.text), node[0], "a command")) return;
  if (cell.outside) {
    error("misplaced_effect", node[0].span, "an outside cell cannot have commands",
          "declare it in the cell that dispatches it");
    return;
  }
  Command& command = commands[node.text];
  command = {.node = &node, .parameters = parameters_of(node[1], TypeId::unit, false)};
  command.id = program.commands.add({.name = std::string(node.text),
                                     .span = node[0].span,
                                     .cell = cell.id,
                                     .parameters = record_of(command.parameters),
                                     .outcome = node[2] ? type_of(node[2]) : TypeId::unit});
  if (std::ranges::count(node[1].children, Kind::error, &Node::kind) == 0) {
    connect_command(cell, command);
  }
}

void Analyser::connect_command(Cell& cell, const Command& command) {
  static const Node outcome{.text = "outcome"};
  ir::Command& declared = program.commands[command.id];
  const std::string whose = fmt::format("the command `{}`", declared.name);
  for (Routine* model : handlers_named[command.node->text]) {
    if (!model->cell->outside || !is_first(!declared.model, (*model->node)[0], "a model of")) {
      continue;
    }
    declared.model = model->id;
    if (expect_parameters(*model, command.parameters, model->span, whose)) {
      adopt_types(*model, command.parameters);
    }
    const TypeId stated = model->face.value_or(model->result.type);
    if (!types.has_holes(stated) && !types.has_holes(declared.outcome) &&
        stated != declared.outcome) {
      error("signature_mismatch", model->span,
            fmt::format("the result of `{}` is not the outcome of {}", model->name, whose),
            fmt::format("make it `{}`", types.name(declared.outcome)));
    }
    model->result = {declared.outcome};
    model->face.reset();
  }
  const Node& name = (*command.node)[3];
  if (!name.is(Kind::name)) return;
  Routine** then = find_in(cell.handlers, name.text);
  if (then == nullptr) {
    error("unknown_handler", name.span,
          fmt::format("`{}` has no handler `{}`", cell.node->text, name.text),
          spell(name.text).among(cell.handlers).fix("add one, which gets the outcome"));
    return;
  }
  (*then)->is_for_host = true;
  declared.then = (*then)->id;
  std::vector<Parameter> expected = command.parameters;
  if (declared.outcome != TypeId::unit || (*then)->parameters.size() == expected.size() + 1) {
    expected.push_back({&outcome, {declared.outcome}});
  }
  if (expect_parameters(**then, expected, (*then)->span, whose + " and its outcome")) {
    adopt_types(**then, expected);
  }
}

Stage* Analyser::find_stage(Cell& cell, std::string_view name, Span span, bool only_warn) {
  if (Stage* stage = find_in(cell.stages, name)) return stage;
  const std::string cause =
      cell.regions.size() == 1
          ? fmt::format("the lifecycle `{}` has no state `{}`", cell.regions[0].name, name)
          : fmt::format("`{}` has no state `{}`", cell.node->text, name);
  const std::string fix = spell(name).among(cell.stages).fix_or_list("add it to the lifecycle");
  if (only_warn) {
    warning("unknown_state", span, cause, fix);
  } else {
    error("unknown_state", span, cause, fix);
  }
  return nullptr;
}

}  // namespace lockstep::sema

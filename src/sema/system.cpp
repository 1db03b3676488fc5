// What a system declares: its settings, its roles and their handlers.
#include "sema/system.h"

#include <lockstep/core.h>

namespace lockstep::sema {
namespace {

constexpr Integer most_subject_values = 256;

void refuse_form(Analyser& analyser, Span span, std::string cause, std::string fix) {
  analyser.error("system_form", span, std::move(cause), std::move(fix));
}

class Roles {
 public:
  explicit Roles(Analyser& analyser)
      : analyser_(analyser), types_(analyser.types), system_(*analyser.system) {}

  void add(const Node& name) {
    Cell* cell = find_in(analyser_.cells, name.text);
    Routine** machine = find_in(analyser_.functions, name.text);
    ir::System::Role role{.name = std::string(name.is(Kind::path) ? name[0].text : name.text)};
    if (const auto* known = role_named(analyser_, role.name)) {
      const bool is_same = machine == nullptr || cell != nullptr || known->start == (*machine)->id;
      analyser_.is_first(is_same, name, "a role of this type");
      role = *known;
    } else if (cell != nullptr && !cell->outside) {
      declare_node(*cell, role);
    } else if (machine != nullptr && (*machine)->node->is(Kind::machine)) {
      declare_machine(**machine, role);
    } else {
      analyser_.error("unknown_name", name.span,
                      fmt::format("there is no cell or machine `{}`", name.text),
                      analyser_.spell(name.text)
                          .among(analyser_.cells)
                          .among(analyser_.functions)
                          .fix("declare it in the system"));
    }
    system_.roles.push_back(std::move(role));
  }

 private:
  void declare_machine(const Routine& machine, ir::System::Role& role) {
    role.is_machine = true;
    role.start = machine.id;
    for (const Parameter& each : machine.parameters) {
      if (each.node->text == "self" && each.by_reference && !machine.is_fragment) {
        role.memory = each.type.type;
      } else {
        refuse_form(analyser_, each.node->span,
                    "a machine that is a node takes only `&mut self`, of a declared type",
                    "keep its values in a `data` type, or use a `setting`");
      }
    }
  }

  void add_field(const Node& slot, Words& taken, std::vector<ir::Field>& fields) {
    if (slot.is(Kind::invariant) || (slot.is(Kind::slot) && slot.size() > 2)) {
      refuse_form(analyser_, slot.span, "a node's memory has no invariants and no attributes",
                  "state a `property`, and keep what must last in `disk`");
    }
    if (!slot.is(Kind::slot)) return;
    if (!analyser_.is_first(taken.insert(slot.text).second, slot[0], "a slot")) return;
    fields.push_back({std::string(slot.text), analyser_.type_of(slot[1])});
    if (!types_.holds_owned(fields.back().type)) return;
    analyser_.error("owned_in_collection", slot[1].span, "a slot cannot hold an owned value",
                    "store a plain record");
  }

  // A lifecycle is a field whose cases are its states, of which the initial one is the zero value.
  ir::Field field_of(const Region& region) {
    ir::Type type{.kind = Shape::sum,
                  .name = fmt::format("{}::{}", region.cell->node->text, region.name)};
    for (const Stage* leaf : region.leaves) type.cases.push_back({std::string(leaf->name)});
    if (type.cases.empty()) return {std::string(region.name), never};
    std::swap(type.cases[0], type.cases[region.initial]);
    if (region.ending != nullptr) {
      refuse_form(analyser_, analyser_.program.lifecycles[region.id].span,
                  "a node's final state takes no value", "keep the value in `memory`");
    }
    return {std::string(region.name), types_.intern(std::move(type))};
  }

  void declare_node(Cell& cell, ir::System::Role& role) {
    Words taken;
    std::array<std::vector<ir::Field>, 2> fields;  // Of the memory and of the disk.
    std::map<std::string_view, std::vector<const Node*>> clauses;
    role.handlers.resize(system_.kinds.size());
    role.appliers.resize(system_.kinds.size());
    for (const Node& member : cell.node->from(1)) {
      if (member.is(Kind::lifecycle)) {
        analyser_.is_first(taken.insert(member.text).second, member[0], "a slot or a lifecycle");
        analyser_.declare_lifecycle(cell, member);
      } else if (member.is(Kind::memory)) {
        for (const Node& slot : member.children) add_field(slot, taken, fields[member.number]);
      } else if (member.is(Kind::handler) && member.number == 0) {
        clauses[member.text].push_back(&member);
      } else if (is_applier(member)) {
        connect(analyser_.add_handler(cell, member, fmt::format("apply_{}", member.text), false),
                role.appliers);
      } else if (member.is(Kind::command) || member.is(Kind::signal) || member.is(Kind::handler)) {
        refuse_form(analyser_, member.span, "a node has no commands, no face and no `migrate`",
                    "declare a `message` or a `request` in the system");
      }
    }
    for (const Region& region : cell.regions) fields[0].push_back(field_of(region));
    role.memory = types_.record(std::move(fields[0]));
    role.disk = types_.record(std::move(fields[1]));
    for (const auto& [name, all] : clauses) declare_handler(cell, all, role);
  }

  void declare_handler(Cell& cell, const std::vector<const Node*>& clauses,
                       ir::System::Role& role) {
    const std::string_view name = clauses[0]->text;
    analyser_.declare_event(cell, clauses, nullptr);
    if (name.starts_with('_')) return;
    // Only the host calls it, so in code its name is that of the event.
    Routine& handler = *cell.handlers.extract(name).mapped();
    analyser_.handlers_named.erase(name);
    if (name != "start") {
      connect(handler, role.handlers);
      return;
    }
    role.start = handler.id;
    if (clauses.size() > 1 || (*clauses[0])[5].size() != 0 || !handler.parameters.empty()) {
      refuse_form(analyser_, handler.span, "`start` has one clause, with no parameters or `in`",
                  "write `on start() { ... }`");
    }
  }

  void connect(const Routine& handler, std::vector<std::optional<ir::FunctionId>>& table) {
    if (system_.event == never) return;
    const Node& name = (*handler.node)[0];
    const auto index = types_.case_index(system_.event, name.text);
    if (!index || (is_applier(handler) && system_.kinds[*index] != LOCKSTEP_WRITTEN)) {
      analyser_.error("unknown_handler", name.span,
                      fmt::format("the system has no {} `{}`",
                                  is_applier(handler) ? "record" : "event", name.text),
                      analyser_.spell(name.text)
                          .among(types_[system_.event].cases, &ir::Case::name)
                          .consider("start")
                          .fix("declare it in the system, or begin a helper's name with `_`"));
      return;
    }
    std::deque<Node> names;
    std::vector<Parameter> expected;
    for (const ir::Field& field : types_[system_.event].cases[*index].fields) {
      expected.push_back({&names.emplace_back(Node{.text = field.name}), {field.type}});
    }
    analyser_.expect_parameters(handler, expected, handler.span, "the event's fields");
    analyser_.is_first(!std::exchange(table[*index], handler.id), name, "a handler");
  }

  Analyser& analyser_;
  TypeTable& types_;
  ir::System& system_;
};

void declare_setting(Analyser& analyser, const Node& node) {
  auto& settings = analyser.system->settings;
  const bool is_new = !analyser.constants.contains(node.text) &&
                      std::ranges::count(settings, node.text, &ir::System::Setting::name) == 0;
  if (!analyser.is_first(is_new, node[0], "a setting or a constant")) return;
  ir::System::Setting& setting = settings.emplace_back(std::string(node.text));
  const TypeId type = analyser.type_of(node[1]);
  if (type == never) return;
  const Interval range = analyser.types.range_of(type);
  if (!analyser.types.is(type, Shape::integer) || range.most > INT64_MAX) {
    refuse_form(analyser, node[1].span, "a setting is an `Int`, or a range of them",
                "write a range, such as `0..10`");
    return;
  }
  setting.least = static_cast<int64_t>(range.least);
  setting.most = static_cast<int64_t>(range.most);
  setting.fallback = static_cast<int64_t>(analyser.evaluate(node[2], type)->number);
}

void declare_part(Analyser& analyser, const Node& part) {
  ir::System& system = *analyser.system;
  if (part.is(Kind::setting)) declare_setting(analyser, part);
  if (part.is(Kind::reply)) system.reply = analyser.type_of(part[0]);
  if (part.is(Kind::clients)) {
    system.clients = analyser
                         .add_routine({.role = Routine::Role::machine,
                                       .name = "clients",
                                       .span = part.span,
                                       .define = [&part](Body& in) { in.deliver(part[0], false); },
                                       .result = {TypeId::unit}})
                         .id;
  }
  if (!part.is(Kind::roles)) return;
  system.nodes = std::min<uint64_t>(part[0].number, UINT32_MAX);
  for (const Node& name : part.from(1)) Roles(analyser).add(name);
  if (system.nodes >= system.roles.size()) return;
  refuse_form(analyser, part.span, "there are fewer nodes than roles", "raise the number");
}

void declare_parts(Analyser& analyser, const Node& node) {
  ir::System& system = analyser.system.emplace(std::string(node.text));
  system.event = *analyser.find_type(node[1][0]);
  for (const Node& event : node[1].from(1)) {
    system.kinds.push_back(event.number);
    if (event.number == LOCKSTEP_TIMER && event.size() > 1) {
      refuse_form(analyser, event.span, "a timer has no fields", "keep the values in `memory`");
    }
  }
  // After an error, such as a second `Event`.
  if (analyser.types[system.event].cases.size() != system.kinds.size()) system.event = never;
  std::set<Kind> seen;
  for (const Node& part : node.from(2)) {
    if (seen.insert(part.kind).second || part.is(Kind::setting)) {
      declare_part(analyser, part);
    } else {
      refuse_form(analyser, part.span, "the system already has one of these", "merge the two");
    }
  }
  if (!seen.contains(Kind::roles) && system.event != never) {
    refuse_form(analyser, node[0].span, "this system has no nodes", "add `nodes 3: Role`");
  }
}

}  // namespace

const ir::System::Role* role_named(const Analyser& analyser, std::string_view name) {
  const auto& roles = analyser.system->roles;
  const auto found = std::ranges::find(roles, name, &ir::System::Role::name);
  return found == roles.end() ? nullptr : &*found;
}

void declare_system(Analyser& analyser, const std::vector<const Node*>& items) {
  for (const Node* item : items) {
    if (item->is(Kind::system) && analyser.is_first(!analyser.system, (*item)[0], "a system")) {
      declare_parts(analyser, *item);
    }
  }
  for (const auto& [name, cell] : analyser.cells) {
    if (analyser.system && !analyser.system->roles.empty() && !role_named(analyser, name)) {
      refuse_form(analyser, (*cell.node)[0].span,
                  "in a program with a system, each cell is a node, and this one is not",
                  "list it after `nodes`, or move it to another program");
    }
    for (const Node& member : cell.node->from(1)) {
      const bool is_disk = member.is(Kind::memory) && member.number == 1;
      if (analyser.system || (!is_disk && !is_applier(member))) continue;
      refuse_form(analyser, member.span, "only a node has `disk` and `apply`",
                  "put the cell in a `system`; a stored cell's `memory` is durable already");
    }
  }
}

void declare_system_claims(Analyser& analyser,
                           const std::vector<std::pair<const Node*, Cell*>>& claims) {
  for (const auto& [claim, cell] : claims) {
    const Node& form = (*claim)[2];
    if (claim->is(Kind::assumption) || form.is(Kind::monotonic) || form.is(Kind::finishes)) {
      refuse_form(analyser, claim->span, "a system has no `assume`, `monotonic` or `finishes`",
                  "use `every step` or `eventually`; the environment decides what is fair");
      continue;
    }
    std::vector<bool>& over_nodes = analyser.system->node_parameters.emplace_back();
    Integer values = 1;
    for (const Parameter& each : analyser.parameters_of((*claim)[1], TypeId::unit, false)) {
      over_nodes.push_back((*each.node)[1].text == "Node");
      const TypeId type = each.type.type;
      if (over_nodes.back() || type == never) continue;
      const Interval range = analyser.types.range_of(type);
      values *= range.most - range.least + 1;
      if (analyser.types.is(type, Shape::integer) && values <= most_subject_values) continue;
      refuse_form(analyser, each.node->span,
                  "a system's property takes each `Node`, and ranges of at most 256 values in all",
                  "write `Node` or a small range, or use `all` in the condition");
      break;
    }
  }
}

}  // namespace lockstep::sema

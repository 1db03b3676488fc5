// What a node asks of its host, and what a property reads of the nodes.
#include <lockstep/core.h>

#include "sema/system.h"

namespace lockstep::sema {
namespace {

enum class Asker : uint8_t { other, node, applier, clients, property };

Asker asker_of(const Body& body) {
  const Routine& routine = body.routine;
  if (routine.role == Routine::Role::predicate) return Asker::property;
  if (routine.id && routine.id == body.analyser.system->clients) return Asker::clients;
  if (is_applier(routine)) return Asker::applier;
  const bool is_node =
      routine.role == Routine::Role::handler || routine.role == Routine::Role::machine;
  return is_node && body.context.purity.may_ask ? Asker::node : Asker::other;
}

bool is_allowed(Body& body, bool allowed, Span span, std::string_view name, const char* where) {
  if (allowed) return true;
  body.error("misplaced_effect", span, fmt::format("`{}` cannot be used here", name),
             fmt::format("use it in {}", where));
  return false;
}

bool may_act(Body& body, Span span, std::string_view name) {
  return is_allowed(body, asker_of(body) == Asker::node && body.context.purity.place == nullptr,
                    span, name, "the body of a node's `on` handler or machine");
}

// Each question is a number and a value.
Value ask_host(Body& body, std::string_view word, TypeId answer, Span span,
               const Value& number = integer(0), const Value& value = unit()) {
  if (answer == never || is_never(number) || is_never(value)) return nothing();
  const Value given = body.ask(
      {ir::Outside::Kind::boundary, fmt::format("{}{}", ir::system_call, word), span, {}, answer},
      body.record({"number", "value"}, {number, value}));
  return answer == TypeId::unit ? unit() : given;
}

Value node_number(Body& body, const Node& node) {
  Value number = body.shared(body.lower_as(node, TypeId::integer));
  if (is_never(number)) return number;
  const Value nodes = ask_host(body, "NODES", TypeId::integer, node.span);
  body.check(both(less_equal(integer(0), number), less(number, nodes)), Failure::bounds, node.span,
             "bounds", fmt::format("{} is not one of the nodes", body.quote(node.span)));
  return number;
}

// An event of one kind. A record must also be one that this node can apply.
Value event_of(Body& body, const Node& node, uint32_t kind, std::string_view what) {
  const ir::System& system = *body.analyser.system;
  Value event = body.shared(body.lower_as(node, system.event));
  if (is_never(event) || system.event == never) return nothing();
  const Cell* cell = body.routine.cell;
  const auto* role = cell == nullptr ? nullptr : role_named(body.analyser, cell->node->text);
  Values tests;
  for (uint32_t at = 0; at < system.kinds.size(); ++at) {
    const bool is_kept = role != nullptr && at < role->appliers.size() && role->appliers[at];
    if (system.kinds[at] == kind && (kind != LOCKSTEP_WRITTEN || is_kept)) {
      tests.push_back(is_case(event, at));
    }
  }
  const std::string words = fmt::format("{} is not {}", body.quote(node.span), what);
  const Value fits = any_of(tests);
  if (is_false(fits)) body.error("system_form", node.span, words, "declare it so, or use another");
  body.check(fits, Failure::range, node.span, "range", words);
  return event;
}

Value address(Body& body, const Call& call, const char* word, uint32_t kind, const char* what) {
  const Values pair = body.in_order(2, [&](size_t at) {
    return at == 0 ? node_number(body, call.arguments[0])
                   : event_of(body, call.arguments[1], kind, what);
  });
  return ask_host(body, word, TypeId::unit, call.node.span, pair[0], pair[1]);
}

Value read_list(Body& body, const Call& call, const char* word, TypeId item) {
  if (!is_allowed(body, asker_of(body) == Asker::property, call.node.span, call.name,
                  "a property")) {
    return nothing();
  }
  ++body.store_reads;
  return ask_host(body, word, body.types.list(item), call.node.span,
                  node_number(body, call.arguments[0]));
}

void check_role(Body& body, const ir::System::Role& role, const Value& number, Span span) {
  const auto& roles = body.analyser.system->roles;
  Values tests;
  for (size_t at = 0; at < roles.size(); ++at) {
    if (roles[at].name != role.name) continue;
    tests.push_back(at + 1 == roles.size() ? less_equal(integer(at), number)
                                           : equal(integer(at), number));
  }
  body.check(any_of(tests), Failure::bounds, span, "bounds",
             fmt::format("node {} is not a `{}`", body.quote(span), role.name));
}

}  // namespace

Value system_name(Body& body, const Node& node) {
  if (!body.analyser.system) return nullptr;
  const auto& settings = body.analyser.system->settings;
  const auto setting = std::ranges::find(settings, node.text, &ir::System::Setting::name);
  const Asker asker = asker_of(body);
  if (setting != settings.end() || node.text == "nodes") {
    if (!is_allowed(body, asker != Asker::other, node.span, node.text,
                    "the body of a node, of `clients` or of a property, and pass it on")) {
      return nothing();
    }
    if (setting == settings.end()) return ask_host(body, "NODES", TypeId::integer, node.span);
    return within(
        ask_host(body, "SETTING", TypeId::integer, node.span, integer(setting - settings.begin())),
        {setting->least, setting->most});
  }
  if (node.text != "node" && node.text != "sender") return nullptr;
  if (!is_allowed(body, asker == Asker::node || (asker == Asker::applier && node.text == "node"),
                  node.span, node.text, "the body of a node, and pass it on")) {
    return nothing();
  }
  if (node.text == "node") return ask_host(body, "NODE", TypeId::integer, node.span);
  Value sender = ask_host(body, "SENDER", TypeId::integer, node.span);
  body.check(less_equal(integer(0), sender), Failure::absent, node.span, "absent",
             "only a message has a `sender`");
  return sender;
}

// `Role[n].slot`.
Value system_member(Body& body, const Node& node) {
  const Node& base = node[0];
  if (!body.analyser.system) return nullptr;
  if (body.find_cell(base) != nullptr) {
    body.error("system_form", node.span, fmt::format("`{}` is a role, not one node", base.text),
               fmt::format("in a property, write `{}[n].{}`", base.text, node.text));
    return nothing();
  }
  if (!base.is(Kind::index) || !base[0].is(Kind::name)) return nullptr;
  const auto* role = role_named(body.analyser, base[0].text);
  if (role == nullptr || body.find_variable(base[0].text) != nullptr) return nullptr;
  if (!is_allowed(body, asker_of(body) == Asker::property, base.span,
                  fmt::format("{}[...]", role->name), "a property; nodes share only messages")) {
    return nothing();
  }
  ++body.store_reads;
  Value number = node_number(body, base[1]);
  if (is_never(number)) return number;
  check_role(body, *role, number, base[1].span);
  const bool is_on_disk = body.types.field_index(role->disk, node.text).has_value();
  const Value whole = ask_host(body, is_on_disk ? "DISK" : "MEMORY",
                               is_on_disk ? role->disk : role->memory, node.span, number);
  if (const Cell* cell = find_in(body.analyser.cells, base[0].text)) {
    const auto region = std::ranges::find(cell->regions, node.text, &Region::name);
    if (region != cell->regions.end()) return node_status(body, *region, whole);
  }
  return body.member_of(whole, node[1], base.span);
}

Value call_system(Body& body, Call& call) {
  static const Names<size_t> counts = {{"send", 2},    {"request", 2}, {"persist", 1},
                                       {"reply", 1},   {"receive", 0}, {"replies", 1},
                                       {"pending", 1}, {"inbox", 1}};
  const std::string_view name = call.name;
  const size_t* count = find_in(counts, name);
  if (!body.analyser.system || count == nullptr || call.receiver) return nullptr;
  if (!body.has_arguments(call, *count, *count)) return body.give_up(call);
  const ir::System& system = *body.analyser.system;
  const Span span = call.node.span;
  if (name == "replies") return read_list(body, call, "REPLIES", system.reply);
  if (name == "pending") return read_list(body, call, "PENDING", system.event);
  if (name == "inbox") return read_list(body, call, "INBOX", system.event);
  if (name == "request") {
    if (!is_allowed(body, asker_of(body) == Asker::clients, span, name, "`clients`")) {
      return nothing();
    }
    return address(body, call, "OFFER", LOCKSTEP_REQUEST, "a request");
  }
  if (!may_act(body, span, name)) return nothing();
  if (name == "send") return address(body, call, "SEND", LOCKSTEP_MESSAGE, "a message");
  if (name == "receive") {
    is_allowed(body, body.routine.role == Routine::Role::machine, span, name, "a machine");
    return ask_host(body, "RECEIVE", system.event, span);
  }
  const Node& given = call.arguments[0];
  const bool replies = name == "reply";
  return ask_host(body, replies ? "REPLY" : "PERSIST", TypeId::unit, span, integer(0),
                  replies ? body.lower_as(given, system.reply)
                          : event_of(body, given, LOCKSTEP_WRITTEN,
                                     "a record for which this node has an `apply`"));
}

void set_timer(Body& body, const Node& node) {
  const ir::System& system = *body.analyser.system;
  if (system.event == never || !may_act(body, node.span, "schedule` or `cancel")) return;
  const auto index = body.types.case_index(system.event, node.text);
  if (!index || system.kinds[*index] != LOCKSTEP_TIMER || node[1].size() != 0) {
    body.error("system_form", node.span,
               fmt::format("`{}` is not a timer, or is given arguments", node.text),
               "declare `timer Tick`, and write `schedule Tick after 1s`");
    return;
  }
  if (node.is(Kind::cancel)) {
    ask_host(body, "CANCEL", TypeId::unit, node.span, integer(*index));
    return;
  }
  ask_host(body, "ARM", TypeId::unit, node.span, integer(*index),
           body.lower_as(node[2], body.types.range({0, INT64_MAX})));
}

}  // namespace lockstep::sema

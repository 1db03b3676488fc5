#include "world/describe.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "world/linearizability.h"

namespace lockstep {
namespace {

constexpr std::array<const char*, 13> kind_names = {
    "none", "written", "timer",     "reset", "deliver", "request", "retry",
    "lose", "cut",     "duplicate", "crash", "start",   "action"};

Value read(const System& system, const TypeRef& type, Blob blob) {
  return decode(type, system.parts[blob]);
}

Value timer_value(const System& system, uint32_t node, uint32_t timer) {
  const Role& role = system.model.role_of(node);
  const uint64_t wide = timer;
  const bool fits =
      role.timer.size >= 4 ? role.timer.size <= 8 : wide >> (8 * role.timer.size) == 0;
  if (!role.timer_type || !fits) return Value::integer(timer);
  return decode(role.timer_type, {reinterpret_cast<const char*>(&wide), role.timer.size});
}

template <class Items, class Convert>
Value queue_of(const Items& items, Convert convert, size_t most = SIZE_MAX) {
  Value queue = Value::queue();
  for (const auto& item : items.first(std::min(items.size(), most))) {
    queue.items.push_back(convert(item));
  }
  if (items.size() > most) {
    queue.items.push_back(Value::symbol(fmt::format("and {} more", items.size() - most)));
  }
  return queue;
}

Value numbers(std::span<const uint32_t> items) { return queue_of(items, Value::integer); }

// Keys and values have no declared type, so they are shown as text where they are text.
Value loose_value(std::string_view bytes) {
  const bool text =
      std::ranges::all_of(bytes, [](char byte) { return byte >= ' ' && byte <= '~'; });
  return text ? Value{Value::Kind::string, std::string(bytes)} : decode(nullptr, bytes);
}

void add_state(const System& system, uint32_t node, const Local& local, Value& value) {
  value.add("state", read(system, system.model.role_of(node).state_type, local.state));
  if (local.map == Blob::empty || system.hosting) return;
  Value map;
  for (const auto& [key, bytes] : KeyValues::entries_of(system.parts[local.map])) {
    map.add(to_text(loose_value(key)), loose_value(bytes));
  }
  value.add("map", std::move(map));
}

Value node_value(const System& system, uint32_t node, const World& world, size_t most_items) {
  const Parts& parts = system.parts;
  const Model& model = system.model;
  const Role& role = model.role_of(node);
  const Local& local = parts.local(node, world[local_field(node)]);
  const auto blobs = [&](List list, const TypeRef& type) {
    return queue_of(
        parts.items<Blob>(list), [&](Blob blob) { return read(system, type, blob); }, most_items);
  };
  Value value;
  add_state(system, node, local, value);
  if (local.disk != Blob::empty) value.add("disk", read(system, role.disk_type, local.disk));
  value.add("pending", blobs(local.pending, role.record_type));
  value.add("timers", queue_of(parts.items<uint32_t>(local.timers),
                               [&](uint32_t timer) { return timer_value(system, node, timer); }));
  value.add("replies", blobs(local.replies, model.reply_type));
  value.add("inbox", queue_of(
                         parts.inbox(node, world[inbox_field(node)]),
                         [&](const Letter& letter) {
                           Value item = Value().add("from", Value::integer(letter.from));
                           if (letter.body == reset_mark) {
                             return item.add("reset", {Value::Kind::boolean, "true"});
                           }
                           return item.add("message",
                                           read(system, model.message_type, letter.body));
                         },
                         most_items));
  return value;
}

// Arguments past the named ones are left out while they are zero.
Value arguments_value(const System& system, const Action& action) {
  Value value;
  if (action.body == Blob::empty) return value;
  const auto arguments = arguments_of(system.parts, action);
  std::vector<std::string> names;
  const char* const parameters = system.model.actions[action.number].parameters;
  for (const auto part :
       std::views::split(std::string_view(parameters != nullptr ? parameters : ""), ',')) {
    std::erase(names.emplace_back(part.begin(), part.end()), ' ');
  }
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (index >= names.size() && arguments[index] == 0) continue;
    value.add(index < names.size() ? names[index] : fmt::format("argument{}", index + 1),
              Value::integer(arguments[index]));
  }
  return value;
}

std::string act_words(const System& system, const Action& action) {
  std::vector<std::string> arguments;
  for (const Value& argument : arguments_value(system, action).items) {
    arguments.push_back(fmt::format("{} = {}", argument.name, argument.text));
  }
  const std::string name = system.model.actions[action.number].name;
  return arguments.empty() ? name : fmt::format("{}({})", name, joined(arguments));
}

std::string node_words(const System& system, uint32_t node) {
  if (system.model.roles.size() == 1) return fmt::format("node {}", node);
  return fmt::format("node {} ({})", node, system.model.role_of(node).name);
}

std::string crash_words(const System& system, const World& from, const Move& move, uint32_t node) {
  const auto pending =
      system.parts.items<Blob>(system.parts.local(node, from[local_field(node)]).pending);
  std::array<std::vector<std::string>, 2> fates;
  for (uint32_t write = 0; write < pending.size(); ++write) {
    fates.at(std::ranges::count(move.kept, write))
        .push_back(to_text(read(system, system.model.role_of(node).record_type, pending[write])));
  }
  std::string words = node_words(system, node) + " crashes and restarts";
  if (!fates[1].empty()) words += "; its disk keeps the pending " + joined(fates[1], " and ");
  if (!fates[0].empty()) words += "; it loses the pending " + joined(fates[0], " and ");
  return words;
}

std::string action_words(const System& system, const World& from, const Move& move) {
  const Model& model = system.model;
  const Action& action = system.parts.actions[move.action];
  if (action.inside != ActionId::none) {
    return fmt::format("{}, and crashes after {}{}", action_words(system, from, {action.inside}),
                       counted(move.cut, "effect"),
                       move.kept.empty() ? ""
                                         : fmt::format("; its disk keeps pending writes {}",
                                                       fmt::join(move.kept, ", ")));
  }
  const std::string node = node_words(system, action.node);
  const auto body = [&](const TypeRef& type) { return to_text(read(system, type, action.body)); };
  switch (action.kind) {
    case ActionKind::flush:
      return fmt::format("{} finishes writing {}", node,
                         body(model.role_of(action.node).record_type));
    case ActionKind::fire:
      return fmt::format("timer {} fires at {}",
                         to_text(timer_value(system, action.node, action.number)), node);
    case ActionKind::see_reset:
      return fmt::format("{} sees that its connection to node {} broke", node, action.peer);
    case ActionKind::deliver:
      return fmt::format("{} receives {} from node {}", node, body(model.message_type),
                         action.peer);
    case ActionKind::duplicate:
      return fmt::format("{} receives a duplicate of {} from node {}", node,
                         body(model.message_type), action.peer);
    case ActionKind::lose:
      return fmt::format("the network loses {} from node {} to {}", body(model.message_type),
                         action.peer, node);
    case ActionKind::cut:
      return fmt::format("the connection between nodes {} and {} breaks", action.node, action.peer);
    case ActionKind::request:
      return fmt::format("a client asks {} for {}", node, body(model.request_type));
    case ActionKind::retry:
      return fmt::format("a client asks {} again for {}", node, body(model.request_type));
    case ActionKind::crash: return crash_words(system, from, move, action.node);
    case ActionKind::act: return act_words(system, action);
    default: return model.has_nodes() ? "every node starts" : "the initial state";
  }
}

}  // namespace

Value world_value(const System& system, const World& world, size_t most_items) {
  const Parts& parts = system.parts;
  Value value;
  if (system.model.has_nodes()) {
    Value nodes = {Value::Kind::array};
    for (uint32_t node = 0; node < system.model.nodes; ++node) {
      nodes.items.push_back(node_value(system, node, world, most_items));
    }
    const Budget& budget = parts.budget(world[budget_field]);
    value.add("nodes", std::move(nodes))
        .add("asked", numbers(parts.items<uint32_t>(budget.asked)))
        .add("budgets", Value()
                            .add("drops", Value::integer(budget.drops))
                            .add("dups", Value::integer(budget.dups))
                            .add("crashes", Value::integer(budget.crashes))
                            .add("retries", Value::integer(budget.retries)));
  } else {
    add_state(system, 0, parts.local(0, world[local_field(0)]), value);
  }
  Value history;
  for (size_t index = 0; index < system.properties.size(); ++index) {
    const Property& property = *system.properties[index];
    const Blob blob = parts.history(world[history_field])[index];
    if (property.kind == LOCKSTEP_KIND_LINEARIZABLE) {
      history.add(property.name, Value().add("orders", Value::integer(static_cast<int64_t>(
                                                           explanation_count(parts, blob)))));
    } else if (blob != Blob::empty) {
      history.add(property.name, read(system, property.history_type, blob));
    }
  }
  if (!history.items.empty()) value.add("history", std::move(history));
  return value;
}

Value action_value(const System& system, ActionId id) {
  const Model& model = system.model;
  const Action& action = system.parts.actions[id];
  Value value = Value().add("kind", Value::symbol(kind_names.at(static_cast<size_t>(action.kind))));
  if (action.kind == ActionKind::start) return value;
  if (action.kind == ActionKind::act) {
    return value.add("name", Value::symbol(model.actions[action.number].name));
  }
  value.add("node", Value::integer(action.node));
  switch (action.kind) {
    case ActionKind::flush:
      return value.add("record", read(system, model.role_of(action.node).record_type, action.body));
    case ActionKind::fire:
      return value.add("timer", timer_value(system, action.node, action.number));
    case ActionKind::see_reset:
    case ActionKind::cut: return value.add("peer", Value::integer(action.peer));
    case ActionKind::request:
    case ActionKind::retry:
      return value.add("index", Value::integer(action.number))
          .add("request", read(system, model.request_type, action.body));
    case ActionKind::crash:
      if (action.inside != ActionId::none) value.add("inside", action_value(system, action.inside));
      return value;
    default:
      return value.add("from", Value::integer(action.peer))
          .add("message", read(system, model.message_type, action.body));
  }
}

Value move_value(const System& system, const Move& move) {
  const Action& action = system.parts.actions[move.action];
  Value value = action_value(system, move.action);
  if (action.kind == ActionKind::act) value.add("arguments", arguments_value(system, action));
  if (action.kind == ActionKind::crash) value.add("kept", numbers(move.kept));
  if (move.cut != 0) value.add("effects", Value::integer(move.cut));
  if (!move.choices.empty()) value.add("choices", numbers(move.choices));
  return value;
}

std::string move_words(const System& system, const World& from, const Move& move) {
  const std::string words = action_words(system, from, move);
  return move.choices.empty()
             ? words
             : fmt::format("{}, choosing {}", words, fmt::join(move.choices, ", then "));
}

std::vector<std::string> effect_words(const System& system, const Move& move) {
  const Model& model = system.model;
  const uint32_t node = system.parts.actions[move.action].node;
  const auto dead = [&](const Effect& effect) {
    const bool early = &effect < move.effects.data() + move.cut;
    return ((early ? system.parts.actions[move.action].blocked : move.blocked) >> effect.peer &
            1) != 0;
  };
  std::vector<std::string> lines;
  for (size_t index = 0; index < move.effects.size(); ++index) {
    const Effect& effect = move.effects[index];
    const auto data = [&](const TypeRef& type) { return to_text(read(system, type, effect.data)); };
    if (effect.kind == LOCKSTEP_SEND) {
      std::vector<uint32_t> peers = {effect.peer};
      for (; index + 1 < move.effects.size(); ++index) {
        const Effect& next = move.effects[index + 1];
        if (next.kind != LOCKSTEP_SEND || next.data != effect.data || dead(next) != dead(effect) ||
            index + 1 == move.cut) {
          break;
        }
        peers.push_back(next.peer);
      }
      lines.push_back(fmt::format("sends {} to node{} {}{}", data(model.message_type),
                                  peers.size() > 1 ? "s" : "", fmt::join(peers, ", "),
                                  dead(effect) ? ", into a broken connection" : ""));
    } else if (effect.kind == LOCKSTEP_PERSIST) {
      lines.push_back("starts writing " + data(model.role_of(node).record_type));
    } else if (effect.kind == LOCKSTEP_WRITE_NOW) {
      lines.push_back("writes " + data(model.role_of(node).record_type));
    } else if (effect.kind == LOCKSTEP_REPLY) {
      lines.push_back("replies " + data(model.reply_type));
    } else {
      lines.push_back(fmt::format("{} timer {}", effect.kind == LOCKSTEP_ARM ? "arms" : "cancels",
                                  to_text(timer_value(system, node, effect.timer))));
    }
    if (index + 1 == move.cut) lines.emplace_back("crashes and restarts");
  }
  return lines;
}

std::string obligation_words(const System& system, ActionId obligation) {
  const Action& action = system.parts.actions[obligation];
  switch (action.kind) {
    case ActionKind::flush: return fmt::format("a write of node {}", action.node);
    case ActionKind::fire:
      return fmt::format("timer {} of node {}",
                         to_text(timer_value(system, action.node, action.number)), action.node);
    case ActionKind::see_reset:
      return fmt::format("the reset from node {} to node {}", action.peer, action.node);
    case ActionKind::act: return act_words(system, action);
    default:
      return fmt::format(
          "delivery{} from node {} to node {}",
          system.environment.has_links()
              ? ""
              : " of " + to_text(read(system, system.model.message_type, action.body)),
          action.peer, action.node);
  }
}

}  // namespace lockstep

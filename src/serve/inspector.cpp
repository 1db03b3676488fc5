#include "serve/inspector.h"

#include <fmt/format.h>

#include <algorithm>

#include "program/codec.h"

namespace lockstep::serve {
namespace {

constexpr int64_t most_listed = 1000;
constexpr size_t most_pending_shown = 1000;

std::optional<int64_t> number_in(const Query& query, const char* name, int64_t least,
                                 int64_t most) {
  const auto found = query.find(name);
  if (found == query.end()) return std::nullopt;
  return read_input([&] { return parse_integer(name, found->second, least, most); });
}

std::string rows_json(const std::vector<HistoryRow>& rows) {
  std::vector<std::string> items;
  items.reserve(rows.size());
  for (const HistoryRow& row : rows) {
    items.push_back(json_object({{"number", fmt::to_string(row.number)},
                                 {"time_ms", fmt::to_string(row.time_ms)},
                                 {"handler", json_string(row.handler)},
                                 {"arguments", row.arguments},
                                 {"caller", json_object({{"id", json_string(row.caller.id)},
                                                         {"role", json_string(row.caller.role)}})},
                                 {"ending", json_string(row.ending)},
                                 {"result", row.result},
                                 {"moves", row.moves},
                                 {"compensations", row.compensations},
                                 {"answers", row.answers}}));
  }
  return json_list(items);
}

bool starts_with_text(const ir::Types& types, ir::TypeId parameters) {
  const std::vector<ir::Field>& fields = types[parameters].fields;
  return !fields.empty() && types[fields[0].type].kind == ir::Type::Kind::text;
}

struct Portrait {
  const ir::Program& program;
  Journal& journal;
  const std::string& id;
  std::string key = encode(program.types, ir::TypeId::text, {.text = id});
  std::set<ir::CellId> homes;  // Where it has moved.
  std::map<ir::CellId, std::set<std::string>> states_by_cell;
  Members states, transitions, endings, entries;

  bool concerns(ir::CellId cell) const {
    return !program.cells[cell].outside && (homes.empty() || homes.contains(cell));
  }

  void read_states() {
    const auto entry_of = [&](const ir::Lifecycle& lifecycle) {
      return journal.get(entry_prefix(program.slots[lifecycle.slot]) + key);
    };
    for (const ir::Lifecycle& lifecycle : program.lifecycles) {
      if (entry_of(lifecycle)) homes.insert(lifecycle.cell);
    }
    for (const ir::Lifecycle& lifecycle : program.lifecycles) {
      if (!concerns(lifecycle.cell)) continue;
      const std::string state = state_in(program, lifecycle, entry_of(lifecycle));
      std::vector<std::string> targets;
      for (const ir::Edge& edge : lifecycle.edges) {
        if (lifecycle.states[edge.from] != state) continue;
        std::string target = json_string(lifecycle.states[edge.to]);
        if (std::ranges::count(targets, target) == 0) targets.push_back(std::move(target));
      }
      states_by_cell[lifecycle.cell].insert(state);
      states.emplace_back(program.slots[lifecycle.slot].name, json_string(state));
      transitions.emplace_back(states.back().first, json_list(targets));
    }
  }

  std::optional<std::string> entry_in(const ir::Slot& slot) const {
    std::string own_key;
    try {
      own_key = encode(program.types, slot.key, parse_word(program.types, slot.key, id, ""));
    } catch (const Error&) {
      return std::nullopt;
    }
    return journal.get(entry_prefix(slot) + own_key);
  }

  void read_entries() {
    for (const ir::Slot& slot : program.slots) {
      const auto entry = slot.kind == ir::Slot::Kind::map ? entry_in(slot) : std::nullopt;
      if (!entry) continue;
      const auto ended = std::ranges::find_if(states, [&](const auto& state) {
        return slot.name == fmt::format("{}.ending", state.first);
      });
      (ended == states.end() ? entries : endings)
          .emplace_back(
              ended == states.end() ? slot.name : ended->first,
              json_text(program.types, slot.value, decode(program.types, slot.value, *entry)));
    }
  }

  std::vector<std::string> pending(Pending::Kind wanted) const {
    std::vector<std::string> items;
    for (const auto& [kind, name, parameters] : pending_names(program)) {
      if (kind != wanted) continue;
      for (const Pending& each : journal.pending_like(kind, name, key, most_pending_shown)) {
        items.push_back(
            json_object({{"id", json_string(fmt::to_string(each.id))},
                         {"name", json_string(name)},
                         {"arguments", arguments_json(program.types, parameters, each.arguments)},
                         {"created_ms", fmt::to_string(each.created_ms)},
                         {"due_ms", fmt::to_string(each.due_ms)},
                         {"attempts", fmt::to_string(each.attempts)},
                         {"error", each.error.empty() ? "null" : json_string(each.error)}}));
      }
    }
    return items;
  }

  // Empty if it is legal. One that asks a question has been refused nothing so far.
  static std::string dry_run(Runtime& runtime, Submission call) {
    try {
      return runtime.try_out(call).cause;
    } catch (const Exhausted&) {
      return "limit";
    }
  }

  std::vector<std::string> events(Runtime& runtime, const Identity& caller) {
    std::vector<std::string> items;
    for (const ir::FunctionId handler : program.functions.ids()) {
      const ir::Function& function = program.functions[handler];
      if (function.caller != ir::Function::Caller::client || !concerns(*function.cell) ||
          !starts_with_text(program.types, function.parameters)) {
        continue;
      }
      const auto applies = [&](const std::string& state) {
        return function.only_in.contains(state);
      };
      const bool can_run = function.parameter_count == 1;
      std::string kind;
      if (can_run) {
        Submission call{handler, key, Answers(program)};
        call.answers.caller = caller;
        kind = dry_run(runtime, std::move(call));
      } else if (!function.only_in.empty() &&
                 std::ranges::none_of(states_by_cell[*function.cell], applies)) {
        kind = "wrong_state";
      }
      items.push_back(json_object({{"handler", json_string(full_name(program, handler))},
                                   {"legal", kind.empty() ? "true" : "false"},
                                   {"by", json_string(can_run ? "dry_run" : "clauses")},
                                   {"kind", kind.empty() ? "null" : json_string(kind)}}));
    }
    return items;
  }
};

}  // namespace

std::unique_ptr<Journal> open_existing(const std::filesystem::path& store) {
  if (std::error_code ignored; !std::filesystem::exists(store, ignored)) {
    throw Error(fmt::format("there is no store at `{}`; see --data", store.string()));
  }
  return open_sqlite_journal(store);
}

Snapshot::Snapshot(const std::filesystem::path& store)
    : journal(open_existing(store)), transaction_(*journal, Transaction::Mode::reading) {}

void require_known(const Query& query, const std::vector<std::string>& known) {
  for (const auto& [name, value] : query) {
    if (std::ranges::count(known, name) != 0) continue;
    throw Problem(unknown_name("parameter", printable(name), known));
  }
}

uint32_t limit_in(const Query& query) {
  return number_in(query, "limit", 1, most_listed).value_or(HistoryPage().limit);
}

void require_fit(const ir::Program& program, Journal& journal) {
  if (journal.fact("fingerprint") == fingerprint_of(describe(shape_of(program)))) return;
  throw Error(
      fmt::format("the store `{}` was last written by a source with other types; name that "
                  "source, or let `run` or `serve` convert the store",
                  journal.name()));
}

std::string state_in(const ir::Program& program, const ir::Lifecycle& lifecycle,
                     const std::optional<std::string>& entry) {
  if (!entry) return lifecycle.states[lifecycle.initial];
  return decode(program.types, program.slots[lifecycle.slot].value, *entry).text;
}

PendingNames pending_names(const ir::Program& program) {
  const StoreShape shape = shape_of(program);
  PendingNames names;
  for (const Pending::Kind kind : {Pending::Kind::command, Pending::Kind::deadline}) {
    for (const auto& [name, parameters] :
         kind == Pending::Kind::command ? shape.commands : shape.deadlines) {
      if (starts_with_text(program.types, parameters)) names.emplace_back(kind, name, parameters);
    }
  }
  return names;
}

std::string history_json(Journal& journal, const Query& query) {
  require_known(query, {"instance", "after", "before", "limit"});
  HistoryPage page{.after = number_in(query, "after", 0, INT64_MAX),
                   .before = number_in(query, "before", 0, INT64_MAX).value_or(INT64_MAX),
                   .limit = limit_in(query)};
  if (const auto found = query.find("instance"); found != query.end()) {
    page.instance = found->second;
  }
  if (page.after && (page.instance || query.contains("before"))) {
    throw Problem("`after` cannot be combined with `before` or an instance");
  }
  return json_object({{"history", rows_json(journal.history(page))}});
}

std::string instance_json(const ir::Program& program, Entries entries, Journal& journal,
                          const std::string& id, const Identity& caller) {
  if (!is_utf8(id)) throw Problem("the id is not UTF-8 text");
  require_fit(program, journal);
  Portrait portrait{program, journal, id};
  portrait.read_states();
  portrait.read_entries();
  const auto history = journal.history({.instance = id});
  const auto commands = portrait.pending(Pending::Kind::command);
  const auto deadlines = portrait.pending(Pending::Kind::deadline);
  if (portrait.homes.empty() && portrait.entries.empty() && history.empty() && commands.empty() &&
      deadlines.empty()) {
    throw Problem(404, "not_found", fmt::format("nothing is known of `{}`", printable(id)));
  }
  Runtime runtime(program, entries, journal);
  const auto changed_ms = journal.changed_ms(id);
  return json_object({{"id", json_string(id)},
                      {"changed_ms", changed_ms ? fmt::to_string(*changed_ms) : "null"},
                      {"states", json_object(portrait.states)},
                      {"endings", json_object(portrait.endings)},
                      {"entries", json_object(portrait.entries)},
                      {"commands", json_list(commands)},
                      {"deadlines", json_list(deadlines)},
                      {"transitions", json_object(portrait.transitions)},
                      {"events", json_list(portrait.events(runtime, caller))},
                      {"history", rows_json(history)}});
}

}  // namespace lockstep::serve

#include "runtime/migration.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "ir/rules.h"
#include "runtime/conversion.h"

namespace lockstep {
namespace {

constexpr uint32_t batch_size = 256;

using StoredSlot = StoreShape::Slot;

// The "Cell." of a stored name.
std::string cell_prefix(const std::string& name) { return name.substr(0, name.find('.') + 1); }

// Whether an instance could go on, or finish, in its old state, and cannot in its new one.
bool is_stranded(const StoredSlot& was, const std::string& before, const StoredSlot& is,
                 const std::string& after) {
  const bool was_an_end = was.states.contains(after) && !was.moving.contains(after);
  return (was.finishing.contains(before) && !is.finishing.contains(after)) ||
         (was.moving.contains(before) && !is.moving.contains(after) && !was_an_end &&
          !is.finals.contains(after));
}

struct Migration {
  // A key less its prefix, and its value.
  using Change = std::function<void(const std::string&, const std::string&, Writes&)>;
  using Operands = std::vector<std::pair<ir::TypeId, Datum>>;

  Migrant& store;
  const StoreShape& from;
  const StoreShape& to;
  const ir::Program& program;
  Invoker& invoker;
  Conversion conversion{from.types, to.types};
  std::map<std::string, ir::FunctionId> rules;  // By "Cell.NAME".
  Changes changes;

  [[noreturn]] static void refuse(std::string_view subject, const Misfit& reason) {
    throw UpgradeRefused(fmt::format("{}: {}", printable(subject), reason.what()));
  }

  Datum stored(const StoreShape& shape, ir::TypeId type, std::string_view bytes,
               const std::string& name) const {
    try {
      return decode(shape.types, type, bytes);
    } catch (const Error&) {
      report_damage(store.name(), fmt::format("a value of `{}`", name));
    }
  }

  std::string converted(ir::TypeId was, ir::TypeId is, const Datum& datum) const {
    return encode(to.types, is, conversion.convert(was, is, datum));
  }

  std::string encoded(const std::string& text) const {
    return encode(to.types, ir::TypeId::text, {.text = text});
  }

  // Visits the entries under a prefix. Its writes are made after each batch.
  void rewrite(const std::string& prefix, const Change& change) {
    for (std::string least;;) {
      const std::vector<StoredEntry> batch = store.entries(prefix, least, batch_size);
      if (batch.empty()) return;
      Writes writes;
      for (const auto& [key, value] : batch) change(key.substr(prefix.size()), value, writes);
      store.write(writes);
      least = batch.back().key + '\0';
    }
  }

  // Likewise for a slot of `shape`, with any Misfit made a refusal.
  void rewrite(const StoreShape& shape, const std::string& name, const Change& change) {
    const StoredSlot& slot = shape.slots.at(name);
    rewrite(entry_prefix({.name = name}), [&](const auto& key, const auto& value, Writes& writes) {
      try {
        change(key, value, writes);
      } catch (const Misfit& reason) {
        const std::string where =
            json_text(shape.types, slot.key, stored(shape, slot.key, key, name));
        refuse(fmt::format("the {} `{}`{}", slot.states.empty() ? "slot" : "lifecycle", name,
                           slot.kind == "value" ? "" : ", at key " + where),
               reason);
      }
    });
  }

  void each_pending(const std::function<void(Pending&)>& visit) {
    for (auto batch = store.pending(0, batch_size); !batch.empty();
         batch = store.pending(batch.back().id, batch_size)) {
      std::ranges::for_each(batch, visit);
    }
  }

  ir::TypeId parameters_of(const Pending& pending) const {
    const auto& olds = pending.kind == Pending::Kind::command ? from.commands : from.deadlines;
    const auto found = olds.find(pending.name);
    if (found == olds.end()) {
      report_damage(store.name(), fmt::format("the name `{}`", pending.name));
    }
    return found->second;
  }

  // Runs the rule for a stored name that is gone. Returns its result, if that is text.
  std::string apply_rule(const std::string& name, const Operands& operands,
                         const std::string& otherwise) {
    const size_t first = name.find('.') + 1;
    const std::string own = name.substr(first, name.find('.', first) - first);
    const auto found = rules.find(cell_prefix(name) + own);
    if (found == rules.end()) {
      throw Misfit(fmt::format("{}; there is no `migrate {}` rule", otherwise, own));
    }
    const ir::Function& rule = program.functions[found->second];
    const std::vector<ir::Field>& fields = to.types[rule.parameters].fields;
    if (fields.size() != operands.size()) {
      throw Misfit(
          fmt::format("`{}` must take {}", rule.name, counted(operands.size(), "parameter")));
    }
    std::string arguments;
    for (size_t at = 0; at < fields.size(); ++at) {
      arguments += converted(operands[at].first, fields[at].type, operands[at].second);
    }
    const Returned returned = store.apply(found->second, arguments);
    if (returned.status != LOCKSTEP_DONE) {
      throw Misfit(fmt::format("`{}` refuses it: {}: {}", rule.name, printable(returned.kind),
                               printable(returned.detail)));
    }
    if (rule.result == ir::TypeId::unit) return "";
    return result_text(to.types, rule.result, decode(to.types, rule.result, returned.value));
  }

  // Gives a state of its own to each id that has data and has never moved.
  void pin(const std::string& name, const StoredSlot& was) {
    const auto pin_id = [&](ir::TypeId type, const Datum& id) {
      const ir::Type::Kind kind = from.types[type].kind;
      if (kind != ir::Type::Kind::text && kind != ir::Type::Kind::integer) return;
      const std::string text = result_text(from.types, type, id);
      const std::string key = entry_prefix({.name = name}) + encoded(text);
      if (store.get(key)) return;
      store.write({{key, encoded(was.initial)}});
      store.note_move(name, text, was.initial, was.initial);
      ++changes[fmt::format("instances of `{}` pinned to `{}`", name, was.initial)];
    };
    for (const auto& named : from.slots) {
      const StoredSlot& slot = named.second;
      if (named.first == name || !named.first.starts_with(cell_prefix(name)) ||
          slot.kind == "list") {
        continue;
      }
      rewrite(from, named.first, [&](const std::string& key, const std::string&, Writes&) {
        pin_id(slot.key, stored(from, slot.key, key, named.first));
      });
    }
    each_pending([&](const Pending& pending) {
      const ir::TypeId type = parameters_of(pending);
      const std::vector<ir::Field>& fields = from.types[type].fields;
      if (fields.empty() || !pending.name.starts_with(cell_prefix(name))) return;
      pin_id(fields[0].type, stored(from, type, pending.arguments, pending.name).items[0]);
    });
  }

  void convert_slot(const std::string& name, const StoredSlot& was, const StoredSlot& is) {
    if (is.kind == was.kind && conversion.keeps_bytes(was.key, is.key) &&
        conversion.keeps_bytes(was.value, is.value)) {
      return;
    }
    // A new key may be another entry's old one, so entries wait under a prefix that no slot has.
    const std::string home = entry_prefix({.name = name});
    const std::string waiting = name + '\2';
    rewrite(from, name, [&](const std::string& key, const std::string& value, Writes& writes) {
      if (is.kind != was.kind) {
        throw Misfit(fmt::format("it was a {}, and is now a {}", was.kind, is.kind));
      }
      const std::string new_key = converted(was.key, is.key, stored(from, was.key, key, name));
      const std::string new_value =
          converted(was.value, is.value, stored(from, was.value, value, name));
      if (new_key == key && new_value == value) return;
      if (new_key != key) writes[home + key] = std::nullopt;
      writes[(new_key == key ? home : waiting) + new_key] = new_value;
      ++changes[fmt::format("entries of `{}` converted", name)];
    });
    rewrite(waiting, [&](const std::string& key, const std::string& value, Writes& writes) {
      writes[waiting + key] = std::nullopt;
      writes[home + key] = value;
    });
  }

  void move_instances(const std::string& name, const StoredSlot& was, const StoredSlot& is) {
    const auto stays = [&](const std::string& state) {
      return is.states.contains(state) && !is_stranded(was, state, is, state);
    };
    if (std::ranges::all_of(was.states, stays)) return;
    rewrite(from, name, [&](const std::string& key, const std::string& value, Writes&) {
      const Datum id = stored(from, was.key, key, name);
      const std::string before = stored(from, was.value, value, name).text;
      std::string after = before;
      if (!is.states.contains(before)) {
        after = apply_rule(cell_prefix(name) + before, {{was.key, id}},
                           fmt::format("the state `{}` is gone", before));
        if (!is.states.contains(after)) {
          throw Misfit(fmt::format("`migrate {}` gives `{}`, which is not one of its states",
                                   before, printable(after)));
        }
        store.write({{entry_prefix({.name = name}) + key, encoded(after)}});
        store.note_move(name, id.text, before, after);
        ++changes[fmt::format("instances of `{}` moved from `{}` to `{}`", name, before, after)];
      }
      if (!is_stranded(was, before, is, after)) return;
      throw Misfit(fmt::format("it would be stranded in `{}`, which {}", after,
                               is.moving.contains(after) ? "no longer leads to a terminal state"
                                                         : "has no exit, and is not `final`"));
    });
  }

  void retire_slot(const std::string& name, const StoredSlot& was) {
    rewrite(from, name, [&](const std::string& key, const std::string& value, Writes& writes) {
      Operands operands;
      if (was.kind != "value") operands.emplace_back(was.key, stored(from, was.key, key, name));
      operands.emplace_back(was.value, stored(from, was.value, value, name));
      apply_rule(name, operands, "it is gone, and still has data");
      writes[entry_prefix({.name = name}) + key] = std::nullopt;
      ++changes[fmt::format("entries of `{}` given to its rule", name)];
    });
    store.write({{length_key({.name = name}), std::nullopt}});
  }

  // Converts it if its name is still there, or else with `retires` gives it to its rule.
  void move_pending(Pending& pending, bool retires) {
    const bool is_command = pending.kind == Pending::Kind::command;
    const char* const sort = is_command ? "command" : "deadline";
    const auto& news = is_command ? to.commands : to.deadlines;
    const auto is = news.find(pending.name);
    if (retires != (is == news.end())) return;
    const ir::TypeId was = parameters_of(pending);
    if (!retires && conversion.keeps_bytes(was, is->second)) return;
    const Datum arguments = stored(from, was, pending.arguments, pending.name);
    try {
      if (retires) {
        Operands operands;
        for (const ir::Field& field : from.types[was].fields) {
          operands.emplace_back(field.type, arguments.items[operands.size()]);
        }
        store.settle(pending.id);
        apply_rule(pending.name, operands, "it is gone, and is still pending");
      } else {
        pending.arguments = converted(was, is->second, arguments);
        store.keep(pending);
      }
    } catch (const Misfit& reason) {
      refuse(fmt::format("the {} `{}`, with {}", sort, pending.name,
                         json_text(from.types, was, arguments)),
             reason);
    }
    ++changes[fmt::format("{}s `{}` {}", sort, pending.name,
                          retires ? "given to its rule" : "converted")];
  }

  void check_invariants(const ir::Slot& slot) {
    const auto was = from.slots.find(slot.name);
    if (slot.invariants.empty() || was == from.slots.end() || !to.slots.contains(slot.name) ||
        was->second.invariants == to.slots.at(slot.name).invariants) {
      return;
    }
    rewrite(to, slot.name, [&](const std::string& key, const std::string& value, Writes&) {
      const std::string arguments = key + value;
      for (const ir::FunctionId invariant : slot.invariants) {
        const Returned returned = invoker.invoke({.function = invariant, .arguments = arguments});
        if (returned.status == LOCKSTEP_DONE && returned.value[0] != 0) continue;
        throw Misfit(
            fmt::format("{} breaks the slot's invariant",
                        json_text(to.types, slot.value, stored(to, slot.value, value, slot.name))));
      }
    });
  }

  // Each slot that both sources have. With `lifecycles`, only those that are lifecycles in both.
  void each_kept(bool lifecycles, void (Migration::*step)(const std::string&, const StoredSlot&,
                                                          const StoredSlot&)) {
    for (const auto& [name, was] : from.slots) {
      const auto is = to.slots.find(name);
      if (is == to.slots.end() ||
          (lifecycles && (was.states.empty() || is->second.states.empty()))) {
        continue;
      }
      (this->*step)(name, was, is->second);
    }
  }

  void keep_initial(const std::string& name, const StoredSlot& was, const StoredSlot& is) {
    if (was.initial.empty()) return;
    if (was.initial != is.initial || is_stranded(was, was.initial, is, is.initial)) pin(name, was);
  }

  // Rules come last, since they read and write the data in its new form.
  void run() {
    for (const ir::FunctionId id : program.functions.ids()) {
      const ir::Function& function = program.functions[id];
      if (!is_rule(function)) continue;
      rules[program.cells[*function.cell].name + "." +
            function.name.substr(ir::rule_prefix.size())] = id;
    }
    each_kept(true, &Migration::keep_initial);
    each_kept(false, &Migration::convert_slot);
    each_pending([&](Pending& pending) { move_pending(pending, false); });
    each_kept(true, &Migration::move_instances);
    for (const auto& [name, was] : from.slots) {
      if (!to.slots.contains(name)) retire_slot(name, was);
    }
    each_pending([&](Pending& pending) { move_pending(pending, true); });
    for (const ir::Slot& slot : program.slots) check_invariants(slot);
  }
};

}  // namespace

Changes migrate(Migrant& store, const StoreShape& from, const StoreShape& to,
                const ir::Program& program, Invoker& invoker) {
  Migration migration{store, from, to, program, invoker};
  migration.run();
  return std::move(migration.changes);
}

void report_damage(std::string_view store, std::string_view part) {
  throw Error(
      fmt::format("the store `{}` is damaged ({} cannot be read); restore it or move it away",
                  store, printable(part)));
}

}  // namespace lockstep

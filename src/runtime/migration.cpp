#include "runtime/migration.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "runtime/conversion.h"

namespace lockstep {
namespace {

constexpr uint32_t batch_size = 256;

struct Migration {
  Journal& journal;
  const StoreShape& from;
  const StoreShape& to;
  Conversion conversion{from.types, to.types};

  [[noreturn]] void refuse(std::string_view subject, const Misfit& reason) const {
    throw Error(fmt::format(
        "the store `{}` no longer fits the source: {}: {}\n  Nothing was changed. Put the source "
        "back, or give the data up with --fresh.",
        journal.name(), printable(subject), reason.what()));
  }

  Datum stored(ir::TypeId type, std::string_view bytes, const std::string& name) const {
    try {
      return decode(from.types, type, bytes);
    } catch (const Error&) {
      report_damage(journal, fmt::format("a value of `{}`", name));
    }
  }

  std::string converted(ir::TypeId was, ir::TypeId is, const Datum& datum) const {
    return encode(to.types, is, conversion.convert(was, is, datum));
  }

  // `change` gets each key less its prefix.
  void rewrite(const std::string& prefix,
               const std::function<void(const std::string&, const std::string&, Writes&)>& change) {
    for (std::string least;;) {
      const std::vector<StoredEntry> batch = journal.entries(prefix, least, batch_size);
      if (batch.empty()) return;
      Writes writes;
      for (const auto& [key, value] : batch) change(key.substr(prefix.size()), value, writes);
      journal.write(writes);
      least = batch.back().key + '\0';
    }
  }

  static void require_place(const StoreShape::Slot& was, const StoreShape::Slot* is,
                            const Datum& value) {
    if (is == nullptr) throw Misfit("it is gone, and still has data");
    if (is->kind != was.kind) {
      throw Misfit(fmt::format("it was a {}, and is now a {}", was.kind, is->kind));
    }
    if (was.states.contains(value.text) && !is->states.contains(value.text)) {
      throw Misfit(fmt::format("the state `{}` is gone", value.text));
    }
  }

  void move_slot(const std::string& name, const StoreShape::Slot& was, const StoreShape::Slot* is) {
    const bool keeps_keys =
        is != nullptr && is->kind == was.kind && conversion.keeps_bytes(was.key, is->key);
    if (keeps_keys && conversion.keeps_bytes(was.value, is->value) &&
        std::ranges::includes(is->states, was.states)) {
      return;
    }
    // A new key may be another entry's old one, so entries wait under a prefix that no slot has.
    const std::string home = entry_prefix({.name = name});
    const std::string waiting = name + '\2';
    rewrite(home, [&](const std::string& old_key, const std::string& old_value, Writes& writes) {
      const Datum key = stored(was.key, old_key, name);
      const Datum value = stored(was.value, old_value, name);
      try {
        require_place(was, is, value);
        const std::string new_key = converted(was.key, is->key, key);
        const std::string new_value = converted(was.value, is->value, value);
        if (new_key != old_key) {
          writes[home + old_key] = std::nullopt;
          writes[waiting + new_key] = new_value;
        } else if (new_value != old_value) {
          writes[home + old_key] = new_value;
        }
      } catch (const Misfit& reason) {
        const bool has_key = was.kind != "value";
        refuse(fmt::format("the {} `{}`{}", was.states.empty() ? "slot" : "lifecycle", name,
                           has_key ? ", at key " + json_text(from.types, was.key, key) : ""),
               reason);
      }
    });
    rewrite(waiting, [&](const std::string& key, const std::string& value, Writes& writes) {
      writes[waiting + key] = std::nullopt;
      writes[home + key] = value;
    });
  }

  void move_pending(Pending pending) {
    const bool is_command = pending.kind == Pending::Kind::command;
    const auto& olds = is_command ? from.commands : from.deadlines;
    const auto& news = is_command ? to.commands : to.deadlines;
    const auto was = olds.find(pending.name);
    const auto is = news.find(pending.name);
    if (was == olds.end()) report_damage(journal, fmt::format("the name `{}`", pending.name));
    if (is != news.end() && conversion.keeps_bytes(was->second, is->second)) return;
    const Datum arguments = stored(was->second, pending.arguments, pending.name);
    try {
      if (is == news.end()) throw Misfit("it is gone, and is still pending");
      pending.arguments = converted(was->second, is->second, arguments);
    } catch (const Misfit& reason) {
      refuse(fmt::format("the {} `{}`, with {}", is_command ? "command" : "deadline", pending.name,
                         json_text(from.types, was->second, arguments)),
             reason);
    }
    journal.keep(pending);
  }
};

}  // namespace

void migrate(Journal& journal, const StoreShape& from, const StoreShape& to) {
  Migration migration{journal, from, to};
  for (const auto& [name, slot] : from.slots) {
    const auto found = to.slots.find(name);
    migration.move_slot(name, slot, found == to.slots.end() ? nullptr : &found->second);
  }
  for (auto batch = journal.pending(0, batch_size); !batch.empty();
       batch = journal.pending(batch.back().id, batch_size)) {
    for (const Pending& pending : batch) migration.move_pending(pending);
  }
}

void report_damage(const Journal& journal, std::string_view part) {
  throw Error(
      fmt::format("the store `{}` is damaged ({} cannot be read); restore it or move it away",
                  journal.name(), printable(part)));
}

}  // namespace lockstep

#include "explore/property_watch.h"

#include <algorithm>
#include <utility>

#include "program/codec.h"

namespace lockstep::exploration {
namespace {

std::string_view slot_name_in(std::string_view key) {
  return key.substr(0, key.find_first_of(std::string_view("\0\1", 2)));
}

bool is_watchable(const ir::Property& property) {
  return property.kind <= ir::Property::Kind::every_step;
}

}  // namespace

// The store as it is under `undo`. It notes what a subject reads.
class PropertyWatch::Spy : public StoreReader {
 public:
  Spy(PropertyWatch& watch, const Subject& subject, const Writes& undo)
      : watch_(watch), subject_(subject), undo_(undo) {}

  std::optional<std::string> get(std::string_view key) override {
    note(key);
    const auto old = undo_.find(key);
    return old == undo_.end() ? watch_.store_.get(key) : old->second;
  }

  std::optional<std::string> next_key(std::string_view prefix, std::string_view after) override {
    note(slot_name_in(prefix));
    auto next = watch_.store_.next_key(prefix, after);
    while (next && undo_.contains(*next)) next = watch_.store_.next_key(prefix, *next);
    const auto old = std::find_if(undo_.upper_bound(after), undo_.end(), [&](const auto& entry) {
      return entry.second && entry.first.starts_with(prefix);
    });
    return old != undo_.end() && (!next || old->first < *next) ? old->first : next;
  }

 private:
  void note(std::string_view key) {
    watch_.readers_[std::string(key)].insert(&subject_);
    const auto slot = watch_.slots_.find(slot_name_in(key));
    if (slot != watch_.slots_.end() && watch_.program_.cells[slot->second->cell].outside) {
      watch_.watched_.erase(subject_.first);
      watch_.checked.erase(subject_.first->name);
    }
  }

  PropertyWatch& watch_;
  const Subject& subject_;
  const Writes& undo_;
};

PropertyWatch::PropertyWatch(const ir::Program& program, Invoker& invoker, MemoryStore& store)
    : program_(program), invoker_(invoker), store_(store) {
  for (const ir::Slot& slot : program.slots) slots_[slot.name] = &slot;
  for (const ir::Property& property : program.properties) {
    if (is_watchable(property) && property.assumptions.empty()) watched_.insert(&property);
  }
}

std::set<std::string> PropertyWatch::unchecked() const {
  std::set<std::string> names;
  for (const ir::Property& property : program_.properties) {
    if (is_watchable(property) && !checked.contains(property.name)) names.insert(property.name);
  }
  return names;
}

void PropertyWatch::add_subjects(const ir::Property& property, Mentioned& mentioned,
                                 std::set<const Subject*>& added) {
  const ir::TypeId parameters = program_.functions[property.function].parameters;
  std::vector<std::string> tuples = {""};
  for (const ir::Field& field : program_.types[parameters].fields) {
    std::vector<std::string> longer;
    for (const std::string& tuple : tuples) {
      for (const std::string& value : mentioned[field.type]) longer.push_back(tuple + value);
    }
    tuples = std::move(longer);
  }
  for (std::string& tuple : tuples) {
    const auto [subject, is_new] = subjects_.emplace(&property, std::move(tuple));
    if (is_new) added.insert(&*subject);
  }
}

bool PropertyWatch::holds(const Subject& subject, const Writes& undo) {
  const Writes none;
  Spy now(*this, subject, none);
  Spy before(*this, subject, undo);
  checked.insert(subject.first->name);
  const Returned returned = invoker_.invoke({.function = subject.first->function,
                                             .arguments = subject.second,
                                             .store = &now,
                                             .before = &before});
  return !watched_.contains(subject.first) ||
         (returned.status == LOCKSTEP_DONE && returned.value[0] != 0);
}

std::string PropertyWatch::step(const Writes& writes, Mentioned mentioned) {
  Writes undo;
  std::set<const Subject*> touched;
  for (const auto& [key, value] : writes) {
    undo[key] = store_.get(key);
    const ir::Slot& slot = *slots_.find(slot_name_in(key))->second;
    if (key.starts_with(entry_prefix(slot))) {
      mentioned[slot.key].insert(key.substr(slot.name.size() + 1));
    }
    for (const std::string& read : {key, slot.name}) {
      if (auto readers = readers_.extract(read)) touched.merge(readers.mapped());
    }
  }
  store_.apply(writes);
  for (const ir::Property* property : watched_) add_subjects(*property, mentioned, touched);
  due_.insert(touched.begin(), touched.end());
  std::set<Subject> failed;
  for (const Subject* subject : std::exchange(due_, {})) {
    if (!watched_.contains(subject->first)) continue;
    if (subject->first->kind == ir::Property::Kind::every_step) {
      // It speaks of steps that change something, and the next may leave what it reads alone.
      if (writes.empty() || touched.contains(subject)) due_.insert(subject);
      if (writes.empty()) continue;
    }
    if (!holds(*subject, undo)) failed.insert(*subject);
  }
  if (failed.empty()) return "";
  const auto& [property, arguments] = *failed.begin();
  const ir::TypeId type = program_.functions[property->function].parameters;
  return "`" + property->name + "` fails" +
         (arguments.empty()
              ? ""
              : " for " + json_text(program_.types, type, decode(program_.types, type, arguments)));
}

}  // namespace lockstep::exploration

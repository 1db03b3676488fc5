#include "runtime/checked_reader.h"

#include "base/error.h"
#include "program/codec.h"
#include "runtime/migration.h"

namespace lockstep {

CheckedReader::CheckedReader(const ir::Program& program, Journal& journal)
    : types_(program.types), journal_(journal) {
  for (const ir::Slot& slot : program.slots) slots_[slot.name] = &slot;
}

const ir::Slot& CheckedReader::slot_of(std::string_view key) const {
  return *slots_.at(key.substr(0, key.find_first_of(std::string_view("\0\1", 2))));
}

void CheckedReader::check(const ir::Slot& slot, ir::TypeId type, std::string_view bytes) const {
  try {
    decode(types_, type, bytes);
  } catch (const Error&) {
    report_damage(journal_.name(), "a value of `" + slot.name + "`");
  }
}

std::optional<std::string> CheckedReader::get(std::string_view key) {
  const ir::Slot& slot = slot_of(key);
  const bool is_entry = key[slot.name.size()] == '\0';
  if (is_entry && slot.kind == ir::Slot::Kind::lifecycle) {
    const Datum id = decode(types_, slot.key, key.substr(slot.name.size() + 1));
    last_instance = result_text(types_, slot.key, id);
  }
  auto value = journal_.get(key);
  if (value) check(slot, is_entry ? slot.value : ir::TypeId::integer, *value);
  return value;
}

std::optional<std::string> CheckedReader::next_key(std::string_view prefix,
                                                   std::string_view after) {
  auto key = journal_.next_key(prefix, after);
  const ir::Slot& slot = slot_of(prefix);
  if (key) check(slot, slot.key, std::string_view(*key).substr(prefix.size()));
  return key;
}

}  // namespace lockstep

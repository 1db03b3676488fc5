#include "hosted/serving.h"

#include <fmt/core.h>

#include "core/model.h"
#include "object/word_list.h"

namespace lockstep::hosted {
namespace {

void emit(lockstep_context* /*context*/, const lockstep_effect* effect) {
  caller()->host->emit(caller(), effect);
}

uint32_t choose(lockstep_context* /*context*/, uint32_t outcomes) {
  return lockstep_choose(caller(), outcomes);
}

void out_of_room(lockstep_context* /*context*/, const char* what) {
  lockstep_out_of_room(visit().caller, what);
}

template <class Result, class... Arguments>
Result refuse(lockstep_context* /*context*/, Arguments... /*arguments*/) {
  abandon(
      Fault::Kind::misuse,
      "uses scratch memory, the key-value map or `lockstep_resize`; a hosted core has `malloc`");
}

lockstep_context* current() { return &visit().context; }

void write_now(const void* record, uint32_t size) {
  const lockstep_effect effect = {.kind = LOCKSTEP_WRITE_NOW, .size = size, .data = record};
  emit(nullptr, &effect);
}

void set_clock(uint64_t milliseconds) { visit().ledger->clock_ms = milliseconds; }

void add_to_key(const char* data, uint64_t size) {
  if (visit().phase != Visit::Phase::key) {
    abandon(Fault::Kind::misuse, "calls `lockstep_key` outside its `key` function");
  }
  std::string& key = visit().key;
  if (size > max_value_bytes || key.size() > max_value_bytes) {
    abandon(Fault::Kind::limit, "makes a key of more than 16 MiB, which is the limit");
  }
  key.append(reinterpret_cast<const char*>(&size), sizeof size).append(data, size);
}

StandIns all_stand_ins() {
  StandIns table;
  table.add<current>("lockstep_current");
  table.add<write_now>("lockstep_write_now");
  table.add<set_clock>("lockstep_set_clock");
  table.add<add_to_key>("lockstep_key");
  add_allocation(table);
  add_surroundings(table);
  add_text(table);
  return table;
}

}  // namespace

constinit thread_local Visit* running = nullptr;

const lockstep_host host_of_nodes = {LOCKSTEP_ABI_VERSION,
                                     sizeof(lockstep_host),
                                     served_as<emit>(emit),
                                     served_as<choose>(choose),
                                     refuse,
                                     refuse,
                                     refuse,
                                     refuse,
                                     refuse,
                                     refuse,
                                     refuse,
                                     refuse,
                                     out_of_room};

Visit& visit() {
  if (running == nullptr) {
    abandon(Fault::Kind::impurity,
            "uses the heap, a clock or random numbers, which only a step may");
  }
  return *running;
}

lockstep_context* caller() {
  if (visit().phase != Visit::Phase::step) {
    abandon(Fault::Kind::misuse, "emits an effect or chooses in its `forget` or `key` function");
  }
  return visit().caller;
}

void StandIns::add_address(std::string_view names, const void* address) {
  for (const std::string_view name : words_of(names)) by_name[name] = address;
}

const StandIns& stand_ins() {
  static const StandIns table = all_stand_ins();
  return table;
}

const void* stand_in_for(std::string_view name) {
  const StandIns& table = stand_ins();
  const auto found = table.by_name.find(name);
  return found == table.by_name.end() ? nullptr : found->second;
}

}  // namespace lockstep::hosted

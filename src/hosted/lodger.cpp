#include "hosted/lodger.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <ostream>

#include "base/text.h"
#include "hosted/stack.h"

namespace lockstep::hosted {
namespace {

constexpr uint64_t event_address = stack_top + 4096;
constexpr uint64_t data_address = event_address + 4096;
constexpr uint64_t state_address = passing_start + passing_bytes + 4096;

// Completes the globals that every node starts from.
std::span<uint64_t> prepare(const HostedObject& object) {
  object.bind(stand_in_for);
  for (void* const room : object.layout.streams) new (room) std::ostream(nullptr);
  return object.globals;
}

std::vector<uint32_t> all_blocks(const Memory& memory) {
  std::vector<uint32_t> all(memory.blocks.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Fault leak(const Heap& heap, const Memory& memory, std::vector<uint32_t> reachable) {
  std::ranges::sort(reachable);
  uint32_t first = 0;
  while (first < reachable.size() && reachable[first] == first) ++first;
  const size_t others = memory.blocks.size() - reachable.size() - 1;
  Fault fault = {Fault::Kind::heap,
                 fmt::format("leaks a block of {}{}", counted(memory.blocks[first].size, "byte"),
                             others == 0 ? "" : fmt::format(" and {} more", others))};
  if (const void* const site = heap.site_of(memory.blocks[first])) {
    fault.what += ", which it has just allocated";
    fault.frames = {static_cast<const char*>(site) - 1};
  }
  return fault;
}

}  // namespace

Lodger::Lodger(const Model& model)
    : model_(model), object_(*model.hosted), heap_(prepare(object_)) {
  visit_.heap = &heap_;
  visit_.ledger = object_.layout.ledger;
  std::memcpy(&visit_.settings, static_cast<const char*>(model.settings()) + HostedSettings::offset,
              sizeof visit_.settings);
}

std::span<const Run> Lodger::run(Runner& runner, Call call, std::string_view image) {
  before_ = Memory::unpack(image);
  remains.clear();
  call.guest = this;
  return runner.run(call);
}

char* Lodger::lay_out(uint64_t address, std::string_view bytes) const {
  char* const start = pointer_to(address);
  std::memset(start - margin_bytes, junk_of(visit_.side), margin_bytes);
  std::memset(std::ranges::copy(bytes, start).out, junk_of(visit_.side), margin_bytes);
  return start;
}

void Lodger::capture(Memory& memory) {
  const HostSection section;
  heap_.capture(memory);
}

void Lodger::enter(Side side, lockstep_context& context, char* state, const lockstep_event& event) {
  {
    const HostSection section;
    heap_.restore(before_, side);
  }
  running = &visit_;
  visit_.side = side;
  visit_.phase = Visit::Phase::step;
  visit_.error_number = 0;
  visit_.caller = &context;
  visit_.context = context;
  visit_.context.host = &host_of_nodes;
  auto* const own_event = new (pointer_to(event_address)) lockstep_event(event);
  own_event->data = lay_out(data_address, {static_cast<const char*>(event.data), event.size});
  char* const own_state = lay_out(state_address, {state, context.state_size});
  const auto call = [&](auto* function, auto... arguments) {
    run_on_stack(side, reinterpret_cast<const void*>(function), arguments...);
  };

  if (event.kind == LOCKSTEP_START) {
    for (auto* constructor :
         std::span(object_.layout.constructors, object_.layout.constructors_end)) {
      call(constructor);
    }
  }
  call(model_.role_of(context.node).step, &visit_.context, own_state, own_event);
  if (!is_junk({own_state - margin_bytes, margin_bytes}, side) ||
      !is_junk({own_state + context.state_size, margin_bytes}, side)) {
    abandon(Fault::Kind::crash, "reaches outside its state");
  }
  std::memcpy(state, own_state, context.state_size);

  Captured& captured = sides_.at(static_cast<size_t>(side));
  capture(captured.real);
  if (object_.hosting.forget != nullptr) {
    visit_.phase = Visit::Phase::forget;
    call(object_.hosting.forget);
    capture(captured.trimmed);
  }
  if (object_.hosting.key != nullptr) {
    visit_.phase = Visit::Phase::key;
    visit_.key = std::to_string(visit_.ledger->failed_allocations) + " ";
    call(object_.hosting.key);
    captured.key.swap(visit_.key);
  }
}

void Lodger::leave(Side side, Run& run) {
  running = nullptr;
  if (run.fault) {
    Heap::explain(*run.fault);
  } else if (side == Side::second) {
    run.fault = settle();
  }
}

std::optional<Fault> Lodger::settle() {
  const lockstep_hosting& hosting = object_.hosting;
  auto& [first, second] = sides_;
  const bool forgets = hosting.forget != nullptr;
  if (!first.real.join(second.real, heap_.first_globals()) ||
      (forgets && !first.trimmed.join(second.trimmed, heap_.first_globals()))) {
    return differs("what it allocates and frees");
  }
  if (first.key != second.key) return differs("its key");

  first.real.retire_pointers();
  std::vector<uint32_t> kept = first.real.reachable();
  if (!hosting.allows_leaks && kept.size() < first.real.blocks.size()) {
    return leak(heap_, first.real, kept);
  }
  Memory& memory = forgets ? first.trimmed : first.real;
  if (forgets) {
    memory.retire_pointers();
    kept = memory.reachable();
  }
  // A disguised pointer may lead to any block.
  if (hosting.keeps_addresses && hosting.allows_leaks) kept = all_blocks(memory);
  remains.push_back(
      {first.real.pack(), memory.with_blocks(kept, !hosting.keeps_addresses).pack(), first.key});
  return std::nullopt;
}

}  // namespace lockstep::hosted

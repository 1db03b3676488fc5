#include "program/invoker.h"

#include <csetjmp>
#include <exception>
#include <span>
#include <utility>

#include "base/error.h"
#include "program/scratch.h"

namespace lockstep {
namespace {

// What an entry of `Writes` costs beside its key and value.
constexpr size_t write_overhead_bytes = 128;

std::string_view view_of(lockstep_bytes bytes) {
  return {static_cast<const char*>(bytes.data), bytes.size};
}

}  // namespace

std::optional<std::string> MemoryStore::get(std::string_view key) {
  const auto found = entries.find(key);
  return found == entries.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> MemoryStore::next_key(std::string_view prefix, std::string_view after) {
  const auto found = after < prefix ? entries.lower_bound(prefix) : entries.upper_bound(after);
  if (found == entries.end() || !found->first.starts_with(prefix)) return std::nullopt;
  return found->first;
}

void MemoryStore::apply(const Writes& writes) {
  for (const auto& [key, value] : writes) {
    if (value) {
      entries[key] = *value;
    } else {
      entries.erase(key);
    }
  }
}

struct Invoker::Host {
  // One key-value map, as compiled code sees it.
  struct View : lockstep_context {
    Host* owner = nullptr;
    StoreReader* store = nullptr;
    Writes writes;
  };

  Host(const ir::Program& program, Entries entries, std::optional<uint8_t> junk)
      : program(program), entries(entries), scratch(junk) {
    for (View* view : {&now, &before}) {
      view->host = &table;
      view->owner = this;
    }
  }

  // Runs a callback. What it throws jumps over the C frames, and `invoke` throws it again.
  template <class Work>
  static auto guarded(lockstep_context* context, const Work& work) {
    View& view = *static_cast<View*>(context);
    try {
      return work(*view.owner, view);
    } catch (...) {
      view.owner->failure = std::current_exception();
    }
    std::longjmp(view.owner->escape, 1);
  }

  lockstep_bytes copy(std::optional<std::string_view> bytes) {
    if (!bytes) return {};
    char* const memory = static_cast<char*>(scratch.take(bytes->size()));
    return {memory, bytes->copy(memory, bytes->size())};
  }

  static void* take(lockstep_context* context, uint64_t size) {
    return guarded(context, [&](Host& host, View&) { return host.scratch.take(size); });
  }

  static lockstep_bytes get(lockstep_context* context, lockstep_bytes key) {
    return guarded(context, [&](Host& host, View& view) {
      const auto written = view.writes.find(view_of(key));
      if (written != view.writes.end()) return host.copy(written->second);
      return host.copy(view.store->get(view_of(key)));
    });
  }

  static void write(lockstep_context* context, lockstep_bytes key,
                    std::optional<std::string_view> value) {
    guarded(context, [&](Host& host, View& view) {
      const auto [entry, is_new] = view.writes.try_emplace(std::string(view_of(key)));
      const size_t held = entry->second ? entry->second->size() : 0;
      if (is_new) host.scratch.charge(key.size + write_overhead_bytes);
      if (value && value->size() > held) host.scratch.charge(value->size() - held);
      entry->second = value;
    });
  }

  static lockstep_bytes next_key(lockstep_context* context, lockstep_bytes start) {
    return guarded(context, [&](Host& host, View& view) {
      const std::string_view after = view_of(start);
      const std::string_view prefix = after.substr(0, after.find('\0') + 1);
      std::optional<std::string> stored = view.store->next_key(prefix, after);
      for (auto written = view.writes.upper_bound(after);
           written != view.writes.end() && written->first.starts_with(prefix) &&
           (!stored || written->first <= *stored);
           ++written) {
        if (written->second) return host.copy(written->first);
        if (written->first == stored) stored = view.store->next_key(prefix, written->first);
      }
      return host.copy(stored);
    });
  }

  static void out_of_room(lockstep_context* context, const char* what) {
    guarded(context, [&](Host&, View&) { throw Exhausted(std::string("out of room: ") + what); });
  }

  static lockstep_bytes ask(lockstep_call* call, uint32_t outside, lockstep_bytes arguments) {
    return guarded(call->context, [&](Host& host, View&) {
      const auto& answer = host.invocation->ask;
      return answer ? host.copy(answer(ir::OutsideId{outside}, view_of(arguments)))
                    : lockstep_bytes{};
    });
  }

  static void note(lockstep_call* call, uint32_t kind, uint32_t check, lockstep_bytes text) {
    guarded(call->context, [&](Host& host, View&) {
      if (!host.invocation->note) return;
      host.invocation->note(static_cast<lockstep_note>(kind), ir::CheckId{check}, view_of(text));
    });
  }

  static constexpr lockstep_host table = {
      .version = LOCKSTEP_ABI_VERSION,
      .size = sizeof(lockstep_host),
      .scratch = take,
      .get = get,
      .put = [](lockstep_context* context, lockstep_bytes key,
                lockstep_bytes value) { write(context, key, view_of(value)); },
      .erase = [](lockstep_context* context, lockstep_bytes key) { write(context, key, {}); },
      .next_key = next_key,
      .out_of_room = out_of_room};

  // Apart from `invoke`, so that no variable is live across the jump.
  [[gnu::noinline]] void enter(lockstep_entry* entry, lockstep_call& call,
                               lockstep_result& result) {
    if (setjmp(escape) == 0) entry(&call, &result);
  }

  const ir::Program& program;
  Entries entries;
  Scratch scratch;
  MemoryStore empty;
  View now = {};
  View before = {};
  const Invocation* invocation = nullptr;
  std::exception_ptr failure;
  std::jmp_buf escape = {};
};

Invoker::Invoker(const ir::Program& program, Entries entries, std::optional<uint8_t> junk)
    : host_(std::make_unique<Host>(program, entries, junk)) {}

Invoker::~Invoker() = default;

Returned Invoker::invoke(const Invocation& invocation) {
  Host& host = *host_;
  lockstep_entry* const entry = host.program.functions[invocation.function].ships
                                    ? host.entries.program
                                    : host.entries.checks;
  CHECK(entry != nullptr);
  host.scratch.reset();
  host.invocation = &invocation;
  host.now.store = invocation.store != nullptr ? invocation.store : &host.empty;
  host.before.store = invocation.before != nullptr ? invocation.before : &host.empty;
  host.now.writes.clear();
  host.before.writes.clear();

  lockstep_call call = {.context = &host.now,
                        .before = &host.before,
                        .function = static_cast<uint32_t>(invocation.function),
                        .arguments = host.copy(invocation.arguments),
                        .frame = host.copy(invocation.frame),
                        .answer = host.copy(invocation.answer),
                        .ask = Host::ask,
                        .note = Host::note};
  lockstep_result result = {};
  host.enter(entry, call, result);
  if (host.failure) std::rethrow_exception(std::exchange(host.failure, nullptr));

  Returned returned{.status = static_cast<lockstep_status>(result.status),
                    .check = ir::CheckId{result.check},
                    .outside = ir::OutsideId{result.outside},
                    .machine = ir::FunctionId{result.machine},
                    .state = result.state,
                    .value = std::string(view_of(result.value)),
                    .frame = std::string(view_of(result.frame)),
                    .kind = std::string(view_of(result.kind)),
                    .detail = std::string(view_of(result.detail))};
  if (returned.status != LOCKSTEP_DONE) return returned;
  returned.acts.reserve(result.act_count);
  for (const lockstep_act& act : std::span(result.acts, result.act_count)) {
    returned.acts.push_back({static_cast<lockstep_act_kind>(act.kind), act.subject, act.from,
                             act.to, act.delay_ms, std::string(view_of(act.data))});
  }
  returned.writes = std::move(host.now.writes);
  std::erase_if(returned.writes, [&](const auto& write) {
    return host.now.store->get(write.first) == write.second;
  });
  return returned;
}

}  // namespace lockstep

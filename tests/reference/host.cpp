#include "reference/host.h"

#include <cstddef>
#include <stdexcept>

namespace reference {
namespace {

struct Choice {
  uint32_t picked;
  uint32_t outcomes;
};

struct Call : lockstep_context {
  Run run;
  std::vector<Choice> choices;  // Those of earlier runs are followed, and new ones start at zero.
  size_t choices_made = 0;
  std::vector<std::vector<std::max_align_t>> scratch;

  Memory& written() { return run.taken.empty() ? run.memory : run.taken.back().memory; }
};

Call& call_of(lockstep_context* context) { return *static_cast<Call*>(context); }
std::map<Blob, Blob>& map_of(lockstep_context* context) { return call_of(context).written().map; }

Blob blob_of(lockstep_bytes bytes) {
  return bytes.size == 0 ? Blob() : Blob(static_cast<const char*>(bytes.data), bytes.size);
}

lockstep_bytes bytes_of(const Blob& blob) { return {blob.data(), blob.size()}; }

void emit(lockstep_context* context, const lockstep_effect* effect) {
  call_of(context).run.effects.push_back({*effect, blob_of({effect->data, effect->size})});
}

uint32_t choose(lockstep_context* context, uint32_t outcomes) {
  Call& call = call_of(context);
  if (call.choices_made == call.choices.size()) call.choices.push_back({0, outcomes});
  return call.choices[call.choices_made++].picked;
}

void* scratch(lockstep_context* context, uint64_t size) {
  return call_of(context).scratch.emplace_back(size / sizeof(std::max_align_t) + 1).data();
}

void* resize(lockstep_context* context, uint64_t size) {
  Blob& state = call_of(context).written().state;
  state.resize(size);
  context->state_size = size;
  return state.data();
}

lockstep_bytes get(lockstep_context* context, lockstep_bytes key) {
  const auto found = map_of(context).find(blob_of(key));
  return found == map_of(context).end() ? lockstep_bytes{} : bytes_of(found->second);
}

void put(lockstep_context* context, lockstep_bytes key, lockstep_bytes value) {
  map_of(context).insert_or_assign(blob_of(key), blob_of(value));
}

void erase(lockstep_context* context, lockstep_bytes key) { map_of(context).erase(blob_of(key)); }

lockstep_bytes next_key(lockstep_context* context, lockstep_bytes after) {
  const auto& map = map_of(context);
  const auto found = after.data ? map.upper_bound(blob_of(after)) : map.begin();
  return found == map.end() ? lockstep_bytes{} : bytes_of(found->first);
}

void* take(lockstep_context* context, const lockstep_arguments* arguments) {
  Run& run = call_of(context).run;
  run.taken.push_back({std::to_array(arguments->values), run.memory});
  context->state_size = run.memory.state.size();
  return run.taken.back().memory.state.data();
}

void withdraw(lockstep_context* context) { call_of(context).run.taken.pop_back(); }

void out_of_room(lockstep_context*, const char* what) { throw std::length_error(what); }

constexpr lockstep_host host = {.version = LOCKSTEP_ABI_VERSION,
                                .size = sizeof(lockstep_host),
                                .emit = emit,
                                .choose = choose,
                                .scratch = scratch,
                                .resize = resize,
                                .get = get,
                                .put = put,
                                .erase = erase,
                                .next_key = next_key,
                                .take = take,
                                .withdraw = withdraw,
                                .out_of_room = out_of_room};

// Turns the choices like an odometer. False once every combination has been tried.
bool advance(std::vector<Choice>& choices) {
  while (!choices.empty() && ++choices.back().picked == choices.back().outcomes) choices.pop_back();
  return !choices.empty();
}

}  // namespace

lockstep_context Machine::context(uint32_t node) const {
  return {.host = &host, .settings = settings.data(), .node = node, .nodes = nodes};
}

std::vector<Run> Machine::runs(uint32_t node, const Memory& memory,
                               const std::function<void(lockstep_context*, void*)>& call) const {
  std::vector<Run> runs;
  std::vector<Choice> choices;
  do {
    Call current{context(node), Run{memory}, choices};
    current.state_size = memory.state.size();
    try {
      call(&current, current.run.memory.state.data());
    } catch (const std::runtime_error&) {
      current.run.threw = true;
    }
    runs.push_back(std::move(current.run));
    choices = current.choices;
  } while (advance(choices));
  return runs;
}

}  // namespace reference

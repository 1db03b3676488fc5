#include "core/call.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "core/junk.h"

namespace lockstep {
namespace {

using Entry = Call::Entry;

constexpr size_t max_choices = 4096;
constexpr size_t max_scratch_blocks = 1024;

template <class... Arguments>
[[noreturn]] void misuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  abandon(Fault::Kind::misuse, fmt::format(format, std::forward<Arguments>(arguments)...));
}

void limit(uint64_t amount, uint64_t most, std::string_view verb, std::string_view unit) {
  if (amount <= most) return;
  std::string what =
      fmt::format("{} more than {} {}, which is the limit", verb, grouped(most), unit);
  abandon(Fault::Kind::limit, std::move(what));
}

}  // namespace

// The host's own frames would leave the same bytes on both sides, for the core's next callee to
// find. So the host works further down, and this small frame covers that with junk.
template <auto Member, class Result, class... Arguments>
Result Caller::forward(lockstep_context* context, Arguments... arguments) {
  Caller& caller = *static_cast<Context*>(context)->caller;
  struct Soil {
    Side side;
    ~Soil() { soil_stack(1536, junk_of(side)); }
  } const soil = {caller.side_};
  const auto serve = [](Caller& host, Arguments... given) __attribute__((noinline)) {
    const HostSection section;
    return (host.*Member)(given...);
  };
  return serve(caller, arguments...);
}

const lockstep_host Caller::host = {
    LOCKSTEP_ABI_VERSION,         sizeof(lockstep_host),     forward<&Caller::emit>,
    forward<&Caller::choose>,     forward<&Caller::scratch>, forward<&Caller::resize>,
    forward<&Caller::get>,        forward<&Caller::put>,     forward<&Caller::erase>,
    forward<&Caller::next_key>,   forward<&Caller::take>,    forward<&Caller::withdraw>,
    forward<&Caller::out_of_room>};

void Caller::perform(const Call& call, Run& run) {
  call_ = &call;
  run_ = &run;
  run.outcomes.clear();
  run.effects.clear();
  scratch_used_ = successors_ = bytes_out_ = 0;
  overran_ = false;
  arguments_ = {};
  writing_ = call.entry != Entry::action;
  target_ = (writing_ ? state_ : source_).hold(call.state);
  map_.open(call.map);
  context_ = {model_.context(&host, call.node), this};
  context_.state_size = call.state.size();
  event_ = call.event;
  event_.size = call.input.size();
  event_.data = input_.hold(call.input);

  const size_t largest = std::max({call.state.size(), call.input.size(), model_.core.message.size});
  run.fault = guarded([&] {
    over_junk(side_, largest, [&] { enter(); });
    const HostSection section;
    finish_successor();
  });
  run.successors.resize(successors_);
  run.choices.resize(run.outcomes.size());
  if (!run.fault || run.fault->address != nullptr) {
    if (auto stray = check_memory()) run.fault = std::move(stray);
  }
  if (call.guest != nullptr) call.guest->leave(side_, run);
}

void Caller::enter() {
  const Role& role = model_.role_of(call_->node);
  switch (call_->entry) {
    case Entry::step:
      if (call_->guest != nullptr) {
        call_->guest->enter(side_, context_, target_, event_);
      } else {
        role.step(&context_, target_, &event_);
      }
      break;
    case Entry::apply:
      model_.sealed(role.apply)(&context_, target_, event_.data, event_.size);
      break;
    case Entry::requests: model_.sealed(model_.core.requests)(&context_); break;
    case Entry::action: model_.actions[call_->action].next(&context_, target_); break;
    case Entry::init:
      if (model_.core.init != nullptr) model_.core.init(&context_, target_);
  }
}

std::optional<Fault> Caller::check_memory() const {
  const auto& fault = run_->fault;
  const auto strayed = [&](const Zone& zone) {
    return fault ? zone.surrounds(fault->address) : !zone.margins_intact();
  };
  const auto report = [&](std::string_view what) {
    return Fault{Fault::Kind::crash, std::string(what),
                 fault ? fault->frames : std::vector<const void*>()};
  };
  const bool reads_source = call_->entry == Entry::action;
  if (overran_ || (fault && strayed(state_)) || (reads_source && strayed(source_))) {
    return report(call_->entry == Entry::apply ? "reaches outside its disk"
                                               : "reaches outside its state");
  }
  if (strayed(input_)) return report("reaches outside its event's data");
  if (std::any_of(scratch_.begin(), scratch_.begin() + static_cast<ptrdiff_t>(scratch_used_),
                  strayed)) {
    return report("reaches outside its scratch memory");
  }
  if (fault) return std::nullopt;
  if (input_.bytes() != call_->input) {
    return report("writes into its event's data, which is read-only");
  }
  if (reads_source && source_.bytes() != call_->state) {
    return report("writes to the current state; it may change only what `lockstep_take` returns");
  }
  return std::nullopt;
}

void Caller::finish_successor() {
  if (!std::exchange(writing_, false)) return;
  overran_ |= !state_.margins_intact();
  limit(successors_ + 1, max_outputs, "makes", "successors");
  if (run_->successors.size() == successors_) run_->successors.emplace_back();
  Successor& successor = run_->successors[successors_++];
  successor.state = state_.bytes();
  map_.pack_into(successor.map);
  successor.arguments = arguments_;
}

void Caller::count_bytes(uint64_t size) {
  limit(size, max_value_bytes, "uses", "bytes at once");
  limit(bytes_out_ += size, 16 * max_value_bytes, "uses", "bytes in one call");
}

void Caller::emit(const lockstep_effect* effect) {
  const uint32_t kind = effect->kind;
  if (kind < LOCKSTEP_SEND || kind > LOCKSTEP_OFFER + (call_->guest != nullptr ? 1U : 0U)) {
    misuse("emits an effect of unknown kind {}", kind);
  }
  if (call_->entry != (kind == LOCKSTEP_OFFER ? Entry::requests : Entry::step)) {
    misuse("emits an effect that only {} may emit",
           kind == LOCKSTEP_OFFER ? "`requests`" : "a node's step");
  }
  const bool addressed = kind == LOCKSTEP_SEND || kind == LOCKSTEP_OFFER;
  const bool timed = kind == LOCKSTEP_ARM || kind == LOCKSTEP_CANCEL;
  if (addressed && effect->peer >= model_.nodes) {
    misuse("addresses node {}, but the nodes are 0 to {}", static_cast<int32_t>(effect->peer),
           model_.nodes - 1);
  }
  limit(run_->effects.size() + 1, max_outputs, "emits", "effects");
  Emitted& emitted = run_->effects.emplace_back(
      kind, addressed ? effect->peer : 0, timed ? effect->timer : 0,
      kind == LOCKSTEP_REPLY ? effect->token : 0, kind == LOCKSTEP_ARM ? effect->delay_ms : 0);
  if (timed || effect->size == 0) return;
  if (effect->data == nullptr) misuse("emits {} bytes from a null pointer", effect->size);
  count_bytes(effect->size);
  emitted.data.assign(static_cast<const char*>(effect->data), effect->size);
}

uint32_t Caller::choose(uint32_t outcomes) {
  if (call_->entry == Entry::apply || call_->entry == Entry::requests) misuse("may not choose");
  if (outcomes == 0) misuse("chooses among no outcomes");
  limit(outcomes, max_outputs, "chooses among", "outcomes");
  const size_t index = run_->outcomes.size();
  limit(index + 1, max_choices, "makes", "choices");
  run_->outcomes.push_back(outcomes);
  if (index == run_->choices.size()) run_->choices.push_back(0);
  // Only an impure core can offer fewer outcomes than before, and the comparison reports that.
  return std::min(run_->choices[index], outcomes - 1);
}

void* Caller::scratch(uint64_t size) {
  count_bytes(size);
  limit(scratch_used_ + 1, max_scratch_blocks, "asks for", "blocks of scratch memory");
  if (scratch_used_ == scratch_.size()) scratch_.emplace_back(side_);
  return std::memset(scratch_[scratch_used_++].place(size).data(), junk_of(side_), size);
}

void* Caller::resize(uint64_t size) {
  if (call_->entry != Entry::apply) need_map(true);
  limit(size, max_value_bytes, "resizes its state to", "bytes");
  overran_ |= !state_.margins_intact();
  spare_ = state_.bytes();
  spare_.resize(size);
  context_.state_size = size;
  return state_.hold(spare_);
}

void Caller::need_map(bool writes) const {
  if (call_->entry == Entry::apply || call_->entry == Entry::requests) {
    misuse("may not use the key-value map or resize a state");
  }
  if (!model_.has_nodes() && model_.core.grows == 0) {
    misuse("resizes its state or uses the key-value map, so its core must set `.grows = 1`");
  }
  if (writes && !writing_) misuse("changes the state before `lockstep_take`");
}

lockstep_bytes Caller::get(lockstep_bytes key) {
  need_map(false);
  limit(key.size, max_value_bytes, "uses a key of", "bytes");
  return map_.get(key);
}

void Caller::put(lockstep_bytes key, lockstep_bytes value) {
  need_map(true);
  limit(std::max(key.size, value.size), max_value_bytes, "stores", "bytes at once");
  map_.put(key, value);
  limit(map_.packed_bytes(), max_value_bytes, "grows its key-value map to", "bytes");
}

void Caller::erase(lockstep_bytes key) {
  need_map(true);
  limit(key.size, max_value_bytes, "uses a key of", "bytes");
  map_.erase(key);
}

lockstep_bytes Caller::next_key(lockstep_bytes after) {
  need_map(false);
  limit(after.size, max_value_bytes, "uses a key of", "bytes");
  return map_.next_key(after);
}

void* Caller::take(const lockstep_arguments* arguments) {
  if (call_->entry != Entry::action) misuse("calls `lockstep_take`, which only an action may");
  finish_successor();
  count_bytes(call_->state.size());
  writing_ = true;
  std::ranges::copy(arguments->values, arguments_.begin());
  map_.open(call_->map);
  context_.state_size = call_->state.size();
  return state_.hold(call_->state);
}

void Caller::withdraw() {
  if (call_->entry != Entry::action || !writing_) {
    misuse("withdraws a successor that it has not taken");
  }
  overran_ |= !state_.margins_intact();
  writing_ = false;
  map_.open(call_->map);
  context_.state_size = call_->state.size();
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): `forward` needs a member.
void Caller::out_of_room(const char* what) {
  abandon(Fault::Kind::limit, fmt::format("is out of room: {}", what));
}

}  // namespace lockstep

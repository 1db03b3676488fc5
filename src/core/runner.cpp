#include "core/runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace lockstep {
namespace {

std::optional<Fault> compare_effects(const Model& model, const Role& role, const Emitted& first,
                                     const Emitted& second) {
  if (first.kind != second.kind) return differs("the kind of an effect");
  std::optional<Fault> fault;
  switch (first.kind) {
    case LOCKSTEP_SEND:
      fault = compare_bytes(model.message_type, "a message", first.data, second.data);
      break;
    case LOCKSTEP_PERSIST:
    case LOCKSTEP_WRITE_NOW:
      fault = compare_bytes(role.record_type, "a record", first.data, second.data);
      break;
    case LOCKSTEP_REPLY:
      fault = compare_bytes(model.reply_type, "a reply", first.data, second.data);
      break;
    default: fault = compare_bytes(model.request_type, "a request", first.data, second.data);
  }
  if (!fault && first != second) return differs("the node, timer, delay or token of an effect");
  return fault;
}

std::optional<Fault> compare_runs(const Model& model, const Call& call, const Run& first,
                                  const Run& second) {
  if (first.outcomes != second.outcomes) return differs("what it chooses among");
  if (first.successors.size() != second.successors.size()) {
    return differs("the number of successors");
  }
  if (first.effects.size() != second.effects.size()) return differs("the number of effects");
  const Role& role = model.role_of(call.node);
  const bool disk = call.entry == Call::Entry::apply;
  for (size_t index = 0; index < first.successors.size(); ++index) {
    const Successor& a = first.successors[index];
    const Successor& b = second.successors[index];
    if (auto fault = compare_bytes(disk ? role.disk_type : role.state_type,
                                   disk ? "the disk" : "the state", a.state, b.state)) {
      return fault;
    }
    if (a.map != b.map) return differs("the key-value map");
    if (a.arguments != b.arguments) return differs("an argument of `lockstep_take`");
  }
  for (size_t index = 0; index < first.effects.size(); ++index) {
    if (auto fault = compare_effects(model, role, first.effects[index], second.effects[index])) {
      return fault;
    }
  }
  return std::nullopt;
}

// Turns the odometer. Returns false after the last sequence.
bool advance(std::vector<uint32_t>& choices, const std::vector<uint32_t>& outcomes) {
  while (!choices.empty() && choices.back() + 1 >= outcomes[choices.size() - 1]) choices.pop_back();
  if (!choices.empty()) ++choices.back();
  return !choices.empty();
}

}  // namespace

Fault differs(std::string_view what) {
  return {Fault::Kind::nondeterminism,
          fmt::format("is not deterministic: {} differs between two runs on the same input. Look "
                      "for an uninitialised variable, a stored address or a read out of bounds",
                      what)};
}

std::optional<Fault> compare_bytes(const TypeRef& type, std::string_view what,
                                   std::string_view first, std::string_view second) {
  const bool equal = first == second;
  auto stray = find_stray_bits(type, first);
  if (!stray && !equal) stray = find_stray_bits(type, second);
  if (stray) {
    return Fault{
        Fault::Kind::nondeterminism,
        stray->padding
            ? fmt::format("leaves junk in {} of {}, so equal values would differ. Make the "
                          "padding a named field, or `memset` the struct before filling it",
                          stray->words, what)
            : fmt::format("keeps a pointer in {} of {}. An address means nothing after a "
                          "restart or on another node, so store an index",
                          stray->words, what)};
  }
  if (equal) return std::nullopt;
  if (first.size() != second.size()) return differs(fmt::format("the size of {}", what));
  const auto [a, b] = std::ranges::mismatch(first, second);
  return differs(fmt::format("{} of {}", locate(type, a - first.begin(), *a ^ *b).words, what));
}

std::span<const Run> Runner::run(const Call& call) {
  repeat_.choices.clear();
  for (size_t count = 1;; ++count) {
    if (runs_.size() < count) runs_.emplace_back();
    Run& run = runs_[count - 1];
    run.choices = repeat_.choices;
    first_.perform(call, run);
    if (!run.fault) {
      // Reading the clock costs as much as a short step, so later runs are sampled.
      const int weight = ++repeats_ <= 1024 ? 1 : repeats_ % 17 == 0 ? 17 : 0;
      if (weight != 0) gate_seconds -= weight * watch_.seconds();
      second_.perform(call, repeat_);
      run.fault = repeat_.fault ? repeat_.fault : compare_runs(model_, call, run, repeat_);
      if (weight != 0) gate_seconds += weight * watch_.seconds();
    }
    if (run.fault || !advance(repeat_.choices, run.outcomes)) return {runs_.data(), count};
    if (count == max_outputs) {
      run.fault = {Fault::Kind::limit,
                   fmt::format("has more than {} sequences of choices, which is the limit",
                               grouped(max_outputs))};
      return {runs_.data(), count};
    }
  }
}

}  // namespace lockstep

// The constant tables that the support headers read.
#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "emit/file.h"

namespace lockstep::emit {
namespace {

std::vector<std::string> as_text(const std::vector<uint32_t>& numbers) {
  std::vector<std::string> result;
  result.reserve(numbers.size());
  for (const uint32_t number : numbers) result.push_back(std::to_string(number));
  return result;
}

}  // namespace

std::string integer_literal(ir::Integer number) {
  if (number == INT64_MIN) return "INT64_MIN";
  if (number > INT64_MIN && number <= INT64_MAX) return fmt::to_string(number);
  if (number > 0 && number <= UINT64_MAX) return fmt::format("{}U", number);
  return fmt::format("((lockstep_wide){} * ((lockstep_wide)1 << 64) + {}U)",
                     integer_literal(number >> 64), static_cast<uint64_t>(number));
}

std::string File::table(std::string_view type, std::string_view name, std::string_view members) {
  const std::string chosen = plan.names.global(name);
  tables.add("static const {} {} = {{{}}};", type, chosen, members);
  return "&" + chosen;
}

std::string File::array(std::string_view type, std::string_view name,
                        const std::vector<std::string>& items) {
  if (items.empty()) return "NULL";
  std::string chosen = plan.names.global(name);
  tables.add("static const {} {}[] = {{", type, chosen);
  std::string line;
  for (const std::string& item : items) {
    if (!line.empty() && line.size() + item.size() > line_width) {
      tables.add_text(std::exchange(line, ""));
    }
    line += (line.empty() ? "" : " ") + item + ",";
  }
  tables.add("{}\n}};", line);
  return chosen;
}

std::string File::check(ir::CheckId id) {
  std::string& address = checks_[id];
  if (!address.empty()) return address;
  const ir::Check& check = plan.program.checks[id];
  return address =
             table("lockstep_check", fmt::format("check_{}", number_of(id)),
                   fmt::format("{}, {}, {}, {}, {}", number_of(id), ir::is_catchable(check.kind),
                               chars(check.name), chars(check.words),
                               literal(plan.sources.place_of(check.span))));
}

std::string File::outside(ir::OutsideId id) {
  constexpr const char* kinds[] = {"THINK",     "CLOCK",       "RANDOM",
                                   "CALLER_ID", "CALLER_ROLE", "BOUNDARY"};
  std::string& address = outsides_[id];
  if (!address.empty()) return address;
  const ir::Outside& outside = plan.program.outsides[id];
  const std::string parameters = shape(outside.parameters);
  return address = table("lockstep_outside", "outside_" + outside.name,
                         fmt::format("{}, LOCKSTEP_ASKS_{}, {}, {}, {}", number_of(id),
                                     kinds[number_of(outside.kind)], plan.service_of[id],
                                     parameters, shape(outside.answer)));
}

std::string File::slot(ir::SlotId id) {
  std::string& address = slots_[id];
  if (!address.empty()) return address;
  const ir::Slot& slot = plan.program.slots[id];
  const std::string key = shape(slot.key);
  return address = table(
             "lockstep_slot", "slot_" + slot.name,
             fmt::format(
                 "{}, {}, {}, {}, {}", chars(slot.name), key, shape(slot.value), is_counted(slot),
                 literal("the data stored in `" + slot.name + "` does not fit the program")));
}

std::string File::lifecycle(ir::LifecycleId id) {
  std::string& address = lifecycles_[id];
  if (!address.empty()) return address;
  const ir::Lifecycle& lifecycle = plan.program.lifecycles[id];
  const size_t count = lifecycle.states.size();
  std::vector<std::string> states;
  std::ranges::transform(lifecycle.states, std::back_inserter(states), chars);
  std::vector<uint32_t> by_name(count);
  std::iota(by_name.begin(), by_name.end(), 0);
  std::ranges::sort(by_name, {}, [&](uint32_t state) -> auto& { return lifecycle.states[state]; });

  std::vector<std::vector<uint32_t>> exits(count);
  for (const ir::Edge& edge : lifecycle.edges) exits[edge.from].push_back(edge.to);
  std::vector<uint32_t> first_edges = {0};
  std::vector<uint32_t> targets;
  std::vector<size_t> last_source(count, count);
  for (size_t from = 0; from < count; ++from) {
    for (const uint32_t to : exits[from]) {
      if (std::exchange(last_source[to], from) != from) targets.push_back(to);
    }
    first_edges.push_back(targets.size());
  }
  const std::vector<std::string> members = {
      fmt::format("{}, {}, {}, {}", number_of(id), lifecycle.initial, count,
                  literal(lifecycle.name)),
      slot(lifecycle.slot),
      array("lockstep_text", "states_" + lifecycle.name, states),
      array("uint32_t", "by_name_" + lifecycle.name, as_text(by_name)),
      array("uint32_t", "first_edges_" + lifecycle.name, as_text(first_edges)),
      array("uint32_t", "targets_" + lifecycle.name, as_text(targets))};
  return address = table("lockstep_lifecycle", "lifecycle_" + lifecycle.name, joined(members));
}

}  // namespace lockstep::emit

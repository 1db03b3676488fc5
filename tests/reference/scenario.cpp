#include "reference/scenario.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "reference/checker.h"
#include "reference/random_models.h"
#include "reference/world.h"

namespace reference {
namespace {

using lockstep::Network;

// Only the first failure is reported, so a few properties at a time test more than all at once.
std::vector<std::string> pick_properties(Dice& dice, const lockstep_model& model) {
  const auto properties = items_of<lockstep_property>(model.properties);
  const bool with_safety = dice.one_in(2);
  std::vector<std::string> names;
  while (names.empty()) {
    for (const lockstep_property& property : properties) {
      const bool is_safety = property.kind < LOCKSTEP_KIND_EVENTUALLY;
      if (is_safety ? with_safety && dice.one_in(3) : dice.one_in(7)) {
        names.emplace_back(property.name);
      }
    }
  }
  return names;
}

}  // namespace

std::string Scenario::describe() const {
  std::string text =
      fmt::format("{} properties={}", model->core->name, lockstep::joined(options.properties));
  for (const auto& [name, value] : options.settings) text += fmt::format(" {}={}", name, value);
  if (!options.network) return text;
  return text + fmt::format(
                    " nodes={} network={} drops={} dups={} crashes={} crash_keeps={} "
                    "retries={} fairness={}",
                    *options.nodes, name_of(*options.network), *options.drops, *options.dups,
                    *options.crashes, name_of(*options.crash_keeps), *options.retries,
                    name_of(*options.fairness));
}

Scenario random_actions_scenario(uint32_t seed) {
  const lockstep_model* const models[kinds_of_state] = {
      &lockstep_model_random_narrow, &lockstep_model_random_wide, &lockstep_model_random_growing};
  const lockstep_model& model = *models[seed % kinds_of_state];
  Dice dice(seed, model.core->name);
  return {&model, {.settings = {{"seed", seed}}, .properties = pick_properties(dice, model)}};
}

Scenario random_nodes_scenario(uint32_t seed) {
  const auto network = static_cast<Network>(seed % kinds_of_network);
  Dice dice(seed, static_cast<uint32_t>(network));
  const lockstep_model& model = lockstep_model_random_nodes;
  const uint32_t nodes = 1 + (dice.below(8) + 1) / 3;
  // Fewer nodes leave room for more faults. What falls to a fault that the network lacks is lost.
  std::array<uint32_t, 4> budgets{};
  for (uint32_t faults = nodes == 1 ? 4 : 4 - nodes; faults > 0; --faults) ++budgets[dice.below(4)];
  return {&model,
          {.nodes = nodes,
           .network = network,
           .drops = network == Network::set ? 0 : budgets[0],
           .dups = network == Network::bag ? budgets[1] : 0,
           .crashes = budgets[2],
           .crash_keeps = static_cast<lockstep::CrashKeeps>(dice.below(2)),
           .retries = budgets[3],
           .fairness = dice.one_in(3) ? lockstep::Fairness::strong : lockstep::Fairness::weak,
           .settings = {{"seed", seed}, {"endless_delivery", network == Network::set}},
           .properties = pick_properties(dice, model)}};
}

std::optional<std::pair<Scenario, Scenario>> find_brink(Scenario scenario) {
  constexpr uint64_t max_states = 250;
  constexpr const char* names[] = {"recurs",    "recurs",        "eventually",
                                   "leads_to",  "each_leads_to", "mark_leads_to",
                                   "can_reach", "soon",          "later"};
  Dice dice(scenario.options.settings.at("seed"), "brink");
  scenario.options.properties = {names[dice.below(std::size(names))]};
  const auto with_share = [&](uint32_t share) {
    scenario.options.settings["goal_share"] = share;
    return scenario;
  };
  const auto answer = [&](uint32_t share) {
    return check(*scenario.model, with_share(share).options, max_states);
  };

  uint32_t fails = 1;
  uint32_t passes = all_shares;
  const auto narrowest = answer(fails);
  if (!narrowest || !narrowest->has_cycle || narrowest->finding == Finding::pass ||
      narrowest->finding == Finding::vacuous) {
    return std::nullopt;
  }
  while (fails + 1 < passes) {
    const uint32_t middle = (fails + passes) / 2;
    (answer(middle)->finding == Finding::pass ? passes : fails) = middle;
  }
  return std::pair{with_share(fails), with_share(passes)};
}

}  // namespace reference

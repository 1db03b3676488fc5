#include "world/system.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "core/runner.h"
#include "world/hosting.h"
#include "world/judge.h"

namespace lockstep {
namespace {

constexpr uint32_t max_subjects = 4096;
constexpr size_t max_properties = 4096;

void check_names(const Model& model, const std::vector<std::string>& names) {
  std::vector<std::string> known;
  known.reserve(model.properties.size());
  for (const Property& property : model.properties) known.emplace_back(property.name);
  for (const std::string& name : known) {
    if (is_built_in_property(name)) {
      throw Error(fmt::format("`{}` is the name of a built-in property; choose another", name));
    }
  }
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0) throw Error(unknown_name("property", name, known));
    if (std::ranges::count(names, name) > 1) {
      throw Error(fmt::format("property `{}` is named twice", name));
    }
  }
  if (known.size() > max_properties) throw Error("a model can have at most 4,096 properties");
}

}  // namespace

System::System(const lockstep_model& descriptor, const Options& options, bool constant_hash)
    : model(descriptor, options),
      parts(model.nodes, constant_hash),
      events_seen(model.roles.size()),
      actions_taken(model.actions.size()) {
  if (model.hosted != nullptr) {
    hosting = std::make_unique<Hosting>(model, parts);
    writes_at_once = model.hosted->imports("lockstep_write_now");
  }
  read_environment(options);
  read_requests();
  select_properties(options.properties);
  intern_unstarted_world();
}

System::~System() = default;

void System::read_environment(const Options& options) {
  environment.fairness = options.fairness.value_or(Fairness::weak);
  if (!model.has_nodes()) {
    if (options.nodes || options.network || options.drops || options.dups || options.crashes ||
        options.crash_keeps || options.retries) {
      throw Error(
          fmt::format("`{}` is an actions model, so it has no nodes, network, crashes or "
                      "retries to set; its own settings are given with --set",
                      model.name));
    }
    return;
  }
  environment.network = options.network.value_or(Network::tcp);
  environment.crash_keeps = options.crash_keeps.value_or(CrashKeeps::subset);
  // A budget that the network cannot spend is zero, so that no report claims it.
  environment.budget = {
      .drops = environment.network == Network::set ? 0 : options.drops.value_or(1),
      .dups = environment.network == Network::bag ? options.dups.value_or(1) : 0,
      .crashes = options.crashes.value_or(1),
      .retries = options.retries.value_or(0)};
}

void System::read_requests() {
  if (!model.has_nodes() || model.core.requests == nullptr) return;
  Runner runner(model);
  const Run& run = runner.run({.entry = Call::Entry::requests}).front();
  if (run.fault) throw Error("the core's `requests` " + model.describe(*run.fault));
  for (const Emitted& offer : run.effects) requests.push_back({offer.peer, parts.blob(offer.data)});
}

void System::select_properties(const std::vector<std::string>& names) {
  check_names(model, names);
  for (const Property& property : model.properties) {
    if (!names.empty() && std::ranges::count(names, property.name) == 0) continue;
    uint32_t subjects = 1;
    if (property.subjects != nullptr) {
      WorldView sizes(*this);
      sizes.property = properties.size();
      const auto fault = guarded([&] { subjects = property.subjects(&sizes); });
      if (fault || subjects > max_subjects) {
        throw Error(fmt::format("`subjects` of property `{}` {}", property.name,
                                fault ? model.describe(*fault) : "gives more than 4,096"));
      }
    }
    properties.push_back(&property);
    subject_counts_.push_back(subjects);
    has_observers |= property.observe != nullptr || property.sequential != nullptr;
    has_history |= property.history.size != 0 || property.kind == LOCKSTEP_KIND_LINEARIZABLE;
    for (Check check : checks_of(properties.size() - 1)) {
      if (property.kind == LOCKSTEP_KIND_WITNESS) check.witnessed = &witnessed_.emplace_back();
      if (property.kind == LOCKSTEP_KIND_INVARIANT || check.witnessed != nullptr) {
        world_checks.push_back(check);
      }
      if (property.kind == LOCKSTEP_KIND_QUIESCENCE) quiescence_checks.push_back(check);
      if (property.kind == LOCKSTEP_KIND_ACTION) edge_checks.push_back(check);
    }
  }
}

void System::intern_unstarted_world() {
  const auto zeros = [&](uint64_t size) { return parts.blob(std::string(size, '\0')); };
  std::vector<Blob> history;
  history.reserve(properties.size());
  for (const Property* property : properties) history.push_back(zeros(property->history.size));
  parts.add_history(history);
  parts.add_budget(environment.budget);
  for (uint32_t node = 0; node < model.nodes; ++node) {
    const Role& role = model.role_of(node);
    parts.add_local(node, {.state = zeros(role.state.size), .disk = zeros(role.disk.size)});
    parts.add_inbox(node, {});
  }
}

std::vector<Check> System::checks_of(uint16_t property, bool premise) const {
  const Property& source = *properties[property];
  std::vector<Check> checks;
  checks.reserve(subject_counts_[property]);
  for (uint32_t subject = 0; subject < subject_counts_[property]; ++subject) {
    checks.push_back({property, subject, premise ? source.premise : source.holds,
                      source.kind == LOCKSTEP_KIND_ACTION ? source.allows : nullptr});
  }
  return checks;
}

bool System::has_liveness() const {
  return std::ranges::any_of(properties, [](auto* property) { return needs_graph(*property); });
}

bool System::retire_witnesses() {
  return std::erase_if(world_checks, [](const Check& check) {
           return check.witnessed != nullptr && *check.witnessed;
         }) != 0;
}

Options System::resolved_options() const {
  Options options = {.fairness = environment.fairness, .settings = model.setting_values};
  for (const Property* property : properties) options.properties.emplace_back(property->name);
  if (model.has_nodes()) {
    const Budget& budget = environment.budget;
    options.override_with({model.nodes, environment.network, budget.drops, budget.dups,
                           budget.crashes, environment.crash_keeps, budget.retries});
  }
  return options;
}

std::string_view kind_name(const Property& property) {
  static constexpr std::array<std::string_view, 11> names = {
      "invariant",  "action",       "step",          "witness",
      "quiescence", "linearizable", "eventually",    "always_eventually",
      "leads_to",   "can_reach",    "reaches_within"};
  return names.at(property.kind - 1);
}

}  // namespace lockstep

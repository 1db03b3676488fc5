#include <algorithm>
#include <map>

#include "world/node_rules.h"

// A crash inside a step that writes synchronously: some of its effects happen, and not the rest.
namespace lockstep {
namespace {

bool outlasts_crash(const Effect& effect) {
  return effect.kind != LOCKSTEP_ARM && effect.kind != LOCKSTEP_CANCEL;
}

// What was sent before the crash goes ahead of what the crash and the restart send.
std::vector<MailId> joined_mail(System& system, const Action& crash,
                                const std::vector<MailId>& earlier,
                                const std::vector<MailId>& later) {
  Parts& parts = system.parts;
  std::map<uint32_t, std::vector<Letter>> letters;
  const auto add = [&](const Mail& mail) {
    std::ranges::copy(parts.items<Letter>(mail.letters), std::back_inserter(letters[mail.to]));
  };
  for (const MailId id : earlier) {
    const Mail& mail = parts.mail[id];
    const bool lost = (crash.blocked >> mail.to & 1) != 0 ||
                      (mail.to == crash.node && system.environment.has_links());
    if (!lost) add(mail);
  }
  for (const MailId id : later) add(parts.mail[id]);
  std::vector<MailId> all;
  all.reserve(letters.size());
  for (const auto& [to, list] : letters) all.push_back(parts.mail.add({to, parts.list(list)}));
  return all;
}

}  // namespace

std::vector<Opening> NodeRules::interruptions(uint32_t node, PartId local, PartId inbox,
                                              PartId budget) {
  std::vector<Opening> all;
  const auto add = [&](const Offer& offer, PartId left) {
    const auto after = budget_after(system_, left, Spend::crash);
    if (!after) return;
    const Action crash = {
        .kind = ActionKind::crash, .node = node, .inside = offer.action, .blocked = offer.blocked};
    const PartId rest = inbox_offers(system_, node, offer.inbox, Spend::crash).front().inbox;
    all.push_back({{parts_.actions.add(crash), rest}, *after});
  };
  if (parts_.budget(budget).crashes == 0) return all;
  const uint64_t blocked = blocked_peers(system_, node, inbox);
  for (const ActionId own : own_actions(node, local)) add({own, inbox, blocked}, budget);
  for (const Spend spend : {Spend::nothing, Spend::dup}) {
    if (const auto left = budget_after(system_, budget, spend)) {
      for (const Offer& offer : inbox_offers(system_, node, inbox, spend)) add(offer, *left);
    }
  }
  for (const bool retries : {false, true}) {
    for (const auto& [action, to, left] : request_offers(system_, budget, retries)) {
      if (to == node) add({action, inbox, blocked}, left);
    }
  }
  return all;
}

// A step that fails has no part here, since it fails as well when nothing interrupts it.
void NodeRules::interrupt(const Action& action, Local before, std::vector<Reaction>& reactions) {
  const Action& inside = parts_.actions[action.inside];
  StepInput input;
  if (arrive(inside, before, input)) return;
  const StepOutputs outputs = call(input);
  for (const StepOutput& whole : *outputs) {
    if (std::ranges::count(whole.effects, LOCKSTEP_WRITE_NOW, &Effect::kind) == 0) continue;
    StepOutput part = {.state = before.state, .choices = whole.choices};
    for (const Effect& effect : whole.effects) {
      if (!outlasts_crash(effect)) continue;
      if (!part.effects.empty()) crash_after(action, before, input, part, reactions);
      part.effects.push_back(effect);
    }
  }
}

void NodeRules::crash_after(const Action& action, const Local& before, const StepInput& input,
                            const StepOutput& part, std::vector<Reaction>& reactions) {
  Reaction lead;
  const Local stopped = carry_out(parts_.actions[action.inside], before, part, lead);
  if (lead.failure) return;
  const ObservationId seen = record_observation(system_, input, part);
  const size_t first = reactions.size();
  crash(action, stopped, reactions);
  for (Reaction& reaction : std::span(reactions).subspan(first)) {
    auto both = std::make_shared<StepOutput>(part);
    if (reaction.step) {
      std::ranges::copy(reaction.step->choices, std::back_inserter(both->choices));
      std::ranges::copy(reaction.step->effects, std::back_inserter(both->effects));
    }
    reaction.step = std::move(both);
    reaction.cut = part.effects.size();
    reaction.mail = joined_mail(system_, action, lead.mail, reaction.mail);
    reaction.observation = chain_observations(system_, seen, reaction.observation);
  }
}

}  // namespace lockstep

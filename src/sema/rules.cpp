#include "sema/rules.h"

#include <fmt/core.h>

namespace lockstep::sema {
namespace {

// What the cell stores under a name, or null.
const char* stored_as(Analyser& analyser, Cell& cell, std::string_view name) {
  const Stage* const stage = find_in(cell.stages, name);
  const Command* const command = find_in(analyser.commands, name);
  Routine** const handler = find_in(cell.handlers, name);
  if (cell.slots.contains(name)) return "a slot";
  if (cell.region_names.contains(name)) return "a lifecycle";
  if (stage != nullptr && !stage->is_parent) return "a state";
  if (command != nullptr && analyser.program.commands[command->id].cell == cell.id) {
    return "a command";
  }
  return handler != nullptr && (*handler)->is_for_host ? "an event" : nullptr;
}

}  // namespace

void check_rule(Analyser& analyser, const Routine& rule) {
  const Node& node = *rule.node;
  const std::string_view name = node[0].text;
  if (const char* const what = stored_as(analyser, *rule.cell, name)) {
    analyser.error("duplicate_name", rule.span,
                   fmt::format("`{}` is still {}, so this rule would never apply", name, what),
                   "give the new one another name, or remove the rule");
  }
  if (rule.cell->outside || rule.asks || node[5].size() != 0) {
    analyser.error("misplaced_effect", rule.span,
                   "a `migrate` rule cannot make an outside call, have `in`, or be in an outside "
                   "cell",
                   "compute from the stored data, or dispatch a command");
  }
  // The parser has written `migrate a -> b` as a rule that returns "b".
  if (node.number == 2) {
    const Node& target = node[4][0][0];
    analyser.find_stage(*rule.cell, target.text, target.span, false);
  }
}

}  // namespace lockstep::sema

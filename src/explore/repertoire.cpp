#include "explore/repertoire.h"

#include <unordered_map>

#include "ir/walk.h"

namespace lockstep::exploration {
namespace {

using StatementKind = ir::Statement::Kind;

constexpr size_t small_lifecycle = 32;

// A move that every successful call of a handler makes first.
struct Opening {
  ir::LifecycleId lifecycle = {};
  uint32_t id_parameter = 0;
  std::optional<uint32_t> target_parameter;
  std::string target;
};

std::optional<Opening> opening_of(const Inquiry& inquiry, ir::FunctionId handler) {
  const ir::Function& function = inquiry.program.functions[handler];
  const auto is_parameter = [&](const ir::Expression& value) {
    return value.kind == ir::Expression::Kind::local && value.index < function.parameter_count;
  };
  for (const ir::Statement& statement : function.body) {
    if (statement.kind == StatementKind::move) {
      const ir::Expression& id = statement.operands[0];
      const ir::Expression& target = statement.operands[1];
      const bool is_literal = target.kind == ir::Expression::Kind::constant;
      if (!is_parameter(id) || !(is_literal || is_parameter(target))) break;
      return Opening{ir::LifecycleId{statement.index}, id.index,
                     is_literal ? std::nullopt : std::optional(target.index), target.text};
    }
    // What comes before it may only compute and refuse.
    bool is_harmless = true;
    ir::for_each_statement(ir::Block{statement}, [&](const ir::Statement& inner) {
      const bool refuses =
          inner.kind == StatementKind::check || inner.kind == StatementKind::compute;
      is_harmless &=
          (refuses ? is_catchable(inquiry.program.checks[inner.check].kind)
                   : inner.kind == StatementKind::assign || inner.kind == StatementKind::load ||
                         inner.kind == StatementKind::branch) &&
          (!inner.target ||
           static_cast<uint32_t>(root_of(*inner.target)) >= function.parameter_count);
    });
    if (!is_harmless) break;
  }
  return std::nullopt;
}

}  // namespace

Repertoire::Repertoire(const Inquiry& inquiry, Menu& menu, CallCache& cache) {
  const ir::Program& program = inquiry.program;
  std::map<ir::LifecycleId, std::unordered_map<std::string_view, uint32_t>> states;
  for (const ir::LifecycleId id : program.lifecycles.ids()) {
    std::vector<std::vector<uint32_t>>& targets =
        graphs.emplace_back(program.lifecycles[id]).targets;
    for (uint32_t state = 0; state < targets.size(); ++state) {
      states[id][program.lifecycles[id].states[state]] = state;
    }
  }
  for (const ir::FunctionId id : program.functions.ids()) {
    const ir::Function& function = program.functions[id];
    if (!is_callable(function)) continue;
    std::optional<Opening> opening = opening_of(inquiry, id);
    if (opening && states[opening->lifecycle].size() <= small_lifecycle) opening.reset();
    for (const std::string& arguments : menu.arguments(id)) {
      const Entry entry = {&cache.call(id, arguments),
                           static_cast<uint32_t>(Places::most + size++)};
      if (!opening) {
        general.push_back(entry);
        continue;
      }
      const Datum given = decode(program.types, function.parameters, arguments);
      const auto& known = states[opening->lifecycle];
      const auto target =
          known.find(opening->target_parameter ? given.items[*opening->target_parameter].text
                                               : opening->target);
      if (target == known.end()) {
        general.push_back(entry);
        continue;
      }
      const Place& place = cache.instance(
          opening->lifecycle,
          encode(program.types, ir::TypeId::text, given.items[opening->id_parameter]));
      exits.try_emplace(place.key, place.index, opening->lifecycle)
          .first->second.by_target[target->second]
          .push_back(entry);
    }
  }
}

}  // namespace lockstep::exploration

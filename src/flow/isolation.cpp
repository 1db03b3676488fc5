#include <algorithm>

#include "flow/passes.h"

namespace lockstep::flow {

namespace {

// Other ids can show even where they share no data: their steps are steps in which this one does
// not change, and the answers that they get count toward the fairness of an outside call.
bool sees_other_ids(const ir::Program& program) {
  return std::ranges::count(program.properties, ir::Property::Kind::every_step,
                            &ir::Property::kind) != 0 ||
         std::ranges::any_of(program.assumptions, [](const ir::Assumption& assumption) {
           return !assumption.fair_outsides.empty();
         });
}

// Finds the one parameter that each function uses as an id, from its callees up.
class Isolation {
 public:
  Isolation(const Web& web, Origins& origins) : web_(web), origins_(origins) {
    ids_.resize(web.routines.size());
    callers_.resize(web.routines.size());
    for (const Call& call : web.calls) callers_[call.callee].push_back(&call);
  }

  bool use(ir::FunctionId function, Node key) {
    const std::optional<uint32_t> parameter = origins_.parameter_of(function, key);
    if (ids_[function] || !parameter) return parameter && parameter == ids_[function];
    ids_[function] = parameter;
    open_.push_back(function);
    return true;
  }

  bool spread() {
    while (!open_.empty()) {
      const ir::FunctionId callee = open_.back();
      open_.pop_back();
      for (const Call* call : callers_[callee]) {
        if (!use(call->caller, call->arguments[*ids_[callee]].first)) return false;
      }
    }
    return true;
  }

  std::optional<uint32_t> id_of(ir::FunctionId function) const { return ids_[function]; }

 private:
  const Web& web_;
  Origins& origins_;
  ir::Table<ir::FunctionId, std::optional<uint32_t>> ids_;
  ir::Table<ir::FunctionId, std::vector<const Call*>> callers_;
  std::vector<ir::FunctionId> open_;
};

}  // namespace

bool ids_are_isolated(const Web& web, Origins& origins, const Marks& matters,
                      const Kinships& kinships) {
  if (sees_other_ids(web.program)) return false;
  Isolation isolation(web, origins);
  for (const ir::FunctionId id : web.routines.ids()) {
    for (const Access& access : web.routines[id].accesses) {
      if (!matters[access.gate]) continue;
      if (web.program.slots[access.slot].kind == ir::Slot::Kind::list) return false;
      if (!isolation.use(id, access.key)) return false;
    }
  }
  if (!isolation.spread()) return false;

  const auto shares_a_deadline = [&](const Call& call) {
    return call.kind == Call::Kind::deadline && !isolation.id_of(call.callee);
  };
  const auto joins_two_ids = [&](const ir::Property& property) {
    if (!property.premise) return false;
    const auto first = isolation.id_of(*property.premise);
    const auto second = isolation.id_of(property.function);
    return first && second && first != second;
  };
  const auto compares_ids = [&](ir::FunctionId function) {
    const auto id = isolation.id_of(function);
    return id && kinships.all[kinships.of[web.routines[function].parameters[*id].first]].is_paired;
  };
  return std::ranges::none_of(web.calls, shares_a_deadline) &&
         std::ranges::none_of(web.program.properties, joins_two_ids) &&
         std::ranges::none_of(web.routines.ids(), compares_ids);
}

}  // namespace lockstep::flow

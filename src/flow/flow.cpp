#include "flow/flow.h"

#include <algorithm>

#include "flow/passes.h"

namespace lockstep {

namespace flow {

namespace {

void append(std::vector<Node>& nodes, const std::vector<Node>& more) {
  nodes.insert(nodes.end(), more.begin(), more.end());
}

bool any_marked(const Marks& marks, const std::vector<Node>& nodes) {
  return std::ranges::any_of(nodes, [&](Node node) { return marks[node]; });
}

template <class Test>
std::vector<Node> stored_nodes(const Web& web, const Test& test) {
  std::vector<Node> nodes;
  for (const ir::SlotId id : web.slots.ids()) {
    if (test(web.program.slots[id].kind)) append(nodes, web.nodes(web.slots[id]));
  }
  return nodes;
}

bool is_lifecycle(ir::Slot::Kind kind) { return kind == ir::Slot::Kind::lifecycle; }

// An assumption steers too, since it rules steps out.
Marks find_steering(const Web& web) {
  std::vector<Node> seeds = stored_nodes(web, is_lifecycle);
  for (const ir::Assumption& assumption : web.program.assumptions) {
    if (!assumption.always) continue;
    const Routine& routine = web.routines[*assumption.always];
    append(seeds, {routine.result.first, routine.commits});
  }
  return web.graph.reaching(std::move(seeds), is_dependence);
}

// What depends on memory other than by way of a lifecycle.
Marks find_remembering(const Web& web) {
  Marks is_state(web.graph.size());
  for (const Node node : stored_nodes(web, is_lifecycle)) is_state[node] = true;
  return web.graph.reached_from(
      stored_nodes(web, std::not_fn(is_lifecycle)),
      [&](const Edge& edge) { return is_dependence(edge) && !is_state[edge.to]; });
}

// Growth starts in a list, or on a cycle that grows and that outlasts a call.
Marks find_growing(const Web& web) {
  const std::vector<uint32_t> cycles = web.graph.components(is_data);
  Marks grows(web.graph.size());
  for (const Edge& edge : web.graph.edges()) {
    if (edge.link == Link::grown && cycles[edge.from] == cycles[edge.to]) {
      grows[cycles[edge.to]] = true;
    }
  }
  std::vector<Node> seeds = web.pending;
  for (const Stored& slot : web.slots) append(seeds, web.nodes(slot));
  std::erase_if(seeds, [&](Node node) { return !grows[cycles[node]]; });
  for (const ir::SlotId id : web.slots.ids()) {
    if (web.program.slots[id].kind == ir::Slot::Kind::list) seeds.push_back(web.slots[id].writes);
  }
  return web.graph.reached_from(std::move(seeds), is_data);
}

class FlowFinder {
 public:
  explicit FlowFinder(const Web& web)
      : web_(web),
        matters_(web.graph.reaching(web.observed, is_dependence)),
        matters_alone_(find_mattering_alone(web)),
        kinships_(find_kinships(web, matters_alone_)),
        origins_(web) {}

  Flow find() {
    Flow flow;
    add_functions(flow);
    add_slots(flow);
    for (const ir::OutsideId id : web_.answers.ids()) {
      flow.answers.add(input(web_.answers[id], web_.asked_by_machines.contains(id)));
    }
    for (const Value& outcome : web_.outcomes) flow.outcomes.add(input(outcome, false));
    flow.ids_are_isolated = ids_are_isolated(web_, origins_, matters_, kinships_);
    flow.kinships = std::move(kinships_.all);
    return flow;
  }

 private:
  static Marks find_mattering_alone(const Web& web) {
    std::vector<Node> seeds = web.observed;
    append(seeds, web.observed_alone);
    return web.graph.reaching(std::move(seeds), is_dependence);
  }

  static void make_matter(Spread& spread) {
    spread.matters = true;
    std::ranges::for_each(spread.parts, make_matter);
  }

  Spread spread(const Value& value, const Marks& matters) const {
    Spread whole{.kinship = kinships_.of[value.first], .matters = matters[value.first]};
    if (value.blurred) return whole;
    for (uint32_t index = 0; index < web_.layout.part_count(value.type); ++index) {
      whole.parts.push_back(spread(web_.layout.part(value, index), matters));
      whole.matters |= whole.parts.back().matters;
    }
    // It takes different keys to make a map longer.
    if (whole.matters && web_.program.types[value.type].kind == ir::Type::Kind::map) {
      make_matter(whole.parts[0]);
    }
    return whole;
  }

  Input input(const Value& value, bool alone) const {
    Input made{spread(value, alone ? matters_alone_ : matters_)};
    made.matters = made.spread.matters;
    return made;
  }

  void add_functions(Flow& flow) {
    auto moves = find_moves(web_, origins_);
    const auto unbounded = find_unbounded(web_.program, web_.order);
    const Marks remembers = find_remembering(web_);
    for (const ir::FunctionId id : web_.routines.ids()) {
      using enum ir::Function::Kind;
      const ir::Function::Kind kind = web_.program.functions[id].kind;
      const Routine& routine = web_.routines[id];
      FunctionFlow made{.moves = std::move(moves[id]), .unbounded = unbounded[id]};
      for (const Value& parameter : routine.parameters) {
        made.parameters.push_back(input(parameter, kind == function || kind == machine));
      }
      made.reads_memory =
          any_marked(remembers, {routine.refusal.happens, routine.fault.happens, routine.moves,
                                 kind == predicate ? routine.result.first : nothing});
      made.plain_move = find_plain_move(web_, origins_, matters_, id);
      flow.functions.add(std::move(made));
    }
  }

  void add_slots(Flow& flow) const {
    const Marks grows = find_growing(web_);
    const Marks steers = find_steering(web_);
    for (const Stored& slot : web_.slots) {
      const std::vector<Node> nodes = web_.nodes(slot);
      SlotFlow made{.key = spread(slot.key, matters_),
                    .value = spread(slot.value, matters_),
                    .matters = any_marked(matters_, nodes),
                    .grows = any_marked(grows, nodes),
                    .steers = any_marked(steers, nodes)};
      if (made.matters) make_matter(made.key);
      flow.slots.add(std::move(made));
    }
  }

  const Web& web_;
  Marks matters_;
  Marks matters_alone_;
  Kinships kinships_;
  Origins origins_;
};

}  // namespace

}  // namespace flow

Flow analyse_flow(const ir::Program& program, const std::set<ir::CheckId>& never_fails,
                  bool keeps_all) {
  flow::Web web = flow::weave(program, never_fails);
  if (keeps_all) {
    flow::append(web.observed, flow::stored_nodes(web, [](ir::Slot::Kind) { return true; }));
    flow::append(web.observed, web.pending);
  }
  return flow::FlowFinder(web).find();
}

}  // namespace lockstep

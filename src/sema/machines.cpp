// The states of a machine, and the jumps between them.
#include "sema/body.h"

namespace lockstep::sema {
namespace {

// The local of the machine's own `&mut` parameter, or of `self`, with that name. Null if none.
Value lasting(const Body& body, std::string_view name) {
  const std::vector<Parameter>& parameters = body.routine.parameters;
  for (uint32_t at = 0; at < parameters.size(); ++at) {
    if (parameters[at].node->text == name && (parameters[at].by_reference || name == "self")) {
      return term(Form::local, parameters[at].type.type, {}, at);
    }
  }
  return nullptr;
}

void declare_state_parameters(Body& body, uint32_t index) {
  if (const Value self = lasting(body, "self")) body.bind(body.variables[self->index]);
  for (const Parameter& parameter : body.states.parameters[index]) {
    const std::string_view name = parameter.node->text;
    Value value =
        parameter.by_reference ? lasting(body, name) : body.local(parameter.type.type, name);
    if (!value ||
        (value->type != parameter.type.type && !is_never(value) && parameter.type.type != never)) {
      body.error("state_form", parameter.node->span,
                 "a state's `&mut` parameter must be one of the machine's own",
                 "give it the same name and type, or take it by value");
      value = nothing();
    }
    const bool is_view = parameter.borrowed && !parameter.by_reference;
    const Value old =
        parameter.by_reference && !is_never(value) ? body.variables[value->index].old : nullptr;
    body.bind({.name = name, .value = value, .old = old, .writable = !is_view, .is_view = is_view});
    if (!parameter.by_reference) {
      body.function.states[index].parameters.push_back(ir::LocalId{value->index});
    }
    if (is_view && body.types.holds_owned(value->type)) {
      body.error("state_form", parameter.node->span,
                 "a state cannot borrow an owned value, which a jump would drop",
                 "take it by value");
    } else if (!parameter.by_reference) {
      body.adopt(value, parameter.node->span);
    }
  }
}

void define_state(Body& body, uint32_t index) {
  const Node& node = *body.states.nodes[index];
  ir::State& state = body.function.states[index];
  body.states.current = index;
  const Setting into(body.block, &state.body);
  body.isolated(body.context, [&] {
    declare_state_parameters(body, index);
    body.contracts(node[3], fmt::format("the state `{}`", state.name), state.preconditions,
                   state.ranking);
    body.deliver(node[4], false);
    return unit();
  });
  const auto ensures = std::ranges::find(node[3].children, Kind::postcondition, &Node::kind);
  if (ensures != node[3].children.end()) {
    body.error("state_form", ensures->span, "a state cannot have `ensures`",
               "move it to the machine, or make it the next state's `requires`");
  }
  const TypeId stated = node[2] ? body.analyser.type_of(node[2]) : never;
  if (stated != never && stated != body.routine.result.type && !body.routine.result.open) {
    body.error("state_form", node[2].span, "a state has the result of its machine",
               "remove this type");
  }
}

void check_reach(Body& body) {
  const Graph& jumps = body.states.jumps;
  std::vector<bool> reached(jumps.size());
  for (std::vector<uint32_t> work = jumps.back(); !work.empty();) {
    const uint32_t state = work.back();
    work.pop_back();
    if (!reached[state]) work.insert(work.end(), jumps[state].begin(), jumps[state].end());
    reached[state] = true;
  }
  const bool is_whole = !body.routine.diagnostics.has_errors() && body.analyser.excused.empty();
  for (size_t index = 0; is_whole && index < body.function.states.size(); ++index) {
    const ir::State& state = body.function.states[index];
    if (reached[index]) continue;
    body.analyser.warning("unreachable_state", state.span,
                          fmt::format("no path leads to the state `{}`", state.name),
                          "jump to it with `transition`, or remove it");
  }
}

void find_cycles(Body& body) {
  std::vector<ir::State>& states = body.function.states;
  Graph unranked = body.states.jumps;
  const std::vector<uint32_t> cycles = components_of(unranked);
  std::set<uint32_t> ranked;
  for (size_t index = 0; index < states.size(); ++index) {
    states[index].cycle = cycles[index];
    if (states[index].ranking.empty()) continue;
    ranked.insert(cycles[index]);
    unranked[index].clear();
  }
  const std::vector<uint32_t> free_cycles = components_of(unranked);
  for (size_t index = 0; index < states.size(); ++index) {
    const auto returns = [&](uint32_t next) { return free_cycles[next] == free_cycles[index]; };
    if (std::ranges::none_of(unranked[index], returns) || ranked.erase(cycles[index]) == 0) {
      continue;
    }
    body.error(
        "unranked_cycle", states[index].span,
        fmt::format("`{}` is on a cycle that passes no `decreases`, though a cycle beside it does",
                    states[index].name),
        "give this state a `decreases` too");
  }
}

}  // namespace

void Body::declare_states(const Node& list) {
  const Value self = lasting(*this, "self");
  for (const Node& node : list.children) {
    if (!node.is(Kind::state) ||
        !analyser.is_first(states.indices.emplace(node[0].text, states.nodes.size()).second,
                           node[0], "a state")) {
      continue;
    }
    states.nodes.push_back(&node);
    std::vector<Parameter> parameters =
        analyser.parameters_of(node[1], self ? self->type : TypeId::unit, false);
    std::erase_if(parameters, [](const Parameter& each) { return !(*each.node)[1]; });
    states.parameters.push_back(std::move(parameters));
    function.states.push_back({.name = std::string(node[0].text), .span = node[0].span});
  }
  states.current = states.nodes.size();
  states.jumps.resize(states.nodes.size() + 1);
}

void Body::define_states() {
  for (uint32_t index = 0; index < states.nodes.size(); ++index) define_state(*this, index);
  check_reach(*this);
  find_cycles(*this);
}

Value Body::jump(uint32_t state, const Call& call) {
  std::vector<Parameter>& parameters = states.parameters[state];
  states.jumps[states.current].push_back(state);
  const bool is_damaged =
      std::ranges::count((*states.nodes[state])[1].children, Kind::error, &Node::kind) != 0;
  if (is_damaged || !has_arguments(call, parameters.size(), parameters.size())) {
    give_up(call);
  } else {
    Values arguments = in_order(parameters.size(), [&](size_t at) {
      if (!parameters[at].by_reference) return pass(call, at, parameters[at]);
      const Node& node =
          call.arguments[at].is(Kind::borrow) ? call.arguments[at][0] : call.arguments[at];
      const Value given = lower(node);
      const Value own = lasting(*this, parameters[at].node->text);
      if (own && !is_never(given) && !same(given, own)) {
        error("state_form", node.span, "a jump can only pass on the machine's own `&mut` parameter",
              fmt::format("write `{}`", parameters[at].node->text));
      }
      return unit();
    });
    Values operands;
    for (size_t at = 0; at < arguments.size(); ++at) {
      if (!parameters[at].by_reference) {
        operands.push_back(flow.owners.empty() ? arguments[at] : stable(arguments[at]));
      }
    }
    drop_down_to(0);
    emit(Act::jump, state, operands);
  }
  flow.reachable = false;
  return nothing();
}

}  // namespace lockstep::sema

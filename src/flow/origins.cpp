#include "flow/origins.h"

#include <algorithm>
#include <utility>

namespace lockstep::flow {

namespace {

// A case, a bool or a presence only chooses among what the program spells out.
std::vector<Node> thoughts(const Web& web) {
  std::vector<Node> nodes;
  for (const ir::OutsideId id : web.program.outsides.ids()) {
    if (web.program.outsides[id].kind != ir::Outside::Kind::think) continue;
    for (const Node node : web.layout.nodes(web.answers[id])) {
      const ir::Type::Kind kind = web.type_of(node).kind;
      if (kind == ir::Type::Kind::text || kind == ir::Type::Kind::integer ||
          web.layout.is_blurred(web.types[node])) {
        nodes.push_back(node);
      }
    }
  }
  return nodes;
}

}  // namespace

void Origin::add(const Origin& other) {
  literals.insert(other.literals.begin(), other.literals.end());
  parameters.insert(other.parameters.begin(), other.parameters.end());
  is_unknown |= other.is_unknown;
  is_thought |= other.is_thought;
  is_picked |= other.is_picked;
}

Origins::Origins(const Web& web)
    : web_(web),
      unknown_(web.graph.size()),
      thought_(web.graph.reached_from(thoughts(web),
                                      [](const Edge& edge) { return edge.link != Link::control; })),
      visits_(web.graph.size()) {
  unknown_[anything] = true;
  for (const Edge& edge : web.graph.edges()) {
    if (is_data(edge) && !is_copy(edge)) unknown_[edge.to] = true;
  }
  for (const ir::Lifecycle& lifecycle : web.program.lifecycles) {
    if (lifecycle.entering) entering_.insert(*lifecycle.entering);
  }
  for (const Routine& routine : web.routines) {
    for (uint32_t index = 0; index < routine.parameters.size(); ++index) {
      const Value& parameter = routine.parameters[index];
      for (const Node node : web.layout.nodes(parameter)) {
        parameters_[node] = {index, node - parameter.first};
      }
    }
  }
}

const Origin& Origins::of(Node node) {
  for (std::vector<Node> wanted = {node}; !wanted.empty();) {
    const Node next = wanted.back();
    const size_t count = wanted.size();
    if (!known_.contains(next)) {
      Origin origin = trace(next, wanted);
      if (wanted.size() > count) continue;
      known_[next] = std::move(origin);
    }
    wanted.pop_back();
  }
  return known_[node];
}

Origin Origins::trace(Node start, std::vector<Node>& missing) {
  Origin origin;
  ++visit_;
  for (std::vector<Node> open = {start}; !open.empty();) {
    const Node node = open.back();
    open.pop_back();
    if (std::exchange(visits_[node], visit_) == visit_) continue;
    if (const auto found = known_.find(node); found != known_.end()) {
      origin.add(found->second);
      continue;
    }
    if (unknown_[node]) {
      add_unknown(origin, node);
      continue;
    }
    if (const auto found = web_.literals.find(node); found != web_.literals.end()) {
      origin.literals.insert(found->second.text);
    }
    if (parameters_.contains(node)) origin.parameters.insert(node);
    for (const Edge& edge : web_.graph.into(node)) {
      if (edge.link == Link::copied) open.push_back(edge.from);
      if (edge.link == Link::returned) follow_return(edge, origin, open, missing);
      if (edge.link == Link::picked && thought_[edge.from]) origin.is_picked = true;
    }
  }
  return origin;
}

void Origins::follow_return(const Edge& edge, Origin& origin, std::vector<Node>& open,
                            std::vector<Node>& missing) const {
  const Call& call = web_.calls[edge.call];
  if (web_.order.group_of[call.caller] == web_.order.group_of[call.callee]) {
    add_unknown(origin, edge.to);
  } else if (entering_.contains(call.callee)) {
    open.push_back(call.arguments[0].first);
  } else if (known_.contains(edge.from)) {
    Origin inner = known_.at(edge.from);
    for (const Node parameter : std::exchange(inner.parameters, {})) {
      open.push_back(argument_for(call, parameter));
    }
    origin.add(inner);
  } else {
    missing.push_back(edge.from);
    // So that one pass finds all that is missing.
    for (const Value& argument : call.arguments) {
      std::ranges::copy(web_.layout.nodes(argument), std::back_inserter(open));
    }
  }
}

void Origins::add_unknown(Origin& origin, Node node) const {
  const ir::Type& type = web_.type_of(node);
  if (type.kind == ir::Type::Kind::sum && !web_.layout.is_blurred(web_.types[node])) {
    for (const ir::Case& each : type.cases) origin.literals.insert(each.name);
    return;
  }
  origin.is_unknown = true;
  origin.is_thought |= thought_[node];
}

Node Origins::argument_for(const Call& call, Node parameter) const {
  const auto [index, offset] = parameters_.at(parameter);
  return call.arguments[index][offset];
}

Origin Origins::through(const Call& call, const Origin& inner) {
  Origin outer = inner;
  outer.parameters.clear();
  for (const Node parameter : inner.parameters) outer.add(of(argument_for(call, parameter)));
  return outer;
}

Origin Origins::closed(Origin origin) const {
  for (const Node parameter : std::exchange(origin.parameters, {})) add_unknown(origin, parameter);
  return origin;
}

std::optional<uint32_t> Origins::parameter_of(ir::FunctionId function, Node node) {
  const Origin& origin = of(node);
  if (origin.is_unknown || !origin.literals.empty() || origin.parameters.size() != 1) return {};
  const auto [index, offset] = parameters_.at(*origin.parameters.begin());
  if (web_.layout.width(web_.routines[function].parameters[index].type) != 1) return {};
  return index;
}

}  // namespace lockstep::flow

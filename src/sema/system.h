// Systems. A node's memory is one record, which each of its handlers takes as a last, hidden `&mut`
// parameter, and whatever it needs of its host is an outside call.
#pragma once

#include "sema/body.h"

namespace lockstep::sema {

// system.cpp
void declare_system(Analyser& analyser, const std::vector<const Node*>& items);
void declare_system_claims(Analyser& analyser,
                           const std::vector<std::pair<const Node*, Cell*>>& claims);
const ir::System::Role* role_named(const Analyser& analyser, std::string_view name);

// node_memory.cpp. The first two do nothing outside a node's handler.
void take_memory(Body& body);
void bind_memory(Body& body);
bool is_node_handler(const Analyser& analyser, const Routine& routine);
inline bool is_applier(const Node& node) { return node.is(Kind::handler) && node.number == 3; }
bool is_applier(const Routine& routine);
Values with_memory(Body& body, const Routine& callee, const Values& arguments, Span span);
Value node_status(Body& body, const Region& region, const Value& memory = nullptr);
void move_node(Body& body, const Region& region, const Value& from, const Value& to, Span span);

// node_calls.cpp. Each gives null unless the node is one of a system's.
Value system_name(Body& body, const Node& node);
Value system_member(Body& body, const Node& node);
Value call_system(Body& body, Call& call);
void set_timer(Body& body, const Node& node);

}  // namespace lockstep::sema

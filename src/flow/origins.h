#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "flow/web.h"

namespace lockstep::flow {

// What a text, an integer or a sum's case can be a copy of, within one call of its function.
struct Origin {
  std::set<std::string_view> literals;  // Any integer is the empty text.
  std::set<Node> parameters;
  bool is_unknown = false;
  bool is_thought = false;  // The unknown part can be computed from an answer of `think`.
  bool is_picked = false;   // Such an answer can be the index or the key at which it is read.

  void add(const Origin& other);
  auto operator<=>(const Origin&) const = default;
};

class Origins {
 public:
  explicit Origins(const Web& web);

  const Origin& of(Node node);
  // An origin in the callee, as the caller sees it.
  Origin through(const Call& call, const Origin& inner);
  // With its parameters taken to be anything.
  Origin closed(Origin origin) const;
  // The parameter of `function` that `node` always equals.
  std::optional<uint32_t> parameter_of(ir::FunctionId function, Node node);

  bool is_unknown(Node node) const { return unknown_[node]; }

 private:
  // Adds to `missing` what it must first know of callees.
  Origin trace(Node start, std::vector<Node>& missing);
  void follow_return(const Edge& edge, Origin& origin, std::vector<Node>& open,
                     std::vector<Node>& missing) const;
  void add_unknown(Origin& origin, Node node) const;
  Node argument_for(const Call& call, Node parameter) const;

  const Web& web_;
  Marks unknown_;
  Marks thought_;
  std::set<ir::FunctionId> entering_;  // Taken as copies, so a literal may name a parent state.
  std::unordered_map<Node, std::pair<uint32_t, uint32_t>> parameters_;  // Which, and which node.
  std::unordered_map<Node, Origin> known_;
  std::vector<uint32_t> visits_;
  uint32_t visit_ = 0;
};

}  // namespace lockstep::flow

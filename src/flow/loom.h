#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "flow/web.h"

namespace lockstep::flow {

// Adds the nodes and edges of values and expressions to a web.
class Loom {
 public:
  explicit Loom(Web& web);

  // Makes the web's graph.
  void finish() { web_.graph = Graph(web_.types.size(), edges_); }

  Value fresh(ir::TypeId type);
  Value unknown(ir::TypeId type);
  Node gate(std::initializer_list<Node> sources = {});
  Node join(Node left, Node right);

  void link(Node from, Node to, Link how = Link::control, uint32_t call = 0);
  void gather(const Value& from, Node to, Link how = Link::control);
  void scatter(Node from, const Value& to, Link how = Link::control);
  void copy(const Value& from, const Value& to, Link how = Link::copied, uint32_t call = 0);
  void meet(const Value& left, const Value& right, Node gate, bool compares);

  Value evaluate(const ir::Expression& expression);
  std::vector<Value> evaluate_all(std::span<const ir::Expression> expressions);
  // Where a place lies. Each index on the way is linked to `chooser`.
  Value locate(const ir::Expression& place, Node& chooser);
  // As `Builtin::lookup` gives `element`.
  Value looked_up(ir::TypeId type, const Value& element, Node chooser);

  std::vector<Value> locals;    // Of the function at hand.
  bool ignores_limits = false;  // Comparisons with the ends of a 64-bit type are not meetings.
  Node turns = nothing;         // Computes how often the enclosing loops turn.

 private:
  Value read(const ir::Expression& place);
  Value constant(const ir::Expression& expression);
  void fill_with_zeros(const Value& value);
  Value make(const ir::Expression& expression);
  Value compare(const ir::Expression& expression);
  Value select(const ir::Expression& expression);

  Value builtin(const ir::Expression& expression);
  void spell(const Value& subject, const Value& result);
  void concatenate(const ir::Expression& expression, std::span<const Value> operands,
                   const Value& result);
  void on_text(ir::Builtin which, std::span<const Value> operands, const Value& result);
  void on_list(ir::Builtin which, std::span<const Value> operands, const Value& result);
  void on_map(ir::Builtin which, std::span<const Value> operands, const Value& result);
  void rework(Node from, Node to, Link how);

  Web& web_;
  const Layout& layout_;
  const ir::Types& types_;
  std::vector<Edge> edges_;
};

}  // namespace lockstep::flow

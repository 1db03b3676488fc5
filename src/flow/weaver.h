#pragma once

#include <map>
#include <set>
#include <vector>

#include "flow/loom.h"

namespace lockstep::flow {

// Adds functions to a web. `path` is the node that decides whether a statement is reached within
// its own call. What the callers and the failures decide bears only on effects, through `commits`.
class Weaver {
 public:
  Weaver(Web& web, const std::set<ir::CheckId>& never_fails)
      : web_(web), program_(web.program), never_fails_(never_fails), loom_(web) {}

  void weave();

 private:
  // The paths on which a statement leaves a call, a loop or a turn.
  struct Exits {
    Node call = nothing;
    Node loop = nothing;
    Node turn = nothing;
  };

  void declare_memory();
  void declare_outside();
  Failure new_failure();
  void declare(const ir::Function& function);
  void observe_properties();
  void define(ir::FunctionId id);
  const Value& local(ir::LocalId id) const;
  bool is_in_a_cell() const;
  void observe_on_entry(Node node);
  bool is_proved(ir::CheckId check) const;
  void fail(Failure& failure, Node cause, Node path);
  Failure* fail(ir::CheckId check, Node cause, Node path);
  std::vector<Node> formulas(const std::vector<ir::Formula>& list, Node path);

  Exits merge(const Exits& left, const Exits& right);
  Exits block(const ir::Block& statements, Node path);
  Exits statement(const ir::Statement& statement, Node path);
  void assign(const ir::Place& place, const Value& value, Node path);
  void assign(const ir::Statement& statement, const Value& value, Node path);
  void compute(const ir::Statement& statement, Node path);
  bool always_fits(const ir::Statement& compute) const;
  void check(const ir::Statement& statement, Node path);
  Exits loop(const ir::Statement& statement, Node path);
  void count(const ir::Statement& statement, Node turn);
  Exits attempt(const ir::Statement& statement, Node path);
  uint32_t enter(Call::Kind kind, ir::FunctionId callee, std::vector<Value> arguments, Node path);
  void call(const ir::Statement& statement, Node path);
  void jump(const ir::Statement& statement, Node path);

  void ask(const ir::Statement& statement, Node path);
  void access(ir::SlotId slot, const Value& key, Node gate);
  void load(const ir::Statement& statement, Node path);
  Value status(ir::SlotId slot);
  void write(ir::SlotId id, const Value& key, bool adds, Node path);
  void write(const ir::Statement& statement, Node path);
  void survey(const ir::Statement& statement, Node path);
  void move(const ir::Statement& statement, Node path);
  void act(const ir::Statement& statement, Node path);
  void dispatch(ir::CommandId id, std::vector<Value> arguments, Node path);

  Web& web_;
  const ir::Program& program_;
  const std::set<ir::CheckId>& never_fails_;
  Loom loom_;
  std::map<ir::SlotId, ir::LifecycleId> lifecycles_;

  ir::FunctionId id_ = {};
  const ir::Function* function_ = nullptr;
  Routine* routine_ = nullptr;
  Failure* catcher_ = nullptr;  // Of the innermost `attempt`, or else the function's.
  std::vector<Node> states_;    // Whether each is entered.
};

}  // namespace lockstep::flow

// Writes the C function for one function of the IR.
#pragma once

#include <functional>

#include "emit/expressions.h"

namespace lockstep::emit {

class Body {
 public:
  Body(File& file, ir::FunctionId id);

  const std::string& signature() const { return signature_; }
  Code definition();

  // The function that a `lockstep_function` points to. It takes the parameters as a record.
  Code adapter(const std::string& name);

 private:
  // body.cpp
  void plain_function();
  void opening();
  void completion();
  void mark_line(Span span);
  void require(std::span<const ir::Formula> formulas);
  void require_fall(const ir::Formula& ranking, const std::string& last, bool at_entry);

  // statements.cpp
  void move_to(Span span);
  void block(const ir::Block& statements);
  void statement(const ir::Statement& statement);
  void assign(const ir::Statement& statement);
  void compute(const ir::Statement& statement);
  void check(const ir::Statement& statement);
  void branch(const ir::Statement& statement);
  void loop(const ir::Statement& statement);
  void attempt(const ir::Statement& statement);
  void before(const ir::Statement& statement);
  void finish(const ir::Statement& statement);
  void fail_if(std::string_view condition, std::string_view raise);
  void fail_unless(std::string_view call);
  std::string raise(ir::CheckId check);
  std::string label(std::string_view name);

  // effects.cpp
  void share(const ir::Expression& expression);
  void disown(ir::LocalId id);
  std::string owned(const ir::Place& place);
  std::string destination(const ir::Statement& statement, ir::TypeId type);
  void deliver(const ir::Statement& statement, const std::string& destination);
  void call(const ir::Statement& statement);
  std::string counted_call(ir::FunctionId callee, const std::vector<std::string>& arguments);
  void ask(const ir::Statement& statement);
  void use_slot(const ir::Statement& statement);
  void act(const ir::Statement& statement);

  // machines.cpp
  void machine();
  void section(const std::string& label, const std::function<void()>& write);
  void state(uint32_t index);
  void arrival(uint32_t index);
  void jump(const ir::Statement& statement);
  void call_machine(const ir::Statement& statement);
  void ask_and_suspend(const ir::Statement& statement, const std::string& question);
  void start_frame(const Prepared& machine, const std::string& frame,
                   const std::vector<std::string>& arguments);
  void put(const Prepared& machine, const std::string& frame, uint32_t index, ir::LocalId id,
           const std::string& value);
  void save(const Resumption& resumption);
  void restore(const Resumption& resumption, bool clear);
  std::string suspend(std::string_view status) const;
  std::string field(const Frame& frame, uint32_t index);

  File& file_;
  Plan& plan_;
  ir::FunctionId id_;
  const Prepared& prepared_;
  const ir::Function& function_;
  Variables variables_;
  Expressions c_;
  std::string signature_;

  Code code_;
  Code exits_;                            // What follows the function's last return.
  std::string failure_ = "return false";  // How to leave once the run has stopped.
  std::string outer_rank_;
  uint32_t labels_ = 0;
  int depth_ = 0;
  bool is_unplaced_ = false;  // The lines to come belong to no line of the source.

  std::optional<uint32_t> state_;
  std::vector<const Resumption*> waits_;  // Of the section being written.
  Code dispatch_;                         // The cases that lead to each section.
};

}  // namespace lockstep::emit

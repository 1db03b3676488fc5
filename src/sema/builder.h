// Writes the statements and locals of one function.
#pragma once

#include <utility>

#include "base/setting.h"
#include "sema/analyser.h"

namespace lockstep::sema {

using Act = ir::Statement::Kind;
using ir::Block;
using Action = std::function<void()>;
using Producer = std::function<Value()>;

class Builder : public Terms {
 public:
  Builder(Analyser& analyser, Routine& routine)
      : Terms(analyser.types), analyser(analyser), routine(routine) {}

  void error(const char* code, Span span, std::string cause, std::string fix) {
    analyser.error(code, span, std::move(cause), std::move(fix));
  }
  std::string quote(Span span) const { return analyser.quote(span); }

  // Reading an inferred type makes this routine stale when it widens.
  TypeId rely(Inferred& inferred);
  void learn(Inferred& inferred, TypeId type) const;

  Value local(TypeId type, std::string_view name = {});
  Value parameter(TypeId type, std::string_view name, bool by_reference = false);
  Value spill(const Value& value);   // A copy in a new temporary.
  Value stable(const Value& value);  // One that no assignment can change.
  Value shared(const Value& value);  // One that is cheap to write several times.

  ir::Expression expression(const Value& value);
  // Adds a statement, unless no run can get there. What it returns lasts until the next one.
  ir::Statement& emit(Act act, const Values& operands = {}, const Value& target = {});
  template <class Id>
  ir::Statement& emit(Act act, Id index, const Values& operands, const Value& target = {}) {
    ir::Statement& statement = emit(act, operands, target);
    statement.index = static_cast<uint32_t>(index);
    return statement;
  }
  void assign(const Value& place, const Value& value) { emit(Act::assign, {value}, place); }
  void splice(Block steps) const;
  Block capture(const Action& write);

  ir::CheckId add_check(Failure kind, Span span, std::string name, std::string words);
  void check(const Value& holds, Failure kind, Span span, std::string name, std::string words);
  void when(const Value& condition, const Action& write);
  Value conditional(const Value& condition, const Producer& produce, const Value& otherwise);
  void count(const Value& first, const Value& end, const std::function<void(const Value&)>& turn);
  void for_each(const Value& sequence, const std::function<void(const Value&)>& turn);
  void append(const Value& list, const Value& item);
  void note(uint32_t kind, const Value& text, std::optional<ir::CheckId> check = {});
  void note_change(const Value& place);
  // Operands from left to right. One is copied if a later one may change it.
  Values in_order(size_t count, const std::function<Value(size_t)>& produce);

  ir::Function build();

  Analyser& analyser;
  Routine& routine;
  ir::Function function;
  Block* block = &function.body;
  Block on_entry;        // Copies what `ensures` reads.
  Span here;             // Of the statements being written.
  uint64_t changes = 0;  // Counts what may have changed a variable or a slot.

 private:
  bool has_changed(const Value& value, uint64_t since) const;
  bool reads_variables(const Value& value) const;
  ir::Expression translate(const Value& value, bool copies);
  ir::CheckId termination();

  std::vector<std::pair<Value, Value>> entry_copies_;
  std::unordered_map<uint32_t, uint64_t> last_changes_;  // By local.
  std::optional<ir::CheckId> termination_;
  ir::Statement discarded_;
};

}  // namespace lockstep::sema

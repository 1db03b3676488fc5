#include "sema/compact.h"

#include <utility>

namespace lockstep::sema {
namespace {

using Act = ir::Statement::Kind;

// Moves each item of a table into a new one when its id is first met.
template <class Id, class Item>
class Sieve {
 public:
  explicit Sieve(ir::Table<Id, Item>& table)
      : kept_(table), all_(std::exchange(table, {})), ids_(all_.size()) {}

  void keep(Id& id) {
    std::optional<Id>& known = ids_[static_cast<size_t>(id)];
    if (!known) known = kept_.add(std::move(all_[id]));
    id = *known;
  }
  void keep(uint32_t& index) {
    Id id{index};
    keep(id);
    index = static_cast<uint32_t>(id);
  }

 private:
  ir::Table<Id, Item>& kept_;
  ir::Table<Id, Item> all_;
  std::vector<std::optional<Id>> ids_;
};

class Compactor {
 public:
  Compactor(ir::Program& program, const TypeTable& types)
      : program_(program), types_(types), checks_(program.checks), outsides_(program.outsides) {
    for (const TypeId basic : program.types.ids()) ids_[program.types[basic]] = basic;
  }

  void run(std::optional<ir::System>& system) {
    for (ir::Function& function : program_.functions) keep(function);
    for (ir::Slot& slot : program_.slots) keep({&slot.key, &slot.value});
    for (ir::Outside& outside : program_.outsides) keep({&outside.parameters, &outside.answer});
    for (ir::Command& command : program_.commands) keep({&command.parameters, &command.outcome});
    if (!system) return;
    keep({&system->event, &system->reply});
    for (ir::System::Role& role : system->roles) keep({&role.memory, &role.disk});
  }

 private:
  void keep(std::initializer_list<TypeId*> ids) {
    for (TypeId* id : ids) keep(*id);
  }

  void keep(TypeId& id) {
    if (id == never) id = TypeId::unit;
    if (id < never) return;
    if (const auto known = kept_types_.find(id); known != kept_types_.end()) {
      id = known->second;
      return;
    }
    ir::Type type = types_[id];
    keep({&type.key, &type.element});
    for (ir::Field& field : type.fields) keep(field.type);
    for (ir::Case& each : type.cases) {
      for (ir::Field& field : each.fields) keep(field.type);
    }
    const auto [found, is_new] = ids_.emplace(type, TypeId(program_.types.size()));
    if (is_new) program_.types.add(std::move(type));
    kept_types_[id] = found->second;
    id = found->second;
  }

  void keep(ir::Expression& expression) {
    keep(expression.type);
    if (expression.kind == ir::Expression::Kind::local) locals_->keep(expression.index);
    for (ir::Expression& operand : expression.operands) keep(operand);
  }

  void keep(std::vector<ir::Formula>& formulas) {
    for (ir::Formula& formula : formulas) {
      keep(formula.steps);
      keep(formula.value);
      checks_.keep(formula.check);
    }
  }

  void keep(ir::Block& block) {
    for (ir::Statement& statement : block) {
      const Act act = statement.kind;
      if (act == Act::compute || act == Act::check || act == Act::move || act == Act::note) {
        checks_.keep(statement.check);
      }
      if (act == Act::ask) outsides_.keep(statement.index);
      for (ir::Expression& operand : statement.operands) keep(operand);
      if (statement.target) keep(*statement.target);
      keep(statement.invariants);
      keep(statement.ranking);
      keep(statement.body);
      keep(statement.otherwise);
    }
  }

  void keep(ir::Function& function) {
    locals_.emplace(function.locals);
    for (uint32_t count = 0; count < function.parameter_count; ++count) {
      uint32_t parameter = count;
      locals_->keep(parameter);
    }
    checks_.keep(function.termination);
    keep({&function.parameters, &function.result});
    keep(function.preconditions);
    keep(function.ranking);
    keep(function.body);
    for (ir::State& state : function.states) {
      for (ir::LocalId& parameter : state.parameters) locals_->keep(parameter);
      keep(state.preconditions);
      keep(state.ranking);
      keep(state.body);
    }
    if (function.result_local) locals_->keep(*function.result_local);
    keep(function.postconditions);
    for (ir::Local& local : function.locals) keep(local.type);
  }

  ir::Program& program_;
  const TypeTable& types_;
  std::map<ir::Type, TypeId> ids_;
  std::unordered_map<TypeId, TypeId> kept_types_;
  Sieve<ir::CheckId, ir::Check> checks_;
  Sieve<ir::OutsideId, ir::Outside> outsides_;
  std::optional<Sieve<ir::LocalId, ir::Local>> locals_;
};

}  // namespace

void compact(ir::Program& program, std::optional<ir::System>& system, const TypeTable& types) {
  Compactor(program, types).run(system);
}

}  // namespace lockstep::sema

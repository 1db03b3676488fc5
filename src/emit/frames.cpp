#include "emit/frames.h"

#include <fmt/format.h>

#include <algorithm>

#include "emit/emit.h"
#include "emit/liveness.h"
#include "ir/walk.h"

namespace lockstep::emit {

using ir::LocalId;
using ir::Statement;
using ir::Type;
using ir::TypeId;

class Preparer::FrameBuilder {
 public:
  FrameBuilder(Preparer& preparer, const ir::Function& machine)
      : preparer_(preparer), machine_(machine) {}

  Frame build() {
    add_field("_resume", TypeId::unit, false);
    add_lasting();
    std::vector<LocalId> parameters = machine_.locals.ids();
    parameters.resize(machine_.parameter_count);
    frame_.start = resumption(parameters);
    for (const ir::State& state : machine_.states) {
      frame_.states.push_back(resumption(state.parameters));
      if (!state.ranking.empty() && !frame_.ranking) {
        frame_.ranking = add_field("_ranking", preparer_.rank_type(), true);
      }
    }
    add_waits(machine_.body);
    for (const ir::State& state : machine_.states) add_waits(state.body);
    fields_[Frame::resume].type = preparer_.intern(
        {.kind = Type::Kind::integer, .least = 1, .most = resumptions_ - 1, .bits = 32});
    frame_.type = preparer_.intern({.name = machine_.name + "::frame", .fields = fields_});
    return std::move(frame_);
  }

 private:
  uint32_t add_field(const std::string& wanted, TypeId type, bool omissible) {
    const std::string stem = wanted.empty() ? "_value" : wanted;
    std::string name = stem;
    while (!names_.emplace(name, 1).second) name = fmt::format("{}_{}", stem, ++names_[stem]);
    fields_.push_back({name, type, omissible});
    return fields_.size() - 1;
  }

  void add_lasting() {
    Locals lasting;
    for (const ir::Formula& formula : machine_.postconditions) {
      lasting.merge(inputs_of(preparer_.program_, formula));
    }
    for (const LocalId id : machine_.locals.ids()) {
      const ir::Local& local = machine_.locals[id];
      if (id != machine_.result_local &&
          (local.lasting || local.by_reference || lasting.contains(id))) {
        frame_.lasting[id] = add_field(local.name, local.type, false);
      }
    }
  }

  // Variables of one name and type share a field, unless they are saved at the same time.
  template <class Ids>
  Resumption resumption(const Ids& ids) {
    Resumption result{resumptions_++};
    std::map<std::pair<std::string, TypeId>, size_t> used;
    for (const LocalId id : ids) {
      if (frame_.lasting.contains(id)) continue;
      const ir::Local& local = machine_.locals[id];
      std::vector<uint32_t>& fields = shared_[{local.name, local.type}];
      const size_t index = used[{local.name, local.type}]++;
      if (index == fields.size()) {
        fields.push_back(add_field(local.name, preparer_.optional_of(local.type), true));
      }
      result.saved.emplace_back(id, fields[index]);
    }
    return result;
  }

  void add_waits(const ir::Block& body) {
    for_each_wait(preparer_.program_, body, [&](const Statement& wait, const Locals& live) {
      if (wait.kind == Statement::Kind::call) {
        const ir::FunctionId id{wait.index};
        const Prepared& callee = preparer_[id];
        if (!callee.frame) return;
        if (!frame_.callees.contains(id)) {
          frame_.callees[id] =
              add_field(callee.function.name, preparer_.optional_of(callee.frame->type), true);
        }
      }
      frame_.waits[&wait] = resumption(live);
    });
  }

  Preparer& preparer_;
  const ir::Function& machine_;
  Frame frame_;
  std::vector<ir::Field> fields_;
  std::map<std::string, int> names_;
  std::map<std::pair<std::string, TypeId>, std::vector<uint32_t>> shared_;
  uint32_t resumptions_ = 0;
};

TypeId Preparer::intern(Type type) {
  const auto found = std::ranges::find(types_, type);
  return found == types_.end() ? types_.add(std::move(type))
                               : static_cast<TypeId>(found - types_.begin());
}

TypeId Preparer::optional_of(TypeId type) {
  if (types_[type].kind == Type::Kind::optional) return type;
  return intern({.kind = Type::Kind::optional, .element = type});
}

TypeId Preparer::rank_type() {
  constexpr ir::Integer most = ((ir::Integer{1} << 126) - 1) * 2 + 1;
  return optional_of(intern({.kind = Type::Kind::integer,
                             .name = "i128",
                             .least = -most - 1,
                             .most = most,
                             .bits = 128,
                             .is_signed = true}));
}

void Preparer::name_counters(ir::Function& function, ir::Block& block) {
  for (Statement& statement : block) {
    const auto add = [&](const char* name, TypeId type) {
      const LocalId id = function.locals.add({.name = name, .type = type});
      statement.operands.push_back({ir::Expression::Kind::local, type, static_cast<uint32_t>(id)});
    };
    if (statement.kind == Statement::Kind::count) {
      add("_next", TypeId::integer);
      add("_end", TypeId::integer);
    } else if (!statement.ranking.empty()) {
      add("_ranking", rank_type());
    }
    for (auto* formulas : {&statement.invariants, &statement.ranking}) {
      for (ir::Formula& formula : *formulas) name_counters(function, formula.steps);
    }
    name_counters(function, statement.body);
    name_counters(function, statement.otherwise);
  }
}

const Prepared& Preparer::operator[](ir::FunctionId id) {
  const auto [entry, is_new] = prepared_.try_emplace(id);
  Prepared& prepared = entry->second;
  if (!is_new) return prepared;
  ir::Function& function = prepared.function = program_.functions[id];
  ir::for_each_contract(function, [&](const ir::Formula& formula) {
    name_counters(function, const_cast<ir::Block&>(formula.steps));
  });
  name_counters(function, function.body);
  for (ir::State& state : function.states) name_counters(function, state.body);
  if (function.kind != ir::Function::Kind::machine) return prepared;

  bool suspends = !function.states.empty();
  ir::for_each_statement(function.body, [&](const Statement& statement) {
    suspends |=
        statement.kind == Statement::Kind::ask ||
        (statement.kind == Statement::Kind::call && (*this)[ir::FunctionId{statement.index}].frame);
  });
  if (suspends) prepared.frame = FrameBuilder(*this, function).build();
  return prepared;
}

}  // namespace lockstep::emit

lockstep::ir::TypeId lockstep::frame_type(const ir::Program& program, ir::FunctionId machine,
                                          ir::Types& types) {
  emit::Preparer preparer(program, types);
  const std::optional<emit::Frame>& frame = preparer[machine].frame;
  return frame ? frame->type : ir::TypeId::unit;
}

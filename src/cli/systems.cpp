#include "cli/systems.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "core/given_types.h"
#include "program/codec.h"
#include "schema/layout.h"

namespace lockstep {
namespace {

using SharedTypes = std::shared_ptr<ir::Types>;

// No bytes stand for the zero value.
Value node_value(const ir::Types& types, ir::TypeId type, std::string_view bytes) {
  if (type == ir::TypeId::unit) return {};
  return value_of(types, type, bytes.empty() ? zero_of(types, type) : decode(types, type, bytes));
}

TypeRef encoded_type(const SharedTypes& types, ir::TypeId type) {
  return std::make_shared<const Type>(
      Type{.reader = [=](std::string_view bytes) { return node_value(*types, type, bytes); }});
}

// As `lockstep_node_keep_machine` writes it.
TypeRef machine_type(const SharedTypes& types, ir::TypeId self, ir::TypeId frame) {
  return std::make_shared<const Type>(Type{.reader = [=](std::string_view bytes) {
    if (bytes.empty()) return Value().add("self", node_value(*types, self, bytes));
    const bool waits = decode_front(*types, ir::TypeId::boolean, bytes).number != 0;
    const std::string state =
        waits ? decode_front(*types, ir::TypeId::text, bytes).text : "(finished)";
    Value value = waits ? node_value(*types, frame, bytes)
                        : Value().add("self", node_value(*types, self, bytes));
    value.items.insert(value.items.begin(), {Value::Kind::string, state, "_state"});
    return value;
  }});
}

}  // namespace

const lockstep_model& system_model(const LoadedProgram& loaded) {
  const ir::Program& program = loaded.analysis.program;
  const ir::System& system = *loaded.analysis.system;
  const auto* model = static_cast<const lockstep_model*>(
      dlsym(dlopen(loaded.build.library.c_str(), RTLD_NOW | RTLD_LOCAL),
            ("lockstep_model_" + program.name).c_str()));
  if (model == nullptr) throw Error(fmt::format("cannot load the system: {}", dlerror()));

  const auto types = std::make_shared<ir::Types>(program.types);
  const TypeRef event = encoded_type(types, system.event);
  std::vector<Enumerator> timers;
  for (const ir::Case& each : program.types[system.event].cases) {
    timers.push_back({each.name, timers.size()});
  }
  give_type(model->core->message, event);
  give_type(model->core->request, event);
  give_type(model->core->reply, encoded_type(types, system.reply));
  const auto* described = static_cast<const lockstep_role*>(model->core->roles.items);
  for (const ir::System::Role& role : system.roles) {
    give_type(described->state,
              role.is_machine
                  ? machine_type(types, role.memory, frame_type(program, *role.start, *types))
                  : encoded_type(types, role.memory));
    give_type(described->disk, encoded_type(types, role.disk));
    give_type(described->record, event);
    give_type(described->timer, make_enum(described->timer.size, false, timers));
    ++described;
  }
  return *model;
}

void refuse_system(const LoadedProgram& loaded) {
  if (!loaded.analysis.system) return;
  throw Error(
      fmt::format("`{}` is a system, whose nodes have no store to run on; watch it with "
                  "`lockstep simulate`, or host what `lockstep build` writes",
                  loaded.analysis.system->name));
}

}  // namespace lockstep

#include "emit/api.h"

#include <algorithm>
#include <functional>
#include <span>

#include "base/text.h"
#include "emit/variables.h"
#include "ir/walk.h"

namespace lockstep::emit {
namespace {

using ir::Function;
using ir::TypeId;

// A function as the source would declare it, and as C does.
struct Signature {
  struct Parameter {
    std::string name;
    std::string type;
    bool by_reference = false;
  };
  std::vector<Parameter> parameters;
  std::string source;
};

class Api {
 public:
  explicit Api(File& header) : file_(header), plan_(header.plan), program_(plan_.program) {}

  Code write() {
    std::set<uint32_t> services;
    std::set<ir::FunctionId> deadlines;
    for (const ir::FunctionId id : program_.functions.ids()) {
      if (!program_.functions[id].ships) continue;
      services.insert(plan_.functions[id].services.begin(), plan_.functions[id].services.end());
      ir::for_each_statement(program_.functions[id], [&](const ir::Statement& statement) {
        if (statement.kind == ir::Statement::Kind::schedule ||
            statement.kind == ir::Statement::Kind::cancel) {
          deadlines.insert(ir::FunctionId{statement.index});
        }
      });
    }
    for (const uint32_t number : services) service(number);
    for (const ir::FunctionId id : program_.functions.ids()) {
      if (!plan_.functions[id].entry.empty()) entry(id);
    }
    for (const ir::CommandId id : program_.commands.ids()) {
      const ir::Command& command = program_.commands[id];
      act(program_.cells[command.cell].name + "." + command.name, "command", command.parameters,
          fmt::format("act->kind == LOCKSTEP_DISPATCH && act->subject == {}", number_of(id)));
    }
    for (const ir::FunctionId id : deadlines) {
      act(full_name(program_, id), "deadline", program_.functions[id].parameters,
          fmt::format("(act->kind == LOCKSTEP_SCHEDULE || act->kind == LOCKSTEP_UNSCHEDULE) && "
                      "act->subject == {}",
                      number_of(id)));
    }
    return std::move(code_);
  }

 private:
  Signature signature(const std::string& name, TypeId parameters, TypeId result,
                      const std::function<bool(size_t)>& by_reference) {
    Signature made;
    Scope scope(plan_.names, {"runtime", "result", "arguments", "services"});
    std::vector<std::string> declared;
    for (const ir::Field& field : plan_.types[parameters].fields) {
      const bool is_reference = by_reference(declared.size());
      made.parameters.push_back({scope.add(field.name), file_.type(field.type), is_reference});
      declared.push_back(fmt::format("{}: {}{}", field.name, is_reference ? "&mut " : "",
                                     name_of(plan_.types, field.type)));
    }
    made.source = call_of(name, declared) +
                  (result == TypeId::unit ? "" : " -> " + name_of(plan_.types, result));
    return made;
  }

  // A type that has no name of its own gets one that does not change with its parts.
  std::string alias(TypeId type, const std::string& name) {
    if (is_basic(plan_.types, type) || !plan_.types[type].name.empty()) return file_.type(type);
    std::string chosen = plan_.names.global(name);
    code_.add("typedef {} {};", file_.type(type), chosen);
    return chosen;
  }

  void service(uint32_t number) {
    const std::string& name = plan_.services[number].name;
    const ir::Outside& outside = program_.outsides[plan_.services[number].first];
    const bool is_boundary = outside.kind == ir::Outside::Kind::boundary;
    std::span<const ir::Field> changed;
    if (is_boundary) changed = plan_.types[outside.answer].fields;
    const bool has_result = !is_boundary || (!changed.empty() && changed.back().name == "result");
    const TypeId result = !is_boundary ? outside.answer
                          : has_result ? changed.back().type
                                       : TypeId::unit;
    if (is_boundary && has_result) changed = changed.first(changed.size() - 1);
    const Signature made = signature(outside.name, outside.parameters, result, [&](size_t index) {
      return std::ranges::count(changed, plan_.types[outside.parameters].fields[index].name,
                                &ir::Field::name) != 0;
    });

    std::vector<std::string> declared;
    std::vector<std::string> passed;
    std::vector<std::string> answer;
    for (const auto& [parameter, type, by_reference] : made.parameters) {
      const std::string member =
          "question->" + plan_.c_type(outside.parameters).fields[passed.size()];
      declared.push_back(fmt::format("{}{} {}", type, by_reference ? "*" : "", parameter));
      passed.push_back((by_reference ? "&" : "") + member);
      if (by_reference) answer.push_back(member);
    }
    if (has_result) answer.emplace_back("result");
    code_.add_text(comment(fmt::format("Yours to define: {}, at {}", made.source,
                                       plan_.sources.place_of(outside.span))));
    for (const std::string& assumed : outside.assumed) {
      code_.add_text(comment("It must ensure " + assumed));
    }
    const std::string result_type = has_result ? alias(result, name + "_result") : "void";
    code_.add("{} {}({});", result_type, name, declared.empty() ? "void" : joined(declared));

    const std::string question = alias(outside.parameters, name + "_question");
    const std::string asked = plan_.names.global(name + "_asked");
    const std::string reply = plan_.names.global(name + "_answer");
    code_.add(
        "static inline {0}* {1}(const lockstep_runtime* runtime) {{\n"
        "return ({0}*)lockstep_runtime_asked(runtime, &lockstep_table_{2}, {3});\n}}",
        question, asked, program_.name, number);
    code_.add("static inline bool {}(lockstep_runtime* runtime{}) {{", reply,
              has_result ? ", " + result_type + " result" : "");
    code_.add("const {}* const question = {}(runtime);\nif (!question) return false;", question,
              asked);
    code_.add("const {} answer = {};", file_.type(outside.answer),
              is_boundary ? "{" + (answer.empty() ? "0" : joined(answer)) + "}" : "result");
    code_.add("lockstep_runtime_answer(runtime, &answer);\nreturn true;\n}}");
    code_.add("static inline void {}(lockstep_runtime* runtime) {{",
              servers_[number] = plan_.names.global(name + "_serve"));
    code_.add("{}* const question = {}(runtime);\nif (!question) return;", question, asked);
    code_.add_text(has_result ? call_of(reply, {"runtime", call_of(name, passed)}) + ";\n}\n"
                              : call_of(name, passed) + ";\n" + reply + "(runtime);\n}\n");
  }

  void entry(ir::FunctionId id) {
    const Function& function = program_.functions[id];
    const std::string& name = plan_.functions[id].entry;
    const Signature made =
        signature(full_name(program_, id), function.parameters, function.result,
                  [&](size_t index) { return is_by_reference(function, index); });
    code_.add_text(
        comment(fmt::format("{}, at {}", made.source, plan_.sources.place_of(function.span))));
    const bool has_result = function.result != TypeId::unit;
    const std::string result =
        has_result ? ", " + alias(function.result, name + "_result") + "* result" : "";
    std::string all;
    std::string inputs;
    std::string outputs;
    std::string pointers;
    std::string output_pointers;
    for (const auto& [parameter, type, by_reference] : made.parameters) {
      const std::string declared = fmt::format("{}{} {}", type, by_reference ? "*" : "", parameter);
      all += ", " + declared;
      inputs += (by_reference ? ", const " : ", ") + declared;
      if (by_reference) outputs += ", " + declared;
      pointers += (by_reference ? "" : "&") + parameter + ", ";
      output_pointers += (by_reference ? parameter : "NULL") + ", ";
    }
    const auto begin = [&](const std::string& wrapper, const std::string& parameters,
                           const std::string& arguments) {
      code_.add("static inline bool {}(lockstep_runtime* runtime{}) {{", wrapper, parameters);
      code_.add("const void* const arguments[] = {{{}NULL}};", arguments);
    };
    const std::string common =
        fmt::format("runtime, &lockstep_table_{}, {}, arguments", program_.name, number_of(id));
    const char* const destination = has_result ? "result" : "NULL";
    std::string services;
    for (const uint32_t number : plan_.functions[id].services) services += servers_[number] + ", ";

    begin(name, all + result, pointers);
    code_.add("lockstep_service* const services[] = {{{}NULL}};", services);
    code_.add("return lockstep_runtime_call({}, {}, services);\n}}", common, destination);
    if (plan_.prepared[id].frame) {
      begin(plan_.names.global(name + "_start"), inputs, pointers);
      code_.add("return lockstep_runtime_start({});\n}}", common);
      begin(plan_.names.global(name + "_finish"), outputs + result, output_pointers);
      code_.add("return lockstep_runtime_finish({}, {});\n}}", common, destination);
    }
    code_.add("");
  }

  void act(const std::string& name, const char* what, TypeId parameters, const std::string& test) {
    code_.add_text(comment(fmt::format(
        "The arguments of an act that is about the {} {}, and otherwise null.", what, name)));
    const std::string reader = plan_.names.exported(name + "_" + what);
    const std::string type = alias(parameters, reader + "_arguments");
    code_.add(
        "static inline const {0}* {1}(const lockstep_named_act* act) {{\n"
        "return {2} ? (const {0}*)act->arguments : NULL;\n}}\n",
        type, reader, test);
  }

  File& file_;
  Plan& plan_;
  const ir::Program& program_;
  Code code_;
  std::map<uint32_t, std::string> servers_;
};

}  // namespace

Code api_of(File& header) { return Api(header).write(); }

}  // namespace lockstep::emit

#include "prove/harness.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/error.h"
#include "base/process.h"
#include "emit/emit.h"
#include "program/codec.h"

namespace lockstep::proof_tests {

Analysis analysed(const std::string& source) {
  Analysis analysis = analyse({"/sample.lks"}, {.read = [&](const auto&) { return source; }});
  if (analysis.diagnostics.has_errors()) {
    throw Error(to_text(analysis.sources, analysis.diagnostics));
  }
  return analysis;
}

Compiled::Compiled(const Analysis& analysis) : program_(analysis.program) {
  const Emission emission = emit_c(program_, analysis.sources);
  write_file(folder_.path() / "sample.h", emission.header);
  write_file(folder_.path() / "sample.c", emission.source);
  write_file(folder_.path() / "checks.c", emission.checks);
  const std::string headers = LOCKSTEP_SOURCE_DIR "/include";
  const Finished compiled = run_process(
      {{"cc", "-shared", "-fPIC", "-w", "-I", headers, "sample.c", "checks.c", "-o", "sample.so"},
       folder_.path()});
  if (compiled.exit_code != 0) throw Error(compiled.errors);
  library_ = dlopen((folder_.path() / "sample.so").c_str(), RTLD_NOW);
  if (library_ == nullptr) throw Error(dlerror());
  const auto entry = [&](const char* name) {
    return reinterpret_cast<lockstep_entry*>(dlsym(library_, name));
  };
  invoker_.emplace(program_,
                   Entries{entry("lockstep_program_sample"), entry("lockstep_checks_sample")});
}

Compiled::~Compiled() { dlclose(library_); }

Returned Compiled::run(ir::FunctionId function, const std::string& arguments, MemoryStore& store,
                       const Answers& answers) {
  constexpr int most_steps = 400;
  Invocation call{.function = function, .arguments = arguments, .store = &store};
  const bool is_machine = program_.functions[function].kind == ir::Function::Kind::machine;
  if (!is_machine) {
    call.ask = [&](ir::OutsideId outside, std::string_view) { return answers(outside); };
  }
  Returned returned = invoker_->invoke(call);
  for (int step = 0; is_machine && step < most_steps; ++step) {
    if (returned.status != LOCKSTEP_ASKS && returned.status != LOCKSTEP_JUMPED) break;
    const std::optional<std::string> answer =
        returned.status == LOCKSTEP_ASKS ? answers(returned.outside) : "";
    if (!answer) break;
    returned = invoker_->invoke({.function = function, .frame = returned.frame, .answer = *answer});
  }
  return returned;
}

bool Compiled::holds(uint32_t property, const std::string& arguments, MemoryStore& before,
                     MemoryStore& after) {
  const Returned returned = invoker_->invoke({.function = program_.properties[property].function,
                                              .arguments = arguments,
                                              .store = &after,
                                              .before = &before});
  return returned.status == LOCKSTEP_DONE && returned.value == "\1";
}

bool Compiled::confirms(const Obligation& obligation) {
  if (!obligation.candidate) return false;
  const Candidate& candidate = *obligation.candidate;
  MemoryStore before;
  before.entries = {candidate.store.begin(), candidate.store.end()};
  std::map<ir::OutsideId, size_t> used;
  const auto answers = [&](ir::OutsideId outside) -> std::optional<std::string> {
    const auto given = candidate.answers.find(outside);
    if (given == candidate.answers.end() || used[outside] == given->second.size()) return {};
    return given->second[used[outside]++];
  };
  const Returned returned = run(candidate.function, candidate.arguments, before, answers);
  if (obligation.check) {
    return returned.status == LOCKSTEP_FAILED && returned.check == obligation.check;
  }
  MemoryStore after = before;
  after.apply(returned.writes);
  const ir::Property& property = program_.properties[*obligation.property];
  const bool is_step =
      property.kind == ir::Property::Kind::always && property.function != candidate.function;
  return returned.status == LOCKSTEP_DONE &&
         (!is_step || holds(*obligation.property, candidate.property_arguments, before, before)) &&
         !holds(*obligation.property, candidate.property_arguments, before, after);
}

std::string describe(const Analysis& analysis, const Obligation& obligation) {
  const ir::Program& program = analysis.program;
  std::string text =
      fmt::format("{}: {}, in `{}`: {}", analysis.sources.place_of(obligation.span),
                  obligation.words, full_name(program, obligation.function), obligation.advice);
  if (const std::optional<Candidate>& candidate = obligation.candidate) {
    const ir::TypeId type = program.functions[candidate->function].parameters;
    text += "\n  with " +
            json_text(program.types, type, decode(program.types, type, candidate->arguments));
  }
  return text;
}

}  // namespace lockstep::proof_tests

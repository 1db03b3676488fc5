#include "explore/machine_story.h"

#include <fmt/core.h>

#include "base/error.h"
#include "emit/emit.h"
#include "explore/checks.h"
#include "program/codec.h"

namespace lockstep::exploration {
namespace {

void hide_workings(Value& frame) {
  std::erase_if(frame.items, [](const Value& field) { return field.name.starts_with('_'); });
  for (Value& field : frame.items) hide_workings(field);
}

}  // namespace

MachineStory::MachineStory(const Inquiry& inquiry, ir::FunctionId machine,
                           const std::string& arguments, const Answers& answers, size_t most_steps)
    : call(inquiry.call_text(machine, arguments)) {
  const ir::Program& program = inquiry.program;
  const ir::Function& function = program.functions[machine];
  Invoker invoker(program, inquiry.target.entries);
  ir::Types types = program.types;
  std::optional<ir::TypeId> frame;
  trace.steps.push_back({Value().add("kind", Value::symbol("start")), "nothing has run"});
  TraceStep step = {
      Value()
          .add("kind", Value::symbol("enter"))
          .add("name", Value::symbol(inquiry.name_of(machine)))
          .add("arguments", strings(inquiry.words_of(function.parameters, arguments))),
      call};
  last = invoker.invoke({.function = machine, .arguments = arguments});
  while (true) {
    step.world = trace.steps.back().world;
    if (last.status == LOCKSTEP_JUMPED || last.status == LOCKSTEP_ASKS) {
      if (!frame) frame = frame_type(program, machine, types);
      Value shown = value_of(types, *frame, decode(types, *frame, last.frame));
      hide_workings(shown);
      step.world = Value().add("state", std::move(shown));
    }
    const ir::Function& inner = program.functions[last.machine];
    if (last.status == LOCKSTEP_JUMPED) {
      path.push_back((last.machine == machine ? "" : inner.name + ".") +
                     inner.states[last.state - 1].name);
      step.effects.push_back(fmt::format("jumps to `{}`", path.back()));
    } else if (last.status != LOCKSTEP_ASKS) {
      step.effects.push_back(
          last.status == LOCKSTEP_DONE ? "completes" : "breaks " + inquiry.failure_words(last));
    }
    trace.steps.push_back(std::move(step));
    if ((last.status != LOCKSTEP_JUMPED && last.status != LOCKSTEP_ASKS) ||
        trace.steps.size() > most_steps) {
      return;
    }
    std::string answer;
    if (last.status == LOCKSTEP_ASKS) {
      const ir::Outside& outside = program.outsides[last.outside];
      const std::optional<std::string> given = answers(last.outside);
      if (!given) return;
      answer = *given;
      step = {Value()
                  .add("kind", Value::symbol("answer"))
                  .add("name", Value::symbol(outside.name))
                  .add("answers", strings({inquiry.answer_word(last.outside, answer)})),
              inquiry.answer_text(last.outside, answer)};
    } else {
      step = {Value().add("kind", Value::symbol("state")).add("name", Value::symbol(path.back())),
              fmt::format("state `{}` runs", path.back())};
    }
    const std::string paused = std::move(last.frame);
    last = invoker.invoke({.function = machine, .frame = paused, .answer = answer});
  }
}

std::string MachineStory::path_text() const {
  ir::Lifecycle names = {.states = path};
  StatePath whole = {.loops = trace.loop_start.has_value()};
  for (uint32_t index = 0; index < path.size(); ++index) whole.states.push_back(index);
  return lockstep::path_text(names, whole);
}

Objection MachineStory::objection(const Inquiry& inquiry) const {
  Objection objection = {fmt::format("{} breaks {}", call, inquiry.failure_words(last)), {}, trace};
  if (!path.empty()) objection.details.push_back("counterexample: " + path_text());
  return objection;
}

Replayed replay_machine(Inquiry& inquiry, const SavedTrace& saved) {
  const auto call = inquiry.parse_call(saved.steps[1].action);
  if (!call) return {.divergence = "step 2 is not possible: " + saved.steps[1].words};
  size_t next = 2;
  const auto answers = [&](ir::OutsideId asked) -> std::optional<std::string> {
    const ir::Outside& outside = inquiry.program.outsides[asked];
    for (; next < saved.steps.size(); ++next) {
      const Value& action = saved.steps[next].action;
      if (texts_in(action, "answers").empty()) continue;
      if (texts_in(action, "name") != std::vector{outside.name}) break;
      try {
        const Datum answer = parse_word(inquiry.program.types, outside.answer,
                                        texts_in(action, "answers")[0], outside.name);
        ++next;
        return encode(inquiry.program.types, outside.answer, answer);
      } catch (const Error&) {
        break;
      }
    }
    return std::nullopt;
  };
  const MachineStory story(inquiry, call->first, call->second, answers, saved.steps.size() - 1);
  Replayed replayed = {story.trace};
  if (story.last.status == LOCKSTEP_FAILED && inquiry.is_bug(call->first, story.last.check)) {
    replayed.violated = inquiry.property_of(story.last.check);
    replayed.reason = story.objection(inquiry).reason;
  } else if (const size_t made = story.trace.steps.size();
             story.last.status != LOCKSTEP_DONE &&
             (made < saved.steps.size() || story.last.status == LOCKSTEP_UNMET)) {
    const size_t at = story.last.status == LOCKSTEP_UNMET ? 1 : made;
    replayed.divergence = fmt::format("step {} is not possible: {}", at + 1, saved.steps[at].words);
  }
  return replayed;
}

}  // namespace lockstep::exploration

#include "explore/cell_story.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explore/heritage.h"

namespace lockstep::exploration {
namespace {

using PlayKind = Play::Kind;
using Asked = ir::Outside::Kind;

// What a play runs or touches: a handler or a command, and its arguments.
struct Subject {
  std::string name;
  ir::TypeId parameters = ir::TypeId::unit;
  std::string_view arguments;
};

Subject subject_of(const Inquiry& inquiry, const Place& place) {
  if (place.kind == Place::Kind::command) {
    const ir::Command& command = inquiry.program.commands[place.command];
    return {command.name, command.parameters, place.arguments};
  }
  const ir::FunctionId handler = *place.call->function;
  return {inquiry.name_of(handler), inquiry.program.functions[handler].parameters, place.arguments};
}

Subject subject_of(const CellSearch& search, const Play& play) {
  if (play.place != 0) return subject_of(search.inquiry, search.cache.places[play.place]);
  if (play.ending == nullptr) return {};
  const ir::FunctionId handler = *play.ending->function;
  return {search.inquiry.name_of(handler), search.inquiry.program.functions[handler].parameters,
          play.ending->arguments};
}

std::string text_of(const Inquiry& inquiry, const Subject& subject) {
  return inquiry.call_text(subject.name, subject.parameters, subject.arguments);
}

bool is_the_worlds(const Inquiry& inquiry, const Play& play) {
  return play.ending != nullptr && play.ending->function &&
         !inquiry.program.functions[*play.ending->function].ships;
}

// What follows `lockstep run SOURCE`, or nothing for a play that is not the program's.
std::vector<std::string> run_words(const CellSearch& search, const Play& play) {
  const Inquiry& inquiry = search.inquiry;
  if (play.ending == nullptr || !play.ending->function || is_the_worlds(inquiry, play)) return {};
  const Subject subject = subject_of(search, play);
  const std::vector<std::string> arguments =
      inquiry.words_of(subject.parameters, subject.arguments);
  std::vector<std::string> flags;
  std::set<Asked> seen;
  for (const auto& [outside, answer] : play.ending->questions) {
    const Asked kind = inquiry.program.outsides[outside].kind;
    const bool is_caller = kind == Asked::caller_id || kind == Asked::caller_role;
    const bool is_first = seen.insert(kind).second;
    if (is_caller ? !is_first || play.kind != PlayKind::call : kind == Asked::clock && !is_first) {
      continue;
    }
    flags.insert(flags.end(), {kind == Asked::caller_id     ? "--as"
                               : kind == Asked::caller_role ? "--role"
                                                            : "--answer",
                               inquiry.answer_word(outside, answer)});
  }
  if (play.kind == PlayKind::deliver || play.kind == PlayKind::duplicate) {
    flags.emplace_back("--again");
  }
  std::vector<std::string> words = {subject.name};
  if (std::ranges::any_of(arguments, [](const auto& word) { return word.starts_with("--"); })) {
    words.insert(words.end(), flags.begin(), flags.end());
    flags.clear();
    words.emplace_back("--");
  }
  words.insert(words.end(), arguments.begin(), arguments.end());
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

std::string words_of(const CellSearch& search, const Play& play) {
  const std::string call = text_of(search.inquiry, subject_of(search, play));
  switch (play.kind) {
    case PlayKind::call: return is_the_worlds(search.inquiry, play) ? "outside: " + call : call;
    case PlayKind::perform: return "a worker performs " + call;
    case PlayKind::stray: return fmt::format("a worker from before the crash performs {}", call);
    case PlayKind::deliver: return "the outcome arrives: " + call;
    case PlayKind::duplicate: return "a duplicate of the outcome arrives: " + call;
    case PlayKind::lose: return "the outcome is lost: " + call;
    case PlayKind::fire: return "the deadline passes: " + call;
    default: return "the host crashes, and will dispatch its pending commands again";
  }
}

std::string act_words(const Inquiry& inquiry, const Act& act) {
  const ir::Program& program = inquiry.program;
  if (act.kind == LOCKSTEP_MOVE) {
    const ir::Lifecycle& lifecycle = program.lifecycles[ir::LifecycleId{act.subject}];
    return fmt::format("moves \"{}\": {} → {}", act.data, lifecycle.states[act.from],
                       lifecycle.states[act.to]);
  }
  if (act.kind == LOCKSTEP_COMPENSATE) return "records a compensation: " + act.data;
  if (act.kind == LOCKSTEP_DISPATCH) {
    const ir::Command& command = program.commands[ir::CommandId{act.subject}];
    return "dispatches " + inquiry.call_text(command.name, command.parameters, act.data);
  }
  const ir::FunctionId handler{act.subject};
  return (act.kind == LOCKSTEP_SCHEDULE ? "schedules " : "cancels ") +
         inquiry.call_text(inquiry.name_of(handler), program.functions[handler].parameters,
                           act.data);
}

}  // namespace

Value action_of(const CellSearch& search, const Play& play) {
  constexpr std::array kinds = {"call", "perform",  "stray", "deliver", "duplicate",
                                "lose", "deadline", "crash", "escape"};
  const Inquiry& inquiry = search.inquiry;
  Value action = Value().add("kind", Value::symbol(kinds.at(static_cast<size_t>(play.kind))));
  if (play.kind == PlayKind::crash) return action;
  const Subject subject = subject_of(search, play);
  action.add("name", Value::symbol(subject.name))
      .add("arguments", strings(inquiry.words_of(subject.parameters, subject.arguments)));
  if (play.ending == nullptr) return action;
  std::vector<std::string> answers;
  answers.reserve(play.ending->questions.size());
  for (const auto& [outside, answer] : play.ending->questions) {
    answers.push_back(inquiry.answer_word(outside, answer));
  }
  if (!play.ending->function) {
    const ir::TypeId type =
        inquiry.program.commands[search.cache.places[play.place].command].outcome;
    answers.push_back(inquiry.value_text(type, play.ending->returned.value));
  }
  return action.add("answers", strings(answers));
}

Story::Story(const CellSearch& search, const Found& found)
    : search_(search),
      inquiry_(search.inquiry),
      invoker_(inquiry_.program, inquiry_.target.entries) {
  if (found.worlds.empty()) return;
  if (found.estate != nullptr) {
    trace = inquiry_.heritage->story_of(*found.estate);
    store_ = found.estate->store;
  } else {
    trace.shortest = found.outcome.trace.shortest;
    trace.steps.push_back({Value().add("kind", Value::symbol("start")), "the store is empty"});
  }
  trace.steps.back().world = world_value(found.worlds[0]);
  if (const auto loop = found.outcome.trace.loop_start) {
    trace.loop_start = *loop + trace.steps.size() - 1;
  }
  for (size_t index = 0; index < found.plays.size(); ++index) {
    tell(found.plays[index], found.worlds[index + 1]);
  }
}

void Story::tell(const Play& play, Words world) {
  TraceStep& step = trace.steps.emplace_back(action_of(search_, play), words_of(search_, play));
  before_ = store_;
  if (play.ending != nullptr && play.ending->function) {
    const Returned returned = repeat(*play.ending, step);
    const ir::TypeId type = inquiry_.program.functions[*play.ending->function].result;
    const bool done = returned.status == LOCKSTEP_DONE;
    const ir::Types& types = inquiry_.program.types;
    for (const Act& act : returned.acts) step.effects.push_back(act_words(inquiry_, act));
    if (!done) {
      const bool ignored = inquiry_.program.checks[returned.check].kind == ir::Check::Kind::ignore;
      step.effects.push_back(ignored ? "is ignored: " + returned.detail
                                     : (play.ending->is_bug ? "breaks " : "is refused: ") +
                                           inquiry_.failure_words(returned));
      step.action.add("failure", {Value::Kind::string, returned.kind});
    } else if (type != ir::TypeId::unit) {
      step.action.add("result", {Value::Kind::string,
                                 result_text(types, type, decode(types, type, returned.value))});
      if (play.kind != PlayKind::call && play.kind < PlayKind::deliver) {
        step.effects.push_back("gives " + inquiry_.value_text(type, returned.value));
      }
    }
    store_.apply(returned.writes);
  }
  step.world = world_value(world);
  add_command(play);
}

Returned Story::repeat(const Ending& ending, TraceStep& step) {
  size_t asked = 0;
  const auto ask = [&](ir::OutsideId outside, std::string_view) -> std::optional<std::string> {
    const ir::Outside& question = inquiry_.program.outsides[outside];
    // Slots that the search left out can lead to questions that do not matter either.
    if (asked == ending.questions.size() || ending.questions[asked].outside != outside) {
      return encode(inquiry_.program.types, question.answer,
                    zero_of(inquiry_.program.types, question.answer));
    }
    const std::string& answer = ending.questions[asked++].answer;
    const std::string words = inquiry_.answer_text(outside, answer);
    const bool is_told = std::ranges::count(step.effects, words) != 0;
    if (question.kind == Asked::think || question.kind == Asked::boundary ||
        (question.kind != Asked::random && !is_told)) {
      step.effects.push_back(words);
    }
    return answer;
  };
  Returned returned = invoker_.invoke(
      {.function = *ending.function, .arguments = ending.arguments, .store = &store_, .ask = ask});
  const auto same_act = [](const Act& a, const Act& b) {
    return a.kind == b.kind && a.subject == b.subject && a.from == b.from && a.to == b.to;
  };
  if (returned.status != ending.returned.status || returned.check != ending.returned.check ||
      !std::ranges::equal(returned.acts, ending.returned.acts, same_act)) {
    throw Error(
        fmt::format("`{}` does something else on a plain store than in the search, which is "
                    "Lockstep's fault",
                    step.words));
  }
  return returned;
}

void Story::add_command(const Play& play) {
  std::vector<std::string> words = run_words(search_, play);
  if (words.empty()) return;
  trace.steps.back().action.add("call", strings(words));
  trace.commands.push_back(inquiry_.run_command(words));
}

Returned Story::ask(const Call& call) {
  return invoker_.invoke({.function = *call.function,
                          .arguments = call.arguments,
                          .store = &store_,
                          .before = &before_});
}

Value Story::world_value(Words world) const {
  // A step tells of its moves in its own words, and of the rest by what has changed.
  Value value = Value()
                    .add("instances", inquiry_.store_value(store_, true))
                    .add("state", inquiry_.store_value(store_, false));
  if (!is_controller(inquiry_.program)) return value;
  std::vector<const Place*> places;
  search_.cache.places.list_pending(world, places);
  std::vector<std::string> pending;
  for (const Place* place : places) {
    if (place->kind != Place::Kind::command ||
        Tally::of(world[place->index], Tally::waiting) != 0) {
      pending.push_back(text_of(inquiry_, subject_of(inquiry_, *place)));
    }
  }
  return value.add("pending", strings(pending));
}

StatePath path_of(const ir::Lifecycle& lifecycle, const Found& found, uint32_t place) {
  const std::optional<size_t> loop_start = found.outcome.trace.loop_start;
  const uint32_t first = found.worlds.empty() ? 0 : Places::read(found.worlds[0], place);
  StatePath path = {{first == 0 ? lifecycle.initial : first - 1}};
  for (size_t index = 0; index < found.plays.size(); ++index) {
    if (found.plays[index].ending == nullptr) continue;
    for (const Ending::Passage& passage : found.plays[index].ending->passages) {
      if (passage.place != place) continue;
      path.states.push_back(passage.to);
      path.loops = loop_start && index >= *loop_start;
    }
  }
  return path;
}

}  // namespace lockstep::exploration

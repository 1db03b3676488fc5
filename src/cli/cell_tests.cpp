#include "cli/cell_tests.h"

#include <fmt/core.h>

#include <deque>
#include <random>

#include "base/text.h"
#include "cli/calls.h"
#include "cli/terminal.h"
#include "program/codec.h"

namespace lockstep {
namespace {

// One `cell test`.
class TestRun {
 public:
  TestRun(const Analysis& analysis, TestCounts& counts)
      : program_(analysis.program), sources_(analysis.sources), counts_(counts) {
    answers_.script = [this](const OutsideCall& question) { return mock(question); };
  }

  void run(Invoker& invoker, ir::FunctionId test) {
    print(program_.functions[test].name + "\n");
    try {
      const Returned returned =
          invoker.invoke({.function = test,
                          .ask =
                              [&](ir::OutsideId outside, std::string_view arguments) {
                                return answers_.find({outside, std::string(arguments)});
                              },
                          .note = [&](lockstep_note kind, ir::CheckId check,
                                      std::string_view text) { note(kind, check, text); }});
      if (returned.status == LOCKSTEP_ASKS) {
        const ir::Outside& outside = program_.outsides[returned.outside];
        stop(outside.span,
             outside.kind == ir::Outside::Kind::think
                 ? "`think` has no answer left; add `mock think \"answer\"` before the rule"
                 : fmt::format("`{}` is outside code, which a test cannot call", outside.name));
      } else if (returned.status != LOCKSTEP_DONE) {
        stop(program_.checks[returned.check].span, failure_words(returned.kind, returned.detail));
      }
    } catch (const Exhausted& limit) {
      stop(program_.functions[test].span, limit.what());
    }
  }

 private:
  void fail(Span span, std::string_view words, std::string_view detail) {
    ++counts_.failed;
    print(fmt::format("  ✗ {}\n      {}: {}\n", printable(words),
                      printable(sources_.place_of(span)), printable(detail)));
  }

  void stop(Span span, std::string_view why) { fail(span, "the test stops here", why); }

  void note(lockstep_note kind, ir::CheckId check, std::string_view text) {
    const auto rule = [&] {
      const std::string_view source = sources_.text_of(program_.checks[check].span);
      const size_t end = source.find('\n');
      return fmt::format("{}{}", source.substr(0, end), end < source.size() ? " …" : "");
    };
    switch (kind) {
      case LOCKSTEP_PRINTED: print(fmt::format("{}\n", text)); break;
      case LOCKSTEP_RULE_HELD:
        ++counts_.passed;
        print(fmt::format("  ✓ {}\n", printable(rule())));
        break;
      case LOCKSTEP_RULE_FAILED: fail(program_.checks[check].span, rule(), text); break;
      case LOCKSTEP_MOCK_ANSWER: mocks_.emplace_back(text); break;
      case LOCKSTEP_MOCK_FAILURE: mocks_.emplace_back(); break;
    }
  }

  std::optional<std::string> mock(const OutsideCall& question) {
    const ir::Outside& outside = program_.outsides[question.outside];
    if (outside.kind == ir::Outside::Kind::random) {
      const auto [least, most] = bounds_of(program_, question);
      return encode(program_.types, outside.answer,
                    {std::uniform_int_distribution(least, most)(chance_)});
    }
    if (outside.kind != ir::Outside::Kind::think || mocks_.empty()) return std::nullopt;
    const std::optional<std::string> text = std::move(mocks_.front());
    mocks_.pop_front();
    try {
      return thought(program_, question, text);
    } catch (const Error&) {
      return thought(program_, question, std::nullopt);
    }
  }

  const ir::Program& program_;
  const Sources& sources_;
  TestCounts& counts_;
  Answers answers_{program_};
  std::deque<std::optional<std::string>> mocks_;  // An absent one is a failure.
  std::mt19937_64 chance_;                        // The same numbers in every run.
};

}  // namespace

TestCounts run_cell_tests(LoadedProgram& loaded) {
  const ir::Program& program = loaded.analysis.program;
  TestCounts counts;
  for (const ir::FunctionId id : program.functions.ids()) {
    if (program.functions[id].kind != ir::Function::Kind::test) continue;
    loaded.load();
    Invoker invoker(program, loaded.entries);
    TestRun(loaded.analysis, counts).run(invoker, id);
  }
  return counts;
}

}  // namespace lockstep

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "program/codec.h"
#include "prove/harness.h"

namespace lockstep::proof_tests {
namespace {

using Result = Obligation::Result;

Proofs proofs_of(const std::string& source, const ProofCache& cache = {}) {
  const Analysis analysis = analysed(source);
  return prove(analysis.program, analysis.sources, cache);
}

size_t count_of(const Proofs& proofs, Result result) {
  return std::ranges::count(proofs.obligations, result, &Obligation::result);
}

std::string repeated(int times, const std::string& form) {
  std::string text;
  for (int at = 0; at < times; ++at) text += fmt::format(fmt::runtime(form), at, at + 1);
  return text;
}

// ---- Files with marks ---------------------------------------------------------------------------

struct Mark {
  bool is_refuted = false;
  std::string advice;
  bool is_met = false;
};

std::map<uint32_t, Mark> marks_in(const std::string& source) {
  std::map<uint32_t, Mark> marks;
  for (const std::string_view word : {"  // refuted", "  // unproved"}) {
    for (size_t at = 0; (at = source.find(word, at + 1)) != std::string::npos;) {
      const size_t end = source.find('\n', at);
      const size_t advice = std::min(at + word.size() + 2, end);
      marks[1 + std::count(source.begin(), source.begin() + at, '\n')] = {
          word.ends_with("refuted"), source.substr(advice, end - advice)};
    }
  }
  return marks;
}

class Marked : public testing::TestWithParam<std::string> {};

TEST_P(Marked, EndsAsMarked) {
  const std::string source =
      read_file(LOCKSTEP_SOURCE_DIR "/tests/prove/fixtures/" + GetParam() + ".lks");
  const Analysis analysis = analysed(source);
  const Proofs proofs = prove(analysis.program, analysis.sources, {});
  ASSERT_EQ(proofs.trouble, "");
  EXPECT_TRUE(proofs.contradictions.empty());
  EXPECT_TRUE(std::ranges::is_sorted(proofs.obligations, {}, &Obligation::span));
  Compiled compiled(analysis);
  std::map<uint32_t, Mark> marks = marks_in(source);
  for (const Obligation& obligation : proofs.obligations) {
    SCOPED_TRACE(describe(analysis, obligation));
    EXPECT_FALSE(obligation.words.starts_with("it never happens"));
    EXPECT_EQ(obligation.advice.empty(), obligation.result == Result::proved);
    EXPECT_EQ(obligation.candidate.has_value(), obligation.result == Result::doubted);
    if (obligation.result == Result::proved) continue;
    const auto mark = marks.find(analysis.sources.position_of(obligation.span).line);
    if (mark == marks.end()) {
      ADD_FAILURE() << "it is not proved";
      continue;
    }
    EXPECT_EQ(compiled.confirms(obligation), mark->second.is_refuted);
    EXPECT_NE(obligation.advice.find(mark->second.advice), std::string::npos);
    mark->second.is_met = true;
  }
  for (const auto& [line, mark] : marks) {
    EXPECT_TRUE(mark.is_met) << "line " << line << " is proved";
  }
}

INSTANTIATE_TEST_SUITE_P(Proofs, Marked,
                         testing::Values("functions", "collections", "machines", "cells"),
                         [](const auto& each) { return each.param; });

// ---- What is reported ---------------------------------------------------------------------------

std::vector<std::string> claims_of(const std::string& source) {
  const Analysis analysis = analysed(source);
  std::vector<std::string> claims;
  for (const Obligation& each : prove(analysis.program, analysis.sources, {}).obligations) {
    claims.push_back(fmt::format("{}: {}{}{}", full_name(analysis.program, each.function),
                                 each.words, each.result == Result::proved ? "" : "?",
                                 each.rests_on_properties ? ", by a property" : ""));
  }
  return claims;
}

TEST(Obligations, AreOwedByCallersAndPublicHandlers) {
  const std::vector<std::string> expected = {
      "C.one: `half` requires `n > 1`",     "C.two: `half` requires `n > 1`?",
      "half: `half` ensures `result > 0`",  "half: `n >> 1` fits in `u8`",
      "C.one: `half(n) + 1` fits in `u8`?", "C.two: `half(n) + 1` fits in `u8`?"};
  EXPECT_EQ(claims_of(R"(fn half(n: u8) -> u8 requires n > 1 ensures result > 0 { n >> 1 }
    cell C {
      on one() { _use(2) }
      on two(n: u8) { _use(n) }
      on _use(n: u8) { require half(n) + 1 > 3 else Small }
      on absent(n: Int?) -> Int { n }
    }
    cell outside World { on acts(n: u8) { assert half(n) + 255 > 0 } }
    cell test T { rules { assert half(0) + 255 > 0 } })"),
            expected);
}

TEST(Obligations, SayWhenTheyRestOnAProperty) {
  const std::vector<std::string> expected = {
      "property_small: property `small` holds on the empty store",
      "C.step: property `small` is kept", "C.step: `n + 1` fits in `Int`",
      "C.peek: property `small` is kept", "C.peek: `n < 9` holds, by a property"};
  EXPECT_EQ(claims_of(R"(cell C {
      memory { n: Int }
      property small: always n <= 5
      on step() { if n < 5 { n = n + 1 } }
      on peek() { assert n < 9 }
    })"),
            expected);
}

TEST(Obligations, APropertyThatMayFailOrNeverEndIsNotProved) {
  const Proofs proofs = proofs_of(R"(
    fn spins(n: Int) -> bool { while n == 7 { }  true }
    cell C {
      memory { n: u8 }
      property ends(k: Int): always spins(k)
      property divides(k: Int): always idiv(1, k) <= 1
      on peek() { assert n < 9 }
    })");
  for (const Obligation& each : proofs.obligations) {
    const bool is_kept_untouched = each.words.ends_with("is kept");
    EXPECT_EQ(each.result == Result::proved, is_kept_untouched) << each.words;
  }
}

TEST(Candidates, AreSmallAndHaveAnEmptyStoreIfThatWillDo) {
  const Analysis analysis = analysed(R"(cell C {
      memory { used: Map<String, Int> }
      on add(id: String, n: Int, m: Int) { assert (used.get(id) ?? 0) + n + m < 7 }
    })");
  const Proofs proofs = prove(analysis.program, analysis.sources, {});
  const auto doubted = std::ranges::find(proofs.obligations, Result::doubted, &Obligation::result);
  ASSERT_NE(doubted, proofs.obligations.end());
  EXPECT_TRUE(doubted->candidate->store.empty());
  const Datum arguments =
      decode(analysis.program.types, analysis.program.functions[doubted->function].parameters,
             doubted->candidate->arguments);
  EXPECT_EQ(arguments.items[0].text, "a");
  EXPECT_TRUE(arguments.items[1].number <= 10 && arguments.items[2].number <= 10);
}

TEST(Contradictions, AreTheClausesThatNothingMeets) {
  const Analysis analysis = analysed(R"(
    fn never(n: Int) requires n > 0 requires n < 1 requires n != 5 { }
    fn by_type(n: u8) requires n * 2 > 600 { }
    fn rarely(n: Int) requires n * 3 == 123456789 { }
    boundary fn below(n: u8) -> u8 ensures result < n
    machine asks_too_much() -> u8 { below(0) }
    machine asks_well(n: u8) -> u8 { below(n) }
    machine never_asks(n: u8) -> u8 { if n > 5 && n < 3 { below(0) } else { 0 } }
    machine jumps(n: u8) {
      transition { n > 5 && n < 3 -> stuck(n)  _ -> free(n) }
      state stuck(n: u8) requires n % 2 == 2 { }
      state free(n: u8) requires n != 4 { }
    })");
  std::multiset<std::string_view> clauses;
  for (const ir::CheckId check : prove(analysis.program, analysis.sources, {}).contradictions) {
    clauses.insert(analysis.sources.text_of(analysis.program.checks[check].span));
  }
  EXPECT_EQ(clauses,
            (std::multiset<std::string_view>{"n < 1", "n * 2 > 600", "result < n", "n % 2 == 2"}));
}

// ---- Size ---------------------------------------------------------------------------------------

TEST(Size, PathsAreMerged) {
  const Proofs proofs = proofs_of(
      "machine forks(flags: [bool; 40]) -> u8 ensures result <= 40 {\ntransition { _ -> s0(flags, "
      "0) }\n" +
      repeated(
          40,
          "state s{0}(flags: [bool; 40], n: u8) {{ transition {{ flags[{0}] -> s{1}(flags, n + 1)\n"
          "_ -> s{1}(flags, n) }} }}\n") +
      "state s40(flags: [bool; 40], n: u8) { n } }");
  EXPECT_EQ(count_of(proofs, Result::proved), proofs.obligations.size());
  EXPECT_GT(proofs.obligations.size(), 40U);
}

TEST(Size, OneFailureIsFoundInALongFunction) {
  const Proofs proofs =
      proofs_of("fn long(n: 0..10) { let x = n as u8\n" + repeated(300, "x += 1\n") + "}");
  EXPECT_EQ(count_of(proofs, Result::doubted), 11U);
  EXPECT_EQ(count_of(proofs, Result::undecided), 0U);
}

TEST(Size, AHugeValueIsUndecided) {
  const Proofs proofs =
      proofs_of("data D0 { n: u8 }\n" + repeated(12, "data D{1} {{ a: D{0}; b: D{0}; }}\n") +
                "fn wide(d: D12, n: 0..5) -> Int { n + 1 }");
  ASSERT_EQ(proofs.obligations.size(), 1U);
  EXPECT_EQ(proofs.obligations[0].result, Result::undecided);
  EXPECT_NE(proofs.obligations[0].advice.find("too large"), std::string::npos);
}

// ---- The cache, and a solver that fails ---------------------------------------------------------

class Solving : public testing::Test {
 protected:
  void TearDown() override { setenv("PATH", path_.c_str(), 1); }

  // The only program on PATH is then this script. With no text there is none.
  void install(const std::string& script) {
    setenv("PATH", folder_.path().c_str(), 1);
    if (script.empty()) return;
    write_file(folder_.path() / "z3", fmt::format("#!/bin/sh\nPATH='{}'\necho >> '{}'\n{}\n", path_,
                                                  starts_.string(), script));
    std::filesystem::permissions(folder_.path() / "z3", std::filesystem::perms::owner_all);
  }

  void expect_trouble(const std::string& script, const std::string& words) {
    install(script);
    const Proofs proofs = proofs_of(source_, cache_);
    EXPECT_NE(proofs.trouble.find(words), std::string::npos) << proofs.trouble;
    EXPECT_EQ(count_of(proofs, Result::undecided), proofs.obligations.size());
    EXPECT_NE(proofs.obligations.at(0).advice.find(words), std::string::npos);
    EXPECT_TRUE(proofs.contradictions.empty());
    EXPECT_TRUE(records_.empty());
  }

  size_t starts() const { return std::filesystem::exists(starts_) ? read_file(starts_).size() : 0; }

  const std::string path_ = std::getenv("PATH");
  const TemporaryFolder folder_;
  const std::filesystem::path starts_ = folder_.path() / "starts";
  const std::string source_ =
      "fn f(a: u8, b: u8) -> u8 requires a < 9 { let c = a + 1\nlet d = c + 2\nd + b }\n";
  std::map<std::string, std::string> records_;
  const ProofCache cache_ = {
      [this](const std::string& key) {
        return records_.contains(key) ? std::optional(records_[key]) : std::nullopt;
      },
      [this](const std::string& key, const std::string& record) { records_[key] = record; }};
};

TEST_F(Solving, UnchangedObligationsAreNotProvedAgain) {
  install("exec z3 \"$@\"");
  const Proofs first = proofs_of(source_, cache_);
  EXPECT_EQ(first.reused, 0U);
  EXPECT_EQ(records_.size(), 1U);
  const Proofs moved = proofs_of(
      "data Other { name: String; n: 0..77 }\nfn g(o: Other) -> String { \"x\" }\n" + source_,
      cache_);
  EXPECT_EQ(moved.reused, 3U);
  EXPECT_EQ(count_of(moved, Result::proved), 2U);
  EXPECT_EQ(moved.obligations.at(2).candidate->arguments,
            first.obligations.at(2).candidate->arguments);
  EXPECT_EQ(starts(), 1U);

  std::string edited = source_;
  const Proofs after = proofs_of(edited.replace(edited.find("c + 2"), 5, "c + 250"), cache_);
  EXPECT_EQ(after.reused, 1U);
  EXPECT_EQ(count_of(after, Result::proved), 1U);
  EXPECT_EQ(proofs_of(source_, cache_).reused, 3U);
}

TEST_F(Solving, AnotherSolverOrADamagedRecordIsAMiss) {
  install("exec z3 \"$@\"");
  proofs_of(source_, cache_);
  install("exec z3 \"$@\" # Another build.");
  EXPECT_EQ(proofs_of(source_, cache_).reused, 0U);
  for (auto& [key, record] : records_) record = "unsat\n unsat\n\n";
  const Proofs proofs = proofs_of(source_, cache_);
  EXPECT_EQ(proofs.reused, 0U);
  EXPECT_EQ(count_of(proofs, Result::doubted), 1U);
}

TEST_F(Solving, NothingToProveStartsNothing) {
  install("exit 1");
  EXPECT_EQ(
      proofs_of(
          "cell C { state s { initial: a  a -> b }  on go(id: String) { transition(id, \"b\") } }")
          .trouble,
      "");
  EXPECT_EQ(starts(), 0U);
}

TEST_F(Solving, Missing) { expect_trouble("", "`z3` is not on PATH"); }
TEST_F(Solving, Killed) { expect_trouble("read line; kill -9 $$", "was killed by signal 9"); }
TEST_F(Solving, Silent) { expect_trouble("exit 0", "exited with 0 before it answered"); }
TEST_F(Solving, EndsAfterAnAnswer) { expect_trouble("echo unsat; exit 3", "it printed `unsat`"); }
TEST_F(Solving, PrintsForEver) { expect_trouble("exec yes unsat", "in place of an answer"); }

TEST_F(Solving, ReportsAnErrorBeforeItsAnswer) {
  expect_trouble(
      "while read line; do case $line in *echo*) printf '(error "
      "\"x\")\\nunsat\\nlockstep-end\\n';; esac; done",
      "printed `(error");
}

TEST_F(Solving, UnknownIsNoProof) {
  install(
      "while read line; do case $line in *check-sat*) echo unknown;; *echo*) echo lockstep-end;; "
      "esac; done");
  const Proofs proofs = proofs_of(source_);
  EXPECT_EQ(proofs.trouble, "");
  EXPECT_EQ(count_of(proofs, Result::undecided), 3U);
}

// ---- Random programs ----------------------------------------------------------------------------

class Trial {
 public:
  explicit Trial(uint64_t seed)
      : analysis_(analysed(random_program(seed))),
        program_(analysis_.program),
        proofs_(prove(program_, analysis_.sources, {})),
        compiled_(analysis_),
        random_(seed) {
    EXPECT_EQ(proofs_.trouble, "");
    for (const Obligation& each : proofs_.obligations) {
      if (each.result == Result::proved) continue;
      if (each.check) unproved_.insert(*each.check);
      if (each.property) unproved_properties_.insert(*each.property);
      doubted += each.candidate ? 1 : 0;
      confirmed += compiled_.confirms(each) ? 1 : 0;
    }
  }

  // The handlers share a store, which starts empty now and then.
  void run(int calls) {
    MemoryStore store;
    for (int call = 0; call < calls && !testing::Test::HasFailure(); ++call) {
      const ir::FunctionId id{static_cast<uint32_t>(random_() % program_.functions.size())};
      const ir::Function& function = program_.functions[id];
      if (function.kind > ir::Function::Kind::machine &&
          function.caller == ir::Function::Caller::nobody) {
        continue;
      }
      if (random_() % 300 == 0) store = {};
      const std::string arguments = any_of(function.parameters);
      const Returned returned = compiled_.run(
          id, arguments, store, [&](ir::OutsideId outside) { return answer(outside); });
      if (returned.status == LOCKSTEP_FAILED) judge_failure(id, arguments, returned.check);
      if (returned.writes.empty()) continue;
      MemoryStore before = store;
      store.apply(returned.writes);
      judge_step(id, before, store);
    }
  }

  int doubted = 0;
  int confirmed = 0;
  int failures = 0;

 private:
  Datum random_datum(ir::TypeId id) {
    const ir::Type& type = program_.types[id];
    Datum datum;
    size_t count = random_() % 5;
    switch (type.kind) {
      case ir::Type::Kind::boolean: return {random_() % 2};
      case ir::Type::Kind::text: return {.text = std::vector{"", "a", "b", "root", "c"}[count]};
      case ir::Type::Kind::integer:
        datum.number = count == 0 ? type.least : count == 1 ? type.most : random_() % 16;
        return {datum.number > type.most ? datum.number % (type.most + 1) : datum.number};
      case ir::Type::Kind::optional: count %= 2; break;
      case ir::Type::Kind::array: count = type.length; break;
      case ir::Type::Kind::sum: datum.number = random_() % type.cases.size(); [[fallthrough]];
      case ir::Type::Kind::record:
        for (const ir::Field& field : fields_of(type, datum.number)) {
          datum.items.push_back(random_datum(field.type));
        }
        return datum;
      default: break;
    }
    while (count-- > 0) {
      if (type.kind == ir::Type::Kind::map) datum.items.push_back(random_datum(type.key));
      datum.items.push_back(random_datum(type.element));
    }
    return datum;
  }

  std::string any_of(ir::TypeId type) { return encode(program_.types, type, random_datum(type)); }

  // The programs call only `random(4)`.
  std::string answer(ir::OutsideId id) {
    const ir::Outside& outside = program_.outsides[id];
    if (outside.kind != ir::Outside::Kind::random) return any_of(outside.answer);
    return encode(program_.types, outside.answer, {random_() % 4});
  }

  // A check must be unproved for the function that was entered, or for another that may own it.
  void judge_failure(ir::FunctionId id, const std::string& arguments, ir::CheckId check) {
    const ir::Check::Kind kind = program_.checks[check].kind;
    const ir::Function& function = program_.functions[id];
    if (kind < ir::Check::Kind::invariant || kind > ir::Check::Kind::monotonic) return;
    if (kind == ir::Check::Kind::absent && function.kind == ir::Function::Kind::handler) return;
    ++failures;
    const auto is_wrongly_proved = [&](const Obligation& each) {
      return each.check == check && each.function == id && each.result == Result::proved &&
             kind != ir::Check::Kind::precondition;
    };
    EXPECT_TRUE(unproved_.contains(check) &&
                std::ranges::none_of(proofs_.obligations, is_wrongly_proved))
        << analysis_.sources.excerpt(program_.checks[check].span) << "fails in " << function.name
        << " with "
        << json_text(program_.types, function.parameters,
                     decode(program_.types, function.parameters, arguments));
  }

  void judge_step(ir::FunctionId id, MemoryStore& before, MemoryStore& after) {
    for (const Obligation& each : proofs_.obligations) {
      if (!each.property || each.function != id || each.result != Result::proved) continue;
      const ir::Property& property = program_.properties[*each.property];
      if (property.kind == ir::Property::Kind::always &&
          unproved_properties_.contains(*each.property)) {
        continue;
      }
      for (int tries = 0; tries < 5; ++tries) {
        const std::string arguments = any_of(program_.functions[property.function].parameters);
        EXPECT_TRUE(compiled_.holds(*each.property, arguments, before, after))
            << describe(analysis_, each);
      }
    }
  }

  const Analysis analysis_;
  const ir::Program& program_;
  const Proofs proofs_;
  Compiled compiled_;
  std::mt19937_64 random_;
  std::set<ir::CheckId> unproved_;
  std::set<uint32_t> unproved_properties_;
};

// LOCKSTEP_SEEDS says how many programs to try.
TEST(RandomPrograms, NothingProvedIsBrokenByRunningIt) {
  const char* const wanted = std::getenv("LOCKSTEP_SEEDS");
  const int64_t seeds =
      wanted != nullptr ? parse_integer("LOCKSTEP_SEEDS", wanted, 1, INT32_MAX) : 1;
  int doubted = 0;
  int confirmed = 0;
  for (int64_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Trial trial(seed);
    trial.run(12'000);
    EXPECT_GT(trial.failures, 0);
    doubted += trial.doubted;
    confirmed += trial.confirmed;
    if (HasFailure()) fmt::print("{}", random_program(seed));
  }
  EXPECT_GT(confirmed, doubted * 2 / 3) << "of " << doubted;
  RecordProperty("confirmed", fmt::format("{} of {}", confirmed, doubted));
}

}  // namespace
}  // namespace lockstep::proof_tests

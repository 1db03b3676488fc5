#include <gtest/gtest.h>

#include "flow/study.h"

namespace lockstep {
namespace {

TEST(Matters, NotWhatOnlyReachesResultsPrintsDetailsPromptsOrStatistics) {
  const Study study(cell(R"(
    on go(id: String, shown: Int, printed: Int, detail: String, prompt: String, tag: String) {
      if printed > 7 { print(printed) }
      require get_status(id) == "open" else Late "{detail}"
      let answer = think("about {prompt}")
      first.set(tag, (first.get(tag) ?? 0) + 1)
      log.push(answer)
      transition(id, "held")
      if shown > 3 { return map("n", shown, "all", len(log)) }
      return map("n", 0, "all", 0)
    })"));
  EXPECT_TRUE(study.matters("go.id"));
  for (const char* name : {"go.shown", "go.printed", "go.detail", "go.prompt", "go.tag"}) {
    EXPECT_FALSE(study.matters(name)) << name;
    EXPECT_EQ(study.values(name).size(), 1);
  }
  EXPECT_EQ(study.values("think").size(), 2);
  EXPECT_FALSE(study.slot("first").matters);
  EXPECT_FALSE(study.slot("log").matters);
  EXPECT_TRUE(study.flow.ids_are_isolated);
}

TEST(Matters, EveryWayOfDecidingAMove) {
  for (
      const char* body : {
          R"(if n > 0 { return } transition(id, "held"))",
          R"(for i in 0..<3 { if n > i { break } transition(id, "held") })",
          R"(for i in 0..<3 { if i == 1 { transition(id, "held") } if n > 0 { break } })",
          R"(for i in 0..<3 { if n > i { continue } transition(id, "held") })",
          R"(for i in 0..<3 { if n > i { return } } transition(id, "held"))",
          R"(for i in 0..<n { transition(id, "held") })",
          R"(let ok = false; if n > 0 { ok = true } if ok { transition(id, "held") })",
          R"(transition(id, "held"); require n > 0 else Bad)",
          R"(let r = try { _hold_unless(id, n) })",
          R"(let r = try { _refuse(n) }; if r.kind == "Bad" { transition(id, "held") })",
          R"(let r = try { fail("Bad", "{n}") }; if r.detail == "7" { transition(id, "held") })",
          R"(let to: [String; 2] = ["held", "void"]
              transition(id, to[if n > 0 { 1 } else { 0 }]))",
          R"(let to = ["held", "void"]; to[if n > 0 { 1 } else { 0 }] = "paid"
              transition(id, to[0]))",
          R"(transition(id, slice(["held", "void"], n, 2)[0]))",
          R"(if sort([n, 3])[0] == 3 { transition(id, "held") })",
          R"(let m: Map<Int, Int> = map(); m.set(n, 1); m.set(0, 1); if len(m) == 1 { _hold(id) })",
          R"(let k = 0; raise_to(&mut k, n); if k > 0 { transition(id, "held") })",
          R"(if n > 0 { _hold(id) })",
          R"(if random(0, n) == 2 { _hold(id) })",
      }) {
    const Study study(cell(fmt::format(R"(
      on _hold(id: String) {{ transition(id, "held") }}
      on _refuse(k: Int) {{ require k > 0 else Bad }}
      on _hold_unless(id: String, k: Int) {{ _hold(id); _refuse(k) }}
      on put(id: String, n: Int) {{ first.set(id, n) }}
      on go(id: String) {{
        let n = first.get(id) ?? 0
        {}
      }})",
                                       body)) +
                      "fn raise_to(k: &mut Int, n: Int) { if n > 0 { k = 1 } }");
    EXPECT_TRUE(study.matters("put.n")) << body;
    EXPECT_TRUE(study.slot("first").matters) << body;
    EXPECT_TRUE(study.slot("first").steers) << body;
    EXPECT_TRUE(study.function("go").reads_memory) << body;
    EXPECT_FALSE(study.function("put").reads_memory) << body;
  }
}

TEST(Matters, ASlotsSizeKeysAndErasures) {
  for (const char* test : {"len(first) > 1", "contains(first.keys(), id)", "first.has(id)"}) {
    const Study study(cell(fmt::format(R"(
      on put(key: String, n: Int) {{ first.set(key, n) }}
      on drop(key: String, really: Bool) {{ if really {{ first.delete(key) }} }}
      on go(id: String) {{ if {} {{ transition(id, "held") }} }})",
                                       test)));
    EXPECT_TRUE(study.slot("first").steers) << test;
    EXPECT_TRUE(study.matters("put.key") && study.matters("drop.really")) << test;
    EXPECT_FALSE(study.matters("put.n")) << test;
  }
}

TEST(Matters, FieldByField) {
  const Study study(R"(
    data Claim { amount: Int; memo: String; urgent: bool; }
    cell Desk {
      memory { claims: Map<String, Claim> }
      state flow { initial: open  open -> paid }
      on file(id: String, amount: Int, memo: String) {
        claims.set(id, Claim { amount: amount, memo: memo })
      }
      on copy(id: String, claim: Claim) { claims.set(id, claim) }
      on pay(id: String) {
        let claim = claims.get(id) ?? Claim { amount: 0 }
        if claim.amount < 50 { transition(id, "paid") }
        if claim.memo == "thanks" && claim.urgent { print("kind") }
      }
    })");
  EXPECT_EQ(study.tried("file.amount"), "-1..1, 49..51");
  EXPECT_FALSE(study.matters("file.memo"));
  EXPECT_EQ(study.values("copy.claim").size(), 6);
  EXPECT_TRUE(study.slot("claims").value.parts[0].matters);
  EXPECT_FALSE(study.slot("claims").value.parts[1].matters);
}

TEST(Matters, ChecksUnlessTheyNeverFail) {
  const std::string source = cell(R"(on go(id: String, n: Int) {
    total = total + n
    transition(id, "held")
  })");
  EXPECT_TRUE(Study(source).slot("total").steers);
  const Study proved(source, {ir::Check::Kind::overflow});
  EXPECT_FALSE(proved.slot("total").matters);
  EXPECT_FALSE(proved.matters("go.n"));
}

TEST(Matters, APureHelperDoesNotCarryOneCallersBranchToAnother) {
  const Study study(cell(R"(
    on go(id: String, n: Int) { if big(n) { transition(id, "held") } }
    on show(loud: Bool) { if loud { print(big(3)) } })") +
                    "fn big(n: Int) -> bool { n > 9 }");
  EXPECT_TRUE(study.matters("go.n"));
  EXPECT_FALSE(study.matters("show.loud"));
}

TEST(Steers, NotWhatOnlyAPropertyOrAHandlerWithNoMoveReads) {
  const Study study(cell(R"(
    on go(id: String) { transition(id, "held"); first.set(id, 1) }
    on spend(id: String) { require !second.has(id) else Twice; second.set(id, 1) }
    property small(id: String): always (first.get(id) ?? 0) < 2)"));
  for (const char* name : {"first", "second"}) {
    EXPECT_TRUE(study.slot(name).matters) << name;
    EXPECT_FALSE(study.slot(name).steers) << name;
  }
  EXPECT_FALSE(study.function("go").reads_memory);
  EXPECT_TRUE(study.function("spend").reads_memory);
}

TEST(Steers, ThroughWritesCommandsDeadlinesAndAssumptions) {
  for (const char* way : {
           R"(on go(id: String) { require first.has(id) else No; second.set(id, 1) }
              on pay(id: String) { if second.has(id) { transition(id, "held") } })",
           R"(command send(id: String) -> Bool then sent
              on go(id: String) { if first.has(id) { dispatch send(id) } }
              on sent(id: String, ok: Bool) { transition(id, "held") })",
           R"(command send(id: String, known: Bool) -> Bool then sent
              on go(id: String) { dispatch send(id, first.has(id)) }
              on sent(id: String, known: Bool, ok: Bool) { if known { transition(id, "held") } })",
           R"(on go(id: String) { schedule late(id) after 1s }
              on stop(id: String) { require first.has(id) else No; cancel late(id) }
              on late(id: String) { transition(id, "held") })",
           R"(on go(id: String) { transition(id, "held") }
              assume quiet(id: String): always !first.has(id))",
       }) {
    const Study study(cell(std::string("on put(id: String) { first.set(id, 1) }\n") + way));
    EXPECT_TRUE(study.slot("first").steers) << way;
  }
}

TEST(Matters, AModelsOutcome) {
  const Study study(cell(R"(
    command send(id: String) -> Int then sent
    on go(id: String) { dispatch send(id) }
    on sent(id: String, code: Int) { if code == 200 { transition(id, "held") } })") +
                    R"(
    cell outside Post {
      memory { codes: Map<String, Int> }
      on send(id: String) { return codes.get(id) ?? 500 }
      on mend(id: String, code: Int) { codes.set(id, code) }
    })");
  EXPECT_TRUE(study.slot("codes").steers);
  EXPECT_EQ(study.tried("mend.code"), "0, 1, 199..201, 499..501");
  EXPECT_TRUE(study.flow.outcomes.front().matters);
  EXPECT_TRUE(study.flow.ids_are_isolated);
}

TEST(Matters, InMachinesAndFunctions) {
  const std::string source = R"(
    data Link { tries: u8; name: String; fast: bool; sent: Int; }
    boundary fn probe(fast: bool) -> (bool, u8)
    machine Link::run(&mut self, quiet: bool, rounds: u8, asks: bool) {
      if quiet { print(self.name) }
      for i in 0..<rounds { print(i) }
      if asks { let ignored = probe(self.fast) }
      self.sent += 1
      transition { self.tries > 3 -> stop()  _ -> stop() }
      state stop(&mut self) { }
    }
    fn half(n: Int, unused: Int) -> Int requires n > 10 { idiv(n, 2) })";
  const Study study(source);
  EXPECT_FALSE(study.matters("Link::run.quiet"));
  EXPECT_TRUE(study.matters("Link::run.rounds"));
  EXPECT_TRUE(study.matters("Link::run.asks"));
  EXPECT_FALSE(study.matters("probe"));
  std::vector<bool> fields;
  for (const Spread& field : study.function("Link::run").parameters[0].spread.parts) {
    fields.push_back(field.matters);
  }
  EXPECT_EQ(fields, (std::vector{true, false, false, true}));
  EXPECT_FALSE(study.matters("half.unused"));
  EXPECT_EQ(Study(source, {ir::Check::Kind::precondition}).tried("half.n"), "0, 1, 9..11");
}

TEST(Grows, ByArithmeticOrLengthAndByCopying) {
  const auto grows = [](const char* body, const char* slot) {
    return Study(cell(fmt::format("on go(id: String, n: Int) {{ {} }}", body))).slot(slot).grows;
  };
  EXPECT_TRUE(grows("total = total + 1", "total"));
  EXPECT_TRUE(grows("total = total + 1; first.set(id, total)", "first"));
  EXPECT_TRUE(grows("first.set(id, total * 2); total = first.get(id) ?? 1", "total"));
  EXPECT_TRUE(grows(R"(words.set(id, (words.get(id) ?? "") + "!"))", "words"));
  EXPECT_TRUE(grows("first.set(to_string(next_id()), 1)", "first"));
  EXPECT_TRUE(grows("first.set(to_string(len(first)), 1)", "first"));
  EXPECT_TRUE(grows("log.push(id)", "log"));
  EXPECT_TRUE(grows("log.push(id); total = len(log)", "total"));
  EXPECT_FALSE(grows("first.set(id, n + 1); total = len(first)", "first"));
  EXPECT_FALSE(grows("first.set(id, n + 1); total = len(first)", "total"));
  EXPECT_FALSE(grows("let sum = 0; for i in 0..<3 { sum += n } total = sum", "total"));
  EXPECT_TRUE(Study(cell(R"(on again(id: String, n: Int) {
    first.set(id, n)
    schedule again(id, n + 1) after 1s
  })"))
                  .slot("first")
                  .grows);
}

TEST(Isolation, HoldsOnlyIfNothingJoinsTwoIds) {
  const auto is_isolated = [](const std::string& more) {
    return Study(cell(R"(
      on _hold(key: String) { let same = key; transition(same, "held") }
      on put(n: Int, id: String) { first.set(id, n) }
      on go(id: String) { if (first.get(id) ?? 0) > 2 { _hold(id) } }
      )" + more))
        .flow.ids_are_isolated;
  };
  for (const char* more : {
           "",
           "on all() { return first.keys() }",
           "on peek(id: String, other: String) { _hold(id); return first.get(other) }",
           R"(on count(id: String) { second.set("all", 1); total = total + 1 })",
           R"(on wait(id: String) { schedule late(1, id) after 1s }
              on late(n: Int, id: String) { _hold(id) })",
           R"(property p(id: String): is_in(id, "held") leads to is_in(id, "paid"))",
       }) {
    EXPECT_TRUE(is_isolated(more)) << more;
  }
  for (const char* more : {
           "on both(id: String, other: String) { _hold(id); first.set(other, 3) }",
           "on either(id: String, other: String, swap: Bool) { if swap { id = other } _hold(id) }",
           R"(on fixed() { _hold("root") })",
           R"(on fallback(id: String?) { _hold(id ?? "root") })",
           R"(on child(id: String) { _hold(id + "/1") })",
           "on tidy(id: String) { _hold(trim(id)) }",
           R"(on follow(id: String) { _hold(words.get(id) ?? id) })",
           "on fresh() { _hold(to_string(next_id())) }",
           "on few(id: String) { require len(first) < 2 else Full; _hold(id) }",
           R"(on shared(id: String) { total = 1 }
              on gated(id: String) { if total > 0 { _hold(id) } })",
           "on mine(id: String) { require id != caller.id else Own; _hold(id) }",
           "on each(ids: List<String>) { for id in ids { _hold(id) } }",
           R"(on wait(id: String, other: String) { _hold(id); schedule late(other) after 1s }
              on late(id: String) { _hold(id) })",
           "on wait(id: String) { schedule tick() after 1s }  on tick() { }",
           R"(property p(a: String, b: String): always !is_in(a, "held") || !is_in(b, "void"))",
           R"(property p(a: String, b: String): is_in(a, "held") leads to is_in(b, "held"))",
           "property p(id: String): every step get_status(id) != old(get_status(id))",
       }) {
    EXPECT_FALSE(is_isolated(more)) << more;
  }
}

TEST(Moves, AreResolvedThroughVariablesAndHelpers) {
  const Study study(cell(R"(
    on _move(id: String, to: String) { transition(id, to) }
    on _step(id: String, from: String, to: String) { transition(id, from, to) }
    on _again(id: String, to: String) { _move(id, same(to)) }
    on pay(id: String) { _move(id, "paid") }
    on drop(id: String) { _again(id, "void") }
    on both(id: String) { _step(id, "open", "held"); _step(id, "held", "paid") }
    on pick(id: String, ok: Bool) {
      let to = "void"
      if ok { to = "held" }
      transition(id, "open", to)
    }
    on route(id: String, n: Int) { transition(id, verdict(n)) }
    on any(id: String, to: String) { _move(id, to) }
    on stored(id: String) { _move(id, words.get(id) ?? "held") }
    on built(id: String) { _move(id, lowercase("HELD")) }
    on changed(id: String) { let to = "held"; spoil(&mut to); _move(id, to) }
    on _down(id: String, to: String, n: Int) {
      if n > 0 { _down(id, "void", n - 1) } else { _move(id, to) }
    }
    on deep(id: String, n: Int) { _down(id, "held", n) }
    on none() { })") +
                    R"(
    fn same(text: String) -> String { text }
    fn spoil(text: &mut String) { text = "void" }
    fn verdict(n: Int) -> String { if n > 0 { same("held") } else { "void" } })");
  EXPECT_EQ(study.moves("pay"), "* > paid");
  EXPECT_EQ(study.moves("drop"), "* > void");
  EXPECT_EQ(study.moves("both"), "held > paid; open > held");
  EXPECT_EQ(study.moves("pick"), "open > held void");
  EXPECT_EQ(study.moves("route"), "* > held void");
  EXPECT_EQ(study.moves("changed"), "* > held void");
  for (const char* name : {"any", "stored", "built", "deep"}) {
    EXPECT_EQ(study.moves(name), "* > *") << name;
  }
  EXPECT_EQ(study.moves("none"), "");
}

TEST(Moves, ToAParentEnterItsFirstState) {
  const Study study(R"(cell Desk {
    state order { initial: draft  active { placed, packed }  draft -> active -> done }
    on _move(id: String, to: String) { transition(id, to) }
    on start(id: String) { _move(id, "active") }
    on end(id: String) { _move(id, "done") }
  })");
  EXPECT_EQ(study.moves("start"), "* > placed");
  EXPECT_EQ(study.moves("end"), "* > done");
}

TEST(Moves, ThinkOnlyIfTheAnswerCanSpellTheTarget) {
  const Study study(cell(R"(
    on _move(id: String, to: String) { transition(id, to) }
    on direct(id: String) { _move(id, think("where?")) }
    on tidied(id: String) { transition(id, lowercase(trim(think("where?")))) }
    on draft(id: String) { words.set(id, think("where?")) }
    on later(id: String) { transition(id, words.get(id) ?? "held") }
    on caught(id: String) { let r = try { fail("Odd", think("where?")) }; transition(id, r.detail) }
    on matched(id: String) { _move(id, match think("ok?") { "yes" -> "held"  _ -> "void" }) }
    on indexed(id: String) { let n: 0..1 = think("which?"); _move(id, ["held", "void"][n]) }
    on typed(id: String) { let way: Way = think("which?"); _move(id, to_string(way)) }
    on told(id: String, to: String) { print(think("hello")); _move(id, to) })") +
                    "cell type Way { variants { held  paid } }");
  for (const char* name : {"direct", "tidied", "later", "caught"}) {
    EXPECT_EQ(study.moves(name), "* > * thinks") << name;
  }
  EXPECT_EQ(study.moves("matched"), "* > held void");
  EXPECT_EQ(study.moves("indexed"), "* > held void");
  EXPECT_EQ(study.moves("typed"), "* > held paid");
  EXPECT_EQ(study.moves("told"), "* > *");
}

TEST(Moves, ArePlainOnlyIfTheTargetDecidesNothingElse) {
  const auto plain_move = [](const char* body) {
    return Study(cell(fmt::format(R"(on go(to: String, id: String, ok: Bool) {{ {} }}
      on gate(id: String) {{ require words.get(id) != "paid" else Done }})",
                                  body)))
        .function("go")
        .plain_move;
  };
  EXPECT_EQ(plain_move("transition(id, to)"), std::pair(1U, 0U));
  EXPECT_EQ(plain_move("require ok else No; log.push(to); return transition(id, to)"),
            std::pair(1U, 0U));
  for (const char* body : {
           "if ok { transition(id, to) }",
           "if ok { return } transition(id, to)",
           "let r = try { transition(id, to) }",
           R"(transition(id, to); transition(id, "paid"))",
           R"(require to != "void" else No; transition(id, to))",
           "words.set(id, to); transition(id, to)",
           R"(if ok { to = "held" } transition(id, to))",
           "transition(to, to)",
           "transition(id, to, to)",
       }) {
    EXPECT_EQ(plain_move(body), std::nullopt) << body;
  }
}

TEST(Unbounded, IsTheFirstLoopOrRecursionWithNoRanking) {
  const Study study(cell(R"(
    on counted(n: Int) { for i in 0..<n { print(match i { 0 -> "a"  _ -> "b" }) } }
    on ranked(n: Int) { while n > 0 decreases n { n -= 1 } print(fall(3)) }
    on spins(n: Int) { counted(n); while n != 0 { n -= 2 } }
    on calls(n: Int) { ranked(n); spins(n) }
    on recurs(n: Int) { print(pings(n)) }
    on drives(n: Int) { circle(n) })") +
                    R"(
    fn fall(n: Int) -> Int decreases n { if n > 0 { via(n - 1) } else { 0 } }
    fn via(n: Int) -> Int { fall(n) }
    fn pings(n: Int) -> Int { pongs(n) }
    fn pongs(n: Int) -> Int { if n == 0 { 0 } else { pings(n - 2) } }
    machine circle(n: Int) {
      transition { _ -> round(n) }
      state round(n: Int) { transition { n == 0 -> ()  _ -> round(n - 2) } }
    })");
  EXPECT_EQ(study.unbounded("counted"), "");
  EXPECT_EQ(study.unbounded("ranked"), "");
  EXPECT_EQ(study.unbounded("calls"), "while");
  EXPECT_EQ(study.unbounded("recurs"), "pongs");
  EXPECT_NE(study.unbounded("drives"), "");
  EXPECT_EQ(study.unbounded("circle"), "");
}

TEST(Scale, LongChainsOfCallsAndStates) {
  constexpr int count = 1000;
  std::string source = "cell Chain { memory { seen: Map<String, Int> } state flow { initial: s0\n";
  for (int index = 0; index < count; ++index) {
    source += fmt::format("s{} -> s{}\n", index, index + 1);
  }
  source += "}\non _h0(id: String, to: String) { transition(id, to) }\n";
  for (int index = 1; index < count; ++index) {
    source += fmt::format(R"(on _h{0}(id: String, to: String) {{ _h{1}(id, to) }}
      on go{0}(id: String, n: Int) {{
        if seen.get(id) == {0} {{ _h{0}(id, "s{0}") }} else {{ seen.set(id, n) }}
      }}
      )",
                          index, index - 1);
  }
  const Study study(source + "}");
  EXPECT_EQ(study.moves("go999"), "* > s999");
  EXPECT_EQ(study.kinship("go1.n").compared.size(), count - 1);
  EXPECT_TRUE(study.flow.ids_are_isolated);
}

TEST(Scale, TypesThatDoubleAndCallsThatFork) {
  std::string source = "data T0 { n: Int; }\n";
  std::string handlers = R"(on _f0(id: String, to: String) { transition(id, to) }
    on go(id: String, tree: T16) { if tree == tree { _f40(id, "held") } })";
  for (int index = 1; index <= 40; ++index) {
    if (index <= 16) {
      source +=
          fmt::format("data T{0} {{ left: List<T{1}>; right: List<T{1}>; }}\n", index, index - 1);
    }
    handlers += fmt::format("\non _f{0}(id: String, to: String) {{ _f{1}(id, to); _f{1}(id, to) }}",
                            index, index - 1);
  }
  const Study study(source + cell(handlers));
  EXPECT_EQ(study.moves("go"), "* > held");
  Combinations combinations = Combinations::all;
  EXPECT_GT(study.values("go.tree", {}, &combinations).size(), 1);
  EXPECT_NE(combinations, Combinations::all);
}

}  // namespace
}  // namespace lockstep

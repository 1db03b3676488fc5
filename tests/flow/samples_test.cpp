#include <gtest/gtest.h>

#include <random>

#include "flow/study.h"

namespace lockstep {
namespace {

// What is tried for `n` if it can lead to a move under `condition`.
std::string tried_under(std::string_view condition, std::string_view type = "Int") {
  return Study(cell(fmt::format(R"(on go(id: String, n: {}) {{
    if {} {{ transition(id, "held") }}
  }})",
                                type, condition)))
      .tried("go.n");
}

TEST(Samples, IntegersLieOnBothSidesOfEachThreshold) {
  EXPECT_EQ(tried_under("n > 1000"), "0, 1, 999..1001");
  EXPECT_EQ(tried_under("n + 5 > 100"), "0, 1, 5, 94..96, 99..101");
  EXPECT_EQ(tried_under("100 - n > 30"), "0, 1, 29..31, 69..71, 99..101");
  EXPECT_EQ(tried_under("n * 2 > 1000"), "0, 1, 499..501");
  EXPECT_EQ(tried_under("idiv(n, 50) > 10"), "0, 1, 499..501, 549..551");
  EXPECT_EQ(tried_under("n > (first.get(id) ?? 40)"), "0..2, 39..42");
  EXPECT_EQ(tried_under("(first.get(id) ?? 0) + n <= 100"), "-1..1, 99..101");
  EXPECT_EQ(tried_under("n > 300", "u8"), "0, 1");
  EXPECT_EQ(tried_under("n > 3", "0..9"), "0..9");
  EXPECT_EQ(tried_under("n > 50", "10..99"), "10, 11, 49..51, 99");
  EXPECT_EQ(tried_under("n * n > n"), "-1..2");
}

TEST(Samples, ClockPassesEachStoredDeadline) {
  const Study study(cell(R"(
    on start(id: String) { first.set(id, now()) }
    on go(id: String) { if now() > (first.get(id) ?? 0) + 3600 { transition(id, "void") } })"));
  const std::vector<Datum> values = study.values("clock");
  for (const int time_ms : {0, 3'600'000, 3'601'000}) {
    EXPECT_EQ(std::ranges::count(values, Datum{.number = time_ms}), 1) << time_ms;
  }
  EXPECT_LT(values.size(), 16);
}

TEST(Samples, ARepeatedStepShiftsAThresholdOnce) {
  const Study study(cell(R"(
    on fill(id: String, n: Int) { first.set(id, n) }
    on spend(id: String) {
      let left = first.get(id) ?? 0
      require left >= 10 else Poor
      first.set(id, left - 10)
    })"));
  EXPECT_EQ(study.tried("fill.n"), "-1..1, 9..11, 19..21");
}

TEST(Samples, ExtremesIdsAndMoreValues) {
  const Study study(R"(
    opaque Digest
    cell Desk {
      memory { seats: Map<Int, Digest> }
      state flow { initial: open  open -> held }
      on book(seat: Int, digest: Digest) { require seat != 7 else Broken; seats.set(seat, digest) }
      on show(seat: Int, digest: Digest) { require seats.get(seat) == digest else Stale }
      on hold(id: String) { require id != "a" else Reserved; transition(id, "held") }
    }
    fn twice(n: i8) -> i8 { n * 2 })");
  EXPECT_EQ(study.tried("show.seat", {.ids = 3}), "1..3, 6..8");
  EXPECT_EQ(study.values("book.seat").front().number, 1);
  EXPECT_EQ(study.tried("book.digest", {.ids = 1}), R"("digest1", "digest2")");
  EXPECT_EQ(study.tried("hold.id"), R"("b", "c", "a")");
  EXPECT_EQ(study.tried("twice.n", {.extremes = true}), "-128, -1..1, 127");
  const auto kinship = [&](const char* name) { return study.input(name).second.spread.kinship; };
  const Sampling more{.ids = 1,
                      .more_texts = {{kinship("hold.id"), {"z"}}},
                      .more_numbers = {{kinship("twice.n"), {50, 500}}}};
  EXPECT_EQ(study.tried("hold.id", more), R"("b", "a", "z")");
  EXPECT_EQ(study.tried("twice.n", more), "-1..1, 50");
}

TEST(Samples, Texts) {
  EXPECT_EQ(tried_under(R"(n == "x" || contains(lowercase(n), "vip"))", "String"),
            R"("y", "vip", "x")");
  EXPECT_EQ(tried_under("n == words.get(id)", "String"), R"("x", "y")");
  EXPECT_EQ(tried_under("(to_int(n) ?? 0) > 40", "String"),
            R"("x", "0", "1", "39", "40", "41", "-1")");
  EXPECT_EQ(tried_under("len(n) > 3", "String"), R"("x", "xxx", "xxxx")");
  EXPECT_EQ(tried_under(R"(starts_with(n, "é") && len(n) == 2)", "String"),
            R"("x", "é", "xx", "xxx", "éx", "éxx")");
  EXPECT_EQ(tried_under(R"("to {n}!" == "to bo!")", "String"), R"("x", "bo")");
  EXPECT_EQ(tried_under("n == get_status(id)", "String"), R"("open", "held", "paid", "void", "x")");
}

TEST(Kinships, MeetOnlyWhereItMatters) {
  const Study study(cell(R"(
    on go(id: String, to: String, why: String) {
      if why == "" { return "no reason" }
      log.push(id); log.push(why); log.push(get_status(id))
      if get_status(id) == "void" { return get_status(id) }
      transition(id, to)
      return id
    }
    on note(id: String, text: String) { words.set(id, text) }
    on mark(id: String) { words.set(id, get_status(id)); require words.get(id) != "spam" else Spam }
    on sum(items: List<Int>) { for item in items { require item != 5 else Five } })"));
  EXPECT_EQ(study.tried("go.id"), R"("a", "b")");
  EXPECT_EQ(study.tried("go.why"), R"("x", "")");
  EXPECT_EQ(study.tried("go.to"), R"("open", "held", "paid", "void", "x")");
  EXPECT_TRUE(study.kinship("note.text").states.empty());
  EXPECT_TRUE(study.kinship("sum.items").lengths.empty());
}

TEST(Kinships, IdsMeetAcrossRegionsAndFollowTheCounterThatMakesThem) {
  const Study study(R"(cell Desk {
    state order { initial: draft  active { placed, packed }  draft -> active  placed -> packed }
    state payment { initial: owed  owed -> settled }
    on place() { transition(to_string(next_id()), "placed") }
    on settle(id: String) { transition(id, "settled") }
    on go(id: String, to: String) { transition(id, to) }
  })");
  EXPECT_EQ(study.values("settle.id").front().text, "1");
  EXPECT_EQ(study.tried("settle.id"), study.tried("go.id"));
  const std::vector<Datum> targets = study.values("go.to");
  for (const char* name : {"active", "packed", "settled"}) {
    EXPECT_EQ(std::ranges::count(targets, Datum{.text = name}), 1) << name;
  }
}

TEST(Samples, SumsOptionalsListsAndMaps) {
  const Study study(R"(
    data Reply { case Busy; case Sent(fast: bool, memo: String); }
    fn f(reply: Reply, maybe: bool?, bits: List<bool>, table: Map<String, bool>) {
      assert match reply { Reply::Sent(fast, memo) -> fast  _ -> true }
      assert maybe ?? true
      assert len(bits) < 5 && !contains(bits, true)
      assert len(table) < 3
    })");
  EXPECT_EQ(study.values("f.reply").size(), 3);
  EXPECT_EQ(study.tried("f.maybe"), "(), false, true");
  std::multiset<size_t> lengths;
  for (const Datum& list : study.values("f.bits")) lengths.insert(list.items.size());
  EXPECT_EQ(lengths, (std::multiset<size_t>{0, 1, 1, 2, 2, 2, 2, 4, 4, 5, 5, 6, 6}));
  std::set<size_t> sizes;
  const ir::TypeId table = study.input("f.table").first;
  for (const Datum& map : study.values("f.table")) {
    const auto& types = study.program.types;
    sizes.insert(decode(types, table, encode(types, table, map)).items.size() / 2);
  }
  EXPECT_EQ(sizes, (std::set<size_t>{0, 1, 2, 3, 4}));
}

TEST(Samples, AWideProductIsThinnedAndSaysSo) {
  const Study study("fn f(wide: [0..9; 6], narrow: [0..9; 2]) { assert wide[0] != narrow[1] }");
  Combinations combinations = Combinations::all;
  EXPECT_EQ(study.values("f.narrow", {}, &combinations).size(), 100);
  EXPECT_EQ(combinations, Combinations::all);
  EXPECT_LE(study.values("f.wide", {}, &combinations).size(), 2000);
  EXPECT_EQ(combinations, Combinations::pairs);
  EXPECT_EQ(study.tried("f.narrow"),
            "[0, 0], [0, 1], [0, 2], [0, 3], [0, 4], [0, 5], [0, 6], [0, 7] and 92 more");
  const ir::Function& function = study.program.functions[study.id_of("f")];
  const std::vector<Datum> calls = samples(study.program, study.flow, {}, function.parameters,
                                           all_parameters(study.function("f")));
  EXPECT_EQ(calls.front(), zero_of(study.program.types, function.parameters));
  EXPECT_LE(calls.size(), 2000);
}

size_t distinct_pairs(const Product& made, size_t left, size_t right) {
  std::set<std::pair<uint32_t, uint32_t>> pairs;
  for (const auto& row : made.rows) pairs.emplace(row[left], row[right]);
  return pairs.size();
}

TEST(Product, CoversWhatItClaims) {
  std::mt19937 random(7);
  std::set<Combinations> seen;
  for (int round = 0; round < 150; ++round) {
    std::vector<size_t> sizes(1 + (random() % 9));
    size_t count = 1;
    for (size_t& size : sizes) count *= size = 1 + (random() % (round % 5 == 0 ? 40 : 5));
    const Product made = product(sizes, 20);
    seen.insert(made.tried);
    EXPECT_EQ(made.rows[0], std::vector<uint32_t>(sizes.size()));
    EXPECT_EQ(std::set(made.rows.begin(), made.rows.end()).size(), made.rows.size());
    EXPECT_TRUE(made.tried != Combinations::all || made.rows.size() == count);
    for (size_t left = 0; left < sizes.size(); ++left) {
      EXPECT_EQ(distinct_pairs(made, left, left), sizes[left]);
      for (size_t right = 0; right < left && made.tried != Combinations::singles; ++right) {
        EXPECT_EQ(distinct_pairs(made, left, right), sizes[left] * sizes[right]);
      }
    }
  }
  EXPECT_EQ(seen.size(), 3);
}

}  // namespace
}  // namespace lockstep

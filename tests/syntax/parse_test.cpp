#include "syntax/parse.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "base/files.h"

namespace lockstep::syntax {
namespace {

struct Parsed {
  explicit Parsed(std::string_view text)
      : tree(parse(sources, sources.add("test.lks", text), diagnostics)) {}

  std::string codes() const {
    std::string all;
    for (const Diagnostic& each : diagnostics.all) all += std::string(each.code) + " ";
    return all;
  }
  std::string messages() const { return to_text(sources, diagnostics); }

  Sources sources;
  Diagnostics diagnostics;
  Tree tree;
};

template <class Visit>
void walk(const Node& node, const Visit& visit) {
  visit(node);
  for (const Node& child : node.children) walk(child, visit);
}

// Each node with children is in parentheses.
std::string shape(const Node& node) {
  if (node.is(Kind::string)) return "'" + std::string(node.text) + "'";
  if (node.is(Kind::integer)) return std::to_string(node.number);
  if (node.is(Kind::error)) return "error";
  if (node.is(Kind::wildcard)) return "_";
  std::string inside;
  if (node.is(Kind::unary) || node.is(Kind::named_type)) inside = node.text;
  for (const Node& child : node.children) {
    if (child) inside += (inside.empty() ? "" : " ") + shape(child);
  }
  return node.size() == 0 && !node.text.empty() ? std::string(node.text) : "(" + inside + ")";
}

std::string body_of(const std::string& statements, const std::string& keyword = "fn") {
  const Parsed parsed(keyword + " f() {\n" + statements + "\n}");
  return parsed.messages() + shape(parsed.tree.root[0][4]);
}

std::string repeated(std::string_view text, size_t count) {
  std::string all;
  for (size_t turn = 0; turn < count; ++turn) all += text;
  return all;
}

std::string tour() { return read_file(LOCKSTEP_SOURCE_DIR "/tests/syntax/tour.lks"); }

TEST(Parse, MakesEveryKindOfNode) {
  const Parsed parsed(tour() + R"(const NOTHING = ()
      system Pair {
          nodes 2: Side
          setting rounds: 0..9 = 2
          record Kept(turn: Int)
          reply Int
          clients { }
          cell Side { disk { kept: Int }  apply Kept(turn: Int) { kept = turn } }
      })");
  ASSERT_EQ(parsed.messages(), "");
  std::set<Kind> kinds;
  walk(parsed.tree.root, [&](const Node& node) { kinds.insert(node.kind); });
  for (int kind = 0; kind <= static_cast<int>(Kind::alternatives); ++kind) {
    EXPECT_EQ(kinds.contains(static_cast<Kind>(kind)), kind != static_cast<int>(Kind::error))
        << kind;
  }
  EXPECT_EQ(parsed.tree.comments.size(), 2);
}

TEST(Parse, SpansAreExact) {
  const Parsed parsed(tour());
  walk(parsed.tree.root, [&](const Node& node) {
    const std::string_view source = parsed.sources.text_of(node.span);
    if ((node.is(Kind::name) || node.is(Kind::integer) || node.is(Kind::path))) {
      EXPECT_EQ(source, node.text);
    }
    if (node.is(Kind::named_type) && node.size() != 0) {
      EXPECT_EQ(std::ranges::count(source, '<'), std::ranges::count(source, '>')) << source;
    }
    for (const Node& child : node.children) {
      if (!child) continue;
      EXPECT_TRUE(child.span.begin >= node.span.begin && child.span.end <= node.span.end) << source;
    }
  });
}

TEST(Parse, OperatorsBindAsDocumented) {
  EXPECT_EQ(body_of("a implies b || c && d == e ?? f"),
            "((a implies (b || (c && (d == (e ?? f))))))");
  EXPECT_EQ(body_of("a | b ^ c & d << e + f * -g as u8"),
            "((a | (b ^ (c & (d << (e + (f * ((- g) u8))))))))");
  EXPECT_EQ(body_of("a ?? b + c |> f(d) |> g"), "((a ?? (g (f (b + c) d))))");
  EXPECT_EQ(body_of("a - b + c * d - e"), "((a - b + (c * d) - e))");
  EXPECT_EQ(body_of("n in 1..m + 1 && !t.0.1"), "(((n (1 (m + 1))) && (! ((t 0) 1))))");
  EXPECT_EQ(body_of("a as u8 < b"), "(((a u8) < b))");
}

TEST(Parse, ALineContinuesOnlyWhereItCannotBegin) {
  EXPECT_EQ(body_of("a\n(b)\n[c]\n-d"), "(a b (c) (- d))");
  EXPECT_EQ(body_of("a\n.b\n+ c\n|> f\n?? d\n&& e\n|| g"),
            "(((((f ((a b) + c)) ?? d) && e) || g))");
  EXPECT_EQ(body_of("f(a\n- b\n* c\n-1\nd)"), "((f (a - (b * c)) (- 1) d))");
  EXPECT_EQ(body_of("return\nf()"), "(() (f))");
  EXPECT_EQ(body_of("return\n  f()"), "(((f)))");
}

TEST(Parse, PartsMayShareALine) {
  EXPECT_EQ(body_of(R"(transition(id, "x") return get(id))"), "((transition id 'x') ((get id)))");
  EXPECT_EQ(body_of("match x { 1 -> a  -1 -> b  () -> c - 1  (2, 3) -> D  {e: 4} -> f (5) }"),
            "((x (1 a) ((- 1) b) (() (c - 1)) ((2 3) D) (((e 4)) (f 5))))");
  EXPECT_EQ(body_of("if a { return 1 } -1"), "((a ((1))) (- 1))");
  const Parsed parsed(
      "cell C { state machine { initial: a  a -> final  * -> initial  final -> b } }");
  EXPECT_EQ(parsed.messages() + shape(parsed.tree.root[0][1]),
            "(machine (a) ((a final) ()) ((_ initial) ()) ((final b) ()))");
}

TEST(Parse, KeywordsAreContextual) {
  for (const std::string word :
       {"state", "on", "data", "result", "dispatch", "schedule", "ignore", "final", "initial",
        "cancel", "signal", "type", "mock", "größe", "状態"}) {
    EXPECT_EQ(
        body_of("let " + word + " = 1\n" + word + " += " + word + "." + word + "(" + word + ")"),
        "((" + word + " 1) (" + word + " (" + word + " " + word + " " + word + ")))");
    EXPECT_EQ(Parsed("cell C { memory { " + word + ": Int } on " + word + "(" + word + ": Int) { " +
                     word + "(1) } }")
                  .messages(),
              "");
  }
}

TEST(Parse, TransitionJumpsOnlyInAMachine) {
  EXPECT_EQ(body_of("transition (a, b) { (1, _) -> s() }", "machine"), "(((a b) ((1 _) (s))))");
  EXPECT_EQ(body_of("transition { a > 1 -> s()  _ -> 0 }", "machine"), "(((_ (a > 1) (s)) (_ 0)))");
  EXPECT_EQ(body_of("transition (a, b)"), "((transition a b))");
}

TEST(Parse, Literals) {
  EXPECT_EQ(body_of("[0xfF, 0b1_01, 18446744073709551615, 250ms, 5s, 10min, 24h, 7d]"),
            "((255 5 18446744073709551615 250 5000 600000 86400000 604800000))");
  EXPECT_EQ(body_of(R"("a\t\"\u{e9}{{b}}")"), "('a\t\"é{b}')");
  EXPECT_EQ(body_of(R"("a{b + 1}c{f(\"}\")}{g("d{e}")}")"),
            "(('a' (b + 1) 'c' (f '}') (g ('d' e))))");
  EXPECT_EQ(body_of(R"("{A::B}{f(P { x: 1 })}")"), "(((A B) (f (P (x 1)))))");
  EXPECT_EQ(body_of(R"(["{", "{}", "{\"a\": {b}}", "p {color: red}"])"),
            R"((('{' '{}' ('{"a": ' b '}') 'p {color: red}')))");
  EXPECT_EQ(body_of("\"\"\"a \"b\"\n\\n{c}\"\"\""), "(('a \"b\"\n\\n' c))");
}

TEST(Parse, LongChainsAreFlat) {
  for (const std::string& chain : {"a" + repeated(" + b - c", 5000), "a" + repeated(" || b", 5000),
                                   "if a {}" + repeated(" else if b {}", 5000)}) {
    const Parsed parsed("const A = " + chain);
    EXPECT_EQ(parsed.codes(), "");
    EXPECT_LT(parsed.tree.root.height, 5);
  }
}

TEST(Parse, DepthIsBounded) {
  struct Nest {
    const char *before, *open, *middle, *close, *after;
  };
  for (const Nest& nest : {Nest{"const A = ", "(", "1", ")", ""},
                           {"const A = ", "!", "a", "", ""},
                           {"const A = ", "", "a", ".b()", ""},
                           {"const A = ", "", "a", " |> f", ""},
                           {"const A = ", "", "a", " as u8", ""},
                           {"const A = ", "x => ", "a", "", ""},
                           {"const A = ", "if ", "a", " {}", ""},
                           {"const A = ", "match a { _ -> { ", "a", "} }", ""},
                           {"type A = ", "List<", "Int", ">", ""},
                           {"fn f() { ", "while a {", "", "}", "}"},
                           {"fn f() { let ", "(", "a", ",)", " = 1 }"},
                           {"machine m() { ", "transition { _ -> ", "1", "}", "}"},
                           {"cell C { state s { ", "a {", "b", "}", "} }"}}) {
    const auto codes = [&](size_t depth) {
      return Parsed(nest.before + repeated(nest.open, depth) + nest.middle +
                    repeated(nest.close, depth) + nest.after)
          .codes();
    };
    EXPECT_EQ(codes(100), "") << nest.open << nest.close;
    EXPECT_EQ(codes(20'000), "too_deep ") << nest.open << nest.close;
  }
  EXPECT_EQ(Parsed("const A = " + repeated("(", 200) + "1" + repeated(")", 200)).codes(), "");
  EXPECT_EQ(Parsed("const A = " + repeated("(", 201) + "1" + repeated(")", 201)).codes(),
            "too_deep ");
}

TEST(Parse, OneMissingBracketIsOneError) {
  const std::string text = tour();
  const size_t items = Parsed(text).tree.root.size();
  for (size_t at = text.find_first_of(")]}"); at != std::string::npos;
       at = text.find_first_of(")]}", at + 1)) {
    const Parsed parsed(std::string(text).erase(at, 1));
    EXPECT_EQ(parsed.diagnostics.all.size(), 1) << parsed.messages();
    EXPECT_EQ(parsed.tree.root.size(), items) << parsed.messages();
  }
}

TEST(Parse, DamageIsReportedNearbyAndNeverSilent) {
  const std::string text = tour();
  constexpr std::string_view junk = "(){}[]\",;:.=<>-|&?@ \nx1";
  std::mt19937 random(1);
  size_t noisy = 0;
  constexpr size_t runs = 1000;
  for (size_t run = 0; run < runs; ++run) {
    const size_t at = random() % text.size();
    const size_t length = random() % 2;
    const Parsed parsed(std::string(text).replace(at, length, 1, junk[random() % junk.size()]));
    walk(parsed.tree.root, [&](const Node& node) {
      ASSERT_TRUE(!node.is(Kind::error) || parsed.diagnostics.has_errors()) << run;
    });
    noisy += parsed.diagnostics.all.size() > 2 ? 1 : 0;
  }
  EXPECT_LT(noisy, runs / 50);
}

}  // namespace
}  // namespace lockstep::syntax

// What the IR of a program looks like. What it does is tested by the rules in programs/.
#include "sema/sema.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "base/files.h"
#include "ir/verify.h"
#include "ir/walk.h"
#include "sema/components.h"
#include "syntax/parse.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;
using Act = ir::Statement::Kind;
using Files = std::map<std::string, std::string>;
using Texts = std::vector<std::string>;

Analysis analyse_files(const Files& files, std::optional<std::string> bug = {}) {
  const auto read = [&](const fs::path& path) {
    const auto found = files.find(path);
    return found == files.end() ? std::nullopt : std::optional(found->second);
  };
  Analysis analysis = analyse({"/main.lks"}, {std::move(bug), read});
  if (!analysis.diagnostics.has_errors()) {
    EXPECT_EQ(ir::flaw_in(analysis.program), "") << files.at("/main.lks").substr(0, 20'000);
  }
  return analysis;
}

Texts codes_of(const std::string& source) {
  Texts codes;
  for (const Diagnostic& each : analyse_files({{"/main.lks", source}}).diagnostics.all) {
    codes.emplace_back(each.code);
  }
  return codes;
}

ir::Program lowered(const std::string& source, std::optional<std::string> bug = {}) {
  Analysis analysis = analyse_files({{"/main.lks", source}}, std::move(bug));
  EXPECT_EQ(to_text(analysis.sources, analysis.diagnostics), "");
  return std::move(analysis.program);
}

std::string source_of(const char* name) {
  return read_file(fs::path(LOCKSTEP_SOURCE_DIR) / "tests/sema/programs" / name);
}

template <class Table>
auto& named(Table& table, std::string_view name) {
  const auto found =
      std::ranges::find_if(table, [&](const auto& each) { return each.name == name; });
  CHECK(found != table.end());
  return *found;
}

Texts checks_in(const ir::Program& program, std::string_view function) {
  Texts names;
  ir::for_each_statement(named(program.functions, function), [&](const ir::Statement& each) {
    if (each.kind == Act::check) names.push_back(program.checks[each.check].name);
  });
  return names;
}

size_t statements_in(const ir::Program& program) {
  size_t count = 0;
  for (const ir::Function& function : program.functions) {
    ir::for_each_statement(function, [&](const ir::Statement&) { ++count; });
  }
  return count;
}

size_t depth_of(const ir::Block& block) {
  size_t depth = 0;
  for (const ir::Statement& each : block) {
    depth = std::max({depth, depth_of(each.body), depth_of(each.otherwise)});
  }
  return depth + 1;
}

// The pattern once for each number below `count`, with {0} the number and {1} the next.
std::string times(size_t count, std::string_view pattern) {
  std::string all;
  for (size_t at = 0; at < count; ++at) all += fmt::format(fmt::runtime(pattern), at, at + 1);
  return all;
}

TEST(Sema, LeavesOutChecksThatTypesRuleOut) {
  const ir::Program program = lowered(R"(
    fn safe(bytes: [u8; 4], at: 0..3, n: u32) -> i64 {
      for i in 0..<4 { bytes[i] = n & 255 }
      bytes[at] + bytes[n % 4] + n / 3
    }
    fn risky(bytes: [u8; 4], at: 0..4, n: Int?) -> u8 { bytes[at] / n }
  )");
  EXPECT_EQ(checks_in(program, "safe"), Texts{});
  EXPECT_EQ(checks_in(program, "risky"),
            (Texts{"bounds", "absent", "division", "division", "range"}));
}

TEST(Sema, InfersResultsAndSlots) {
  const ir::Program program = lowered(R"(
    cell Shop {
      memory { orders: Map<String, Map>  log: List }
      on show(id: String) { orders[id].total }
      on open(id: String, total: u8) { orders[id] = map("total", total) }
      on close(id: String) { orders[id].closed = true  log.push(show(id)) }
      on either(n: Int) { if n == 0 { "none" } else if n > 0 { n } }
    }
  )");
  const auto name = [&](ir::TypeId type) { return ir::name_of(program.types, type); };
  EXPECT_EQ(name(named(program.slots, "Shop.orders").value), "{total: u8, closed: bool?}");
  EXPECT_EQ(name(named(program.slots, "Shop.log").value), "u8");
  EXPECT_EQ(name(named(program.functions, "show").result), "u8");
  EXPECT_EQ(name(named(program.functions, "either").result), "String or Int?");
}

TEST(Sema, ABugThatIsOffLeavesNothing) {
  const std::string source = R"(
    cell Shop { on buy(n: Int) { if bug(asks) && think("?") == "" { require n > 0 else Never } } }
  )";
  const ir::Program sound = lowered(source);
  EXPECT_EQ(sound.bugs, std::set<std::string>{"asks"});
  EXPECT_EQ(statements_in(sound), 1);
  EXPECT_EQ(sound.outsides.size(), 0);
  EXPECT_EQ(checks_in(lowered(source, "asks"), "buy"), (Texts{"think_failed", "Never"}));
  EXPECT_EQ(codes_of("fn f() { if bug(typo) { g() } }"), Texts{"unknown_function"});
}

TEST(Sema, DescribesAController) {
  using Caller = ir::Function::Caller;
  const ir::Program program = lowered(source_of("controller.lks"));
  for (const auto& [name, caller] : std::map<std::string, Caller>{{"ship", Caller::client},
                                                                  {"booked", Caller::host},
                                                                  {"overdue", Caller::host},
                                                                  {"book", Caller::worker},
                                                                  {"strike", Caller::world}}) {
    EXPECT_EQ(named(program.functions, name).caller, caller) << name;
    EXPECT_EQ(named(program.functions, name).ships,
              caller == Caller::client || caller == Caller::host)
        << name;
  }
  EXPECT_EQ(named(program.functions, "ship").only_in, std::set<std::string>{"packed"});
  EXPECT_TRUE(named(program.functions, "stop").only_in.empty());
  EXPECT_EQ(checks_in(program, "_ship_in_packed"), Texts{"forward"});
  EXPECT_EQ(checks_in(program, "_overdue_in_booking"), Texts{});

  const ir::Lifecycle& order = named(program.lifecycles, "order");
  EXPECT_EQ(order.states,
            (Texts{"packed", "booking", "loaded", "on_road", "delivered", "cancelled"}));
  EXPECT_EQ(order.finals, (std::vector<uint32_t>{4, 5}));
  std::string edges;
  for (const ir::Edge& edge : order.edges) {
    edges += fmt::format("{}{}{} ", edge.from, edge.guarded ? "?" : ">", edge.to);
  }
  EXPECT_EQ(edges, "0>1 1>2 2>3 3>4 0?5 1?5 2?5 3?5 ");
  EXPECT_TRUE(named(program.properties, "ends").premise);
  EXPECT_EQ(program.functions[program.assumptions.at(0).fair_handlers.at(0)].name, "strike");
}

TEST(Sema, ListsOnlyInvariantsOfOneEntry) {
  const ir::Program program = lowered(source_of("cells.lks"));
  EXPECT_EQ(named(program.slots, "Depot.stock").invariants.size(), 1);
  EXPECT_EQ(named(program.slots, "Depot.held").invariants.size(), 0);
  EXPECT_EQ(named(program.slots, "Depot.shelf").invariants.size(), 1);
}

TEST(Sema, CopiesOnlyWhatEnsuresReads) {
  const ir::Program program = lowered(source_of("machines.lks"));
  const ir::Function& machine = named(program.functions, "Worker::count_down");
  Texts lasting;
  for (const ir::Local& local : machine.locals) {
    if (local.lasting) lasting.push_back(ir::name_of(program.types, local.type));
  }
  EXPECT_EQ(lasting, (Texts{"Worker", "Int", "Int", "u8"}));
  EXPECT_EQ(machine.states.at(0).cycle, machine.states.at(1).cycle);
}

TEST(Sema, GuessesOnlyWhatIsUndeclared) {
  const std::string fragment = R"(
    machine Door::run(&mut self) requires self.lock in Lock::Free ensures self.side in Side::Out {
      self.motor.start()
      transition self.sensor.read() { Beam::Clear -> leaving()  _ -> () }
      state leaving(&mut self) { if self.confirm() { self.side = Side::Out } }
    }
  )";
  const ir::Program guessed = lowered(fragment);
  Texts answers;
  for (const ir::Outside& outside : guessed.outsides) {
    answers.push_back(outside.name + " " + ir::name_of(guessed.types, outside.answer));
  }
  EXPECT_EQ(answers, (Texts{"self.motor.start ()", "self.sensor.read {result: Beam}",
                            "self.confirm {result: bool}"}));
  EXPECT_EQ(named(guessed.types, "Beam").cases.size(), 2);
  EXPECT_EQ(named(guessed.types, "Door").fields.size(), 2);
  EXPECT_EQ(guessed.guesses.size(), 6);

  const std::string declarations = R"(
    data Door { lock: Lock; side: Side; motor: Motor; sensor: Motor; }
    data Lock { case Free; }  data Side { case In; case Out; }  data Motor { }  data Beam { case Clear; case Cut; }
    boundary machine Motor::start(&mut self)
    boundary machine Motor::read(&mut self) -> Beam
  )";
  EXPECT_EQ(codes_of(fragment + declarations), Texts{"unknown_function"});
  EXPECT_TRUE(lowered(fragment + declarations + "boundary machine Door::confirm(&self) -> bool")
                  .guesses.empty());
}

TEST(Sema, ARecordQualifiesFactsOfItsFields) {
  lowered(R"(
    data Door { lock: Lock; motor: Motor; }  data Lock { case Free; case Held; }  data Motor { heat: u8; }
    domain Door::Cool { self.heat < 50 }
    machine Door::open(&mut self) requires self.lock in Door::Free, self.motor in Door::Cool { }
  )");
}

TEST(Sema, ReadsEachUsedFileOnce) {
  const Analysis analysis =
      analyse_files({{"/main.lks", "use lib::a\nuse \"lib/../lib/b.omg\"\nfn f() { A + B }"},
                     {"/lib/a.cell", "use b\nuse lib::b\nuse main\nconst A = B"},
                     {"/lib/b.omg", "const B = 1"}});
  EXPECT_EQ(to_text(analysis.sources, analysis.diagnostics), "");
  EXPECT_EQ(analysis.sources.size(), 3);
  EXPECT_THROW(analyse_files({}), Error);
}

TEST(Sema, LongProgramsGiveShallowCodeInProportion) {
  constexpr size_t size = 3000;
  for (const std::string& source : {
           "cell C { state s { initial: s0 " +
               times(size, "s{0} -> s{1} {{ guard {{ n > {0} }} }}\n") + "* -> end }" +
               times(size,
                     "on h{0}(id: String, n: Int) {{ transition(id, \"s{1}\")  "
                     "valid_transitions(id) }}\n") +
               "}",
           times(size, "fn f{0}() {{ f{1}() + 1 }}\n") + fmt::format("fn f{}() {{ 0 }}", size),
           "fn f(n: Int) { match n {" + times(size, "{0} -> n + {1}\n") + "_ -> 0 } }",
           "fn f(n: Int) { " + times(size, "if n == {0} {{ n += 1 }} else ") + "{ } }",
           "fn f(n: Int) { " + times(size, "n + {0} > 0 && ") + "true }",
           "machine m() { transition { _ -> s0() }" +
               times(size, "state s{0}() {{ transition {{ _ -> s{1}() }} }}\n") +
               fmt::format("state s{}() {{ }} }}", size),
       }) {
    const ir::Program program = lowered(source);
    EXPECT_LT(statements_in(program), 10 * size);
    for (const ir::Function& function : program.functions) ASSERT_LT(depth_of(function.body), 50);
  }
}

TEST(Sema, RefusesWhatWouldExplode) {
  for (const std::string& source : {
           "const C0 = [1]\n" + times(60, "const C{1} = [C{0}, C{0}]\n"),
           "const C0 = \"ab\"\n" + times(60, "const C{1} = C{0} + C{0}\n"),
           "type T0 = Int\n" + times(60, "type T{1} = (T{0}, T{0})\n"),
           times(3000, "const C{0} = C{1}\n"),
           times(3000, "data D{0} {{ next: D{1} }}\n"),
           "fn f() { let v0 = 1\n" + times(300, "let v{1} = [v{0}]\n") + "}",
       }) {
    EXPECT_EQ(codes_of(source), Texts{"too_large"}) << source.substr(0, 60);
  }
}

TEST(Sema, TheValidatorFindsBrokenCode) {
  const ir::Program sound = lowered("fn f(n: Int) { let m = n + 1  m > 0 }");
  for (const auto& harm : std::vector<std::function<void(ir::Block&)>>{
           [](ir::Block& body) { body.pop_back(); },
           [](ir::Block& body) { body.erase(body.begin()); },
           [](ir::Block& body) { body.back().operands = body[1].operands; },
           [](ir::Block& body) { body[1].kind = Act::leave; },
           [](ir::Block& body) { body[0].check = ir::CheckId{9}; },
       }) {
    ir::Program broken = sound;
    harm(broken.functions.at(0).body);
    EXPECT_NE(ir::flaw_in(broken), "");
  }
}

// A random pattern over (bool, 0..3, Sign?), and for each of the 24 values whether it matches.
std::pair<std::string, uint32_t> random_pattern(std::mt19937& random) {
  using Choices = std::vector<std::pair<std::string, uint32_t>>;
  static const std::array<Choices, 3> columns = {
      Choices{{"_", 3}, {"false", 1}, {"true", 2}},
      Choices{{"_", 15}, {"0", 1}, {"1..3", 14}, {"0..<2", 3}, {"2 | 3", 12}, {"3", 8}},
      Choices{{"_", 7}, {"()", 1}, {"Plus", 2}, {"Minus", 4}, {"() | Minus", 5}}};
  std::array<std::pair<std::string, uint32_t>, 3> parts;
  for (size_t at = 0; at < parts.size(); ++at) {
    parts[at] = columns[at][random() % 2 == 0 ? 0 : random() % columns[at].size()];
  }
  uint32_t matched = 0;
  for (uint32_t value = 0; value < 24; ++value) {
    matched |= (parts[0].second >> value % 2 & parts[1].second >> value / 2 % 4 &
                parts[2].second >> value / 8 & 1)
               << value;
  }
  return {fmt::format("({}, {}, {})", parts[0].first, parts[1].first, parts[2].first), matched};
}

TEST(Sema, CoverageAgreesWithTryingEveryValue) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string arms;
    uint32_t covered = 0;
    Texts expected;
    for (size_t count = 1 + random() % 7; count > 0; --count) {
      const auto [pattern, matched] = random_pattern(random);
      const bool guarded = random() % 5 == 0;
      arms += pattern + (guarded ? " if flag -> 0\n" : " -> 0\n");
      if ((matched & ~covered) == 0) expected.emplace_back("unreachable_arm");
      covered |= guarded ? 0 : matched;
    }
    if (covered != (1 << 24) - 1) expected = {"missing_arm"};
    ASSERT_EQ(codes_of("data Sign { case Plus; case Minus; }\nfn f(v: (bool, 0..3, Sign?), flag: "
                       "bool) { match v {\n" +
                       arms + "} }"),
              expected)
        << arms;
  }
}

TEST(Sema, ComponentsAgreeWithTheClosure) {
  constexpr uint32_t size = 8;
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    sema::Graph graph(size);
    std::array<uint32_t, size> reaches{};
    for (uint32_t node = 0; node < size; ++node) reaches[node] = 1 << node;
    for (uint32_t edges = random() % 16; edges > 0; --edges) {
      graph[random() % size].push_back(random() % size);
    }
    for (uint32_t step = 0; step < size * size; ++step) {
      for (const uint32_t next : graph[step % size]) reaches[step % size] |= reaches[next];
    }
    const std::vector<uint32_t> component = sema::components_of(graph);
    for (uint32_t pair = 0; pair < size * size; ++pair) {
      ASSERT_EQ(component[pair / size] == component[pair % size],
                reaches[pair / size] == reaches[pair % size]);
    }
  }
}

void gather(const syntax::Node& node, std::array<std::vector<Span>, 3>& spans) {
  using syntax::Kind;
  if (node.kind >= Kind::named_type && node.kind <= Kind::array_type) spans[0].push_back(node.span);
  if (node.kind >= Kind::let && node.kind <= Kind::jump) spans[1].push_back(node.span);
  if (node.kind >= Kind::name && !node.is(Kind::symbol) && !node.is(Kind::entry)) {
    spans[2].push_back(node.span);
  }
  for (const syntax::Node& child : node.children) gather(child, spans);
}

// One type, statement or expression takes another's place. LOCKSTEP_MUTANTS asks for more of them.
TEST(Sema, MutantsAreRefusedOrGiveSoundCode) {
  const char* wanted = std::getenv("LOCKSTEP_MUTANTS");
  const int rounds = wanted == nullptr ? 60 : std::stoi(wanted);
  std::mt19937 random(rounds);
  int accepted = 0;
  for (const char* name : {"values.lks", "cells.lks", "controller.lks", "machines.lks"}) {
    Sources sources;
    Diagnostics diagnostics;
    std::array<std::vector<Span>, 3> spans;
    gather(syntax::parse(sources, sources.add(name, source_of(name)), diagnostics).root, spans);
    for (int round = 0; round < rounds; ++round) {
      const std::vector<Span>& alike = spans[std::min<size_t>(random() % 8, 2)];
      const Span gone = alike[random() % alike.size()];
      std::string mutant = sources[0].text;
      mutant.replace(gone.begin, gone.end - gone.begin,
                     sources.text_of(alike[random() % alike.size()]));
      accepted += analyse_files({{"/main.lks", mutant}}).diagnostics.has_errors() ? 0 : 1;
    }
  }
  EXPECT_GT(accepted, rounds / 4);
}

}  // namespace
}  // namespace lockstep

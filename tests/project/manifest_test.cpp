#include "base/text.h"
#include "project/workspace.h"

namespace lockstep {
namespace {

class Manifest : public Workspace {
 protected:
  Manifest() {
    for (const char* name : {"paxos.c", "properties.cpp", "model.so", "notes.txt"}) write(name, "");
  }

  Project read(std::string_view text) const {
    write("lockstep.toml", text);
    return read_project({folder});
  }

  static std::string input_error(const std::vector<std::string>& inputs) {
    return error_of([&] { read_project(inputs); });
  }
};

TEST_F(Manifest, GivesEveryPart) {
  const Project project = read(R"(
sources = ["paxos.c", "properties.cpp"]
flags = ["-DX=1"]
properties = ["agreement"]
[environment]
network = "bag"
drops = 2
[settings]
proposers = -2
[bugs.zealous]
caught_by = "agreement"
environment = { network = "set", crashes = 0 }
settings = { rounds = 1 }
[bugs.absent_minded]
caught_by = "validity"
)");
  EXPECT_TRUE(project.has_manifest);
  EXPECT_EQ(project.folder, folder);
  EXPECT_THAT(project.files, ElementsAre(folder / "paxos.c", folder / "properties.cpp"));
  EXPECT_THAT(project.flags, ElementsAre("-DX=1"));
  EXPECT_THAT(project.options.properties, ElementsAre("agreement"));
  EXPECT_EQ(project.options.network, Network::bag);
  EXPECT_EQ(project.options.drops, 2U);
  EXPECT_FALSE(project.options.crashes);
  EXPECT_EQ(project.options.settings.at("proposers"), -2);
  ASSERT_EQ(project.bugs.size(), 2U);
  EXPECT_EQ(project.bugs[0].name, "zealous");
  EXPECT_EQ(project.bugs[0].options.network, Network::set);
  EXPECT_EQ(project.bugs[0].options.crashes, 0U);
  EXPECT_EQ(project.bugs[0].options.settings.at("rounds"), 1);
  EXPECT_EQ(project.bugs[1].caught_by, "validity");
}

TEST_F(Manifest, MayComeFromWindows) {
  const Project project =
      read("\xEF\xBB\xBFsources = [\"paxos.c\"]\r\n[environment]\r\nnodes = 5\r\n");
  EXPECT_EQ(project.options.nodes, 5U);
}

TEST_F(Manifest, RefusesBadEntriesAtTheirLine) {
  struct Case {
    const char* text;  // From the second line on.
    int line;
    const char* message;
  };
  const Case cases[] = {
      {"flag = []", 2, "did you mean `flags`?"},
      {"drops = 1", 2, "belongs in the table `environment`"},
      {"sources = []", 2, "redefine"},
      {"flags = \"-O3\"", 2, "must be a list of strings"},
      {"flags = [\n\"-O3\",\n3]", 4, "not 3"},
      {"flags = [\"-MMD\"]", 2, "leave out the flag `-MMD`"},
      {"properties = []", 2, "leave it out"},
      {"properties = ['a', 'a']", 2, "named twice"},
      {"environment = 1", 2, "must be a table"},
      {"[environment]\ndorps = 1", 3, "did you mean `drops`?"},
      {"[environment]\ndrops = -1", 3, "from 0 to"},
      {"[environment]\ndrops = 4294967297", 3, "from 0 to"},
      {"[environment]\ndrops = '1'", 3, "whole number"},
      {"[environment]\ndrops = 1.0", 3, "whole number"},
      {"[environment]\ndrops = true", 3, "whole number"},
      {"[environment]\ndrops = 1\ndrops = 2", 4, "redefine"},
      {"[environment]\nnetwork = 'bog'", 3, "did you mean `bag`?"},
      {"[environment]\nnetwork = ['bag']", 3, "unknown network"},
      {"[settings]\nrounds = 'two'", 3, "`rounds` must be a whole number"},
      {"[bugs.early]", 2, "needs `caught_by`"},
      {"[bugs.early]\ncaugt_by = 'a'", 3, "did you mean `caught_by`?"},
      {"[bugs.early]\ncaught_by = ['a']", 3, "the name of a property"},
      {"[bugs.too-early]\ncaught_by = 'a'", 2, "C identifier"},
      {"[bugs.early]\ncaught_by = 'a'\nenvironment = { nodes = 0 }", 4, "from 1 to"},
      {"[[bugs]]", 2, "must be a table"},
      {"[settings", 2, "table header"},
      {"# \xFF", 2, "utf-8"},
  };
  for (const auto& [text, line, message] : cases) {
    const std::string manifest = std::string("sources = ['paxos.c']\n") + text;
    EXPECT_THAT(
        error_of([&] { read(manifest); }),
        AllOf(HasSubstr("lockstep.toml:" + std::to_string(line) + ": "), HasSubstr(message)))
        << text;
  }
}

TEST_F(Manifest, RefusesBadSources) {
  const std::map<std::string, std::string> cases = {
      {"", "`sources` is missing"},
      {"sources = []", "`sources` is empty"},
      {"sources = ['paxso.c']", "did you mean `paxos.c`?"},
      {"sources = ['properties.c']", "did you mean `properties.cpp`?"},
      {"sources = ['gone/paxos.c']", "No such file"},
      {"sources = ['notes.txt']", "is not a .c"},
      {"sources = ['paxos.c', './paxos.c']", "named twice"},
      {"sources = ['paxos.c', 'model.so']", "the only input"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(error_of([&] { read(entry.first); }),
                AllOf(HasSubstr("lockstep.toml:1: "), HasSubstr(entry.second)));
  }
}

TEST_F(Manifest, MayBeNamedItself) {
  write("lockstep.toml", "sources = ['paxos.c']");
  const Project project = read_project({fs::relative(folder / "lockstep.toml")});
  EXPECT_EQ(project.folder, folder);
  EXPECT_THAT(project.files, ElementsAre(folder / "paxos.c"));
}

TEST_F(Manifest, IsNotReadWhenFilesAreNamed) {
  write("lockstep.toml", "not a manifest");
  const Project project = read_project({fs::relative(folder / "paxos.c")});
  EXPECT_FALSE(project.has_manifest);
  EXPECT_EQ(project.folder, folder);
  EXPECT_THAT(project.files, ElementsAre(folder / "paxos.c"));
}

TEST_F(Manifest, BadInputsAreNamed) {
  EXPECT_THAT(input_error({}), HasSubstr("no input"));
  EXPECT_THAT(input_error({folder}), HasSubstr("has no lockstep.toml"));
  EXPECT_THAT(input_error({folder / "gone.c"}), HasSubstr("gone.c`: No such file"));
  EXPECT_THAT(input_error({folder / "notes.txt"}), HasSubstr("is not a .c"));
  write("lockstep.toml", "sources = ['paxos.c']");
  EXPECT_THAT(input_error({folder / "paxos.c", folder}), HasSubstr("the only input"));
}

class ProgramManifest : public Manifest {
 protected:
  ProgramManifest() {
    for (const char* name : {"shop.cell", "rules.lks", ".#shop.lks"}) write(name, "");
  }

  Project named() const { return read_project({folder / "shop.cell"}); }
};

TEST_F(ProgramManifest, GivesEveryDemand) {
  write("soma.toml", R"(
[verify]
eventually = ["paid", "void"]
never = []
cells = ["Shop"]
deadlock_free = false
before.paid = { requires = ["seen", "known"], requires_all = ["signed", "sealed"] }
after.void = { never = ["paid"] }
values = { pay.amount = [5, -1], "pay.by" = ["ana", true] }
[agent]
model = 1.5
)");
  const Brief brief = named().brief;
  std::vector<std::string> demands;
  demands.reserve(brief.demands.size());
  for (const Demand& demand : brief.demands) {
    demands.push_back(fs::path(demand.place).filename().string() + " " + demand.anchor + ": " +
                      joined(demand.states));
  }
  EXPECT_THAT(demands, ElementsAre("soma.toml:3 : paid, void", "soma.toml:7 paid: seen, known",
                                   "soma.toml:7 paid: signed", "soma.toml:7 paid: sealed",
                                   "soma.toml:8 void: paid"));
  EXPECT_EQ(brief.demands.back().kind, Demand::Kind::after_never);
  EXPECT_THAT(brief.cells, ElementsAre("Shop"));
  EXPECT_EQ(brief.deadlock_free, false);
  EXPECT_THAT(brief.values.at("pay.amount"), ElementsAre("5", "-1"));
  EXPECT_THAT(brief.values.at("pay.by"), ElementsAre("ana", "true"));
}

TEST_F(ProgramManifest, IsReadIfItIsAboutTheFile) {
  write("lockstep.toml", "sources = ['gone.c']\n[verify]\nnever = ['lost']");
  EXPECT_FALSE(named().has_manifest);
  write("lockstep.toml", "sources = ['rules.lks', './shop.cell']\n[verify]\nnever = ['lost']");
  EXPECT_EQ(named().brief.demands.size(), 1U);
  EXPECT_EQ(named().files.size(), 2U);
  write("soma.toml", "[verify]\nnever = ['late']");
  EXPECT_THAT(error_of([&] { named(); }), HasSubstr("keep it in one manifest"));
  write("lockstep.toml", "[environment]\ndrops = 0");
  EXPECT_EQ(named().options.drops, 0U);
  EXPECT_EQ(named().brief.demands.size(), 1U);
  EXPECT_THAT(named().files, ElementsAre(folder / "shop.cell"));
}

TEST_F(ProgramManifest, AFolderNeedsNoSources) {
  write("soma.toml", "[package]\nentry = 'shop.cell'");
  EXPECT_THAT(read_project({folder}).files, ElementsAre(folder / "shop.cell"));
  fs::remove(folder / "soma.toml");
  EXPECT_THAT(read("").files, ElementsAre(folder / "rules.lks", folder / "shop.cell"));
}

TEST_F(ProgramManifest, RefusesMistakes) {
  const std::map<std::string, std::string> cases = {
      {"verify.eventualy = ['paid']", "did you mean `eventually`?"},
      {"verify.before.paid.require = ['seen']", "did you mean `requires`?"},
      {"verify.after.paid.requires = ['seen']", "unknown key `requires`"},
      {"verify.before = ['paid']", "must be a table"},
      {"verify.never = 'lost'", "a list of strings"},
      {"verify.deadlock_free = 1", "true or false"},
      {"verify.values.pay.amount = 5", "a list of values"},
      {"sources = ['paxos.c']\nverify = {}", "lifecycles of cells"},
      {"sources = ['paxos.c', 'rules.lks']", "cannot be combined"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(error_of([&] { read(entry.first); }),
                AllOf(HasSubstr("lockstep.toml:"), HasSubstr(entry.second)));
  }
}

}  // namespace
}  // namespace lockstep

#include <csignal>

#include "project/workspace.h"

namespace lockstep {
namespace {

constexpr std::string_view buggy = R"(#include <lockstep/core.h>
#include "inner.h"
int answer(void) { return LOCKSTEP_BUG( early ) + inner(); }
)";

// Runs under each family of compilers.
class Building : public Workspace, public testing::WithParamInterface<const char*> {
 protected:
  Building() {
    set_variable("CC", cc);
    set_variable("CXX", cc == "gcc" ? "g++" : "clang++");
  }

  const std::string cc = GetParam();
};

INSTANTIATE_TEST_SUITE_P(Compilers, Building, testing::Values("gcc", "clang"));

TEST_P(Building, MixesCAndCppAndLeavesTheFolderAlone) {
  write("-a.c", "\xEF\xBB\xBFint half(void);\r\nint answer(void) { return 2 * half(); }\r\n");
  write("sub/b.cpp",
        "extern \"C\" int half() { return [](auto x) requires true { return x; }(N); }");
  write("lockstep.toml", "sources = ['-a.c', 'sub/b.cpp']\nflags = ['-DN=21']");
  const auto written = fs::last_write_time(folder);
  const Build built = build({""});
  EXPECT_EQ(answer(built), 42);
  EXPECT_EQ(built.warnings, "");
  EXPECT_EQ(fs::last_write_time(folder), written);
  ASSERT_EQ(built.objects.size(), 2U);
  EXPECT_EQ(built.objects[1].label, "sub/b.cpp");
  EXPECT_THAT(run_process({{"sha256sum", built.library}}).output,
              testing::StartsWith(built.sha256 + " "));
  EXPECT_THAT(read_file(built.library), Not(HasSubstr("libstdc++")));
  EXPECT_TRUE(build({""}).cached);
}

TEST_P(Building, LinksTheCppRuntimeWhereNeeded) {
  write("a.cpp", "extern \"C\" int answer() { try { throw 7; } catch (int n) { return n; } }");
  const Build built = build({"a.cpp"});
  EXPECT_EQ(answer(built), 7);
  EXPECT_THAT(read_file(built.library), HasSubstr("libstdc++"));
}

TEST_P(Building, DescribesTypesNamedOnlyThroughSizeof) {
  write("a.c", "typedef struct { int promised_ballot; } State; const int size = sizeof(State);");
  EXPECT_THAT(read_file(build({"a.c"}).library), HasSubstr("promised_ballot"));
}

TEST_P(Building, PassesOnTheCompilersWords) {
  write("a.c", "#warning mind the gap\nint x;");
  write("b.c", "\nint y = undeclared;");
  EXPECT_THAT(build({"a.c"}).warnings, HasSubstr("mind the gap"));
  EXPECT_THAT(build_error({"a.c", "b.c"}),
              AllOf(HasSubstr("cannot compile `b.c`"), HasSubstr("b.c:2")));
  flags = {"-no-such-flag"};
  EXPECT_THAT(build_error({"a.c"}), HasSubstr("-no-such-flag"));
}

TEST_P(Building, PutsTheUsersFlagsLast) {
  write("a.c", "int answer(void) { return __STDC_VERSION__; }");
  flags = {"-std=c99"};
  EXPECT_EQ(answer(build({"a.c"})), 199901);
}

TEST_P(Building, BindsItsOwnSymbols) {
  write("a.c", "int getpid(void); int answer(void) { return getpid(); }");
  write("b.c", "int getpid(void) { return -5; }");
  EXPECT_EQ(answer(build({"a.c", "b.c"})), -5);
}

TEST_P(Building, LeavesUndefinedSymbolsToTheGate) {
  write("a.c", "int elsewhere(void); int answer(void) { return elsewhere(); }");
  const Build built = build({"a.c"});
  EXPECT_THAT(error_of([&] { answer(built); }), HasSubstr("undefined symbol: elsewhere"));
}

TEST_P(Building, TakesObjectsAndArchivesBuiltWithDefaultFlags) {
  write("model.c",
        "extern const int table[]; const int lockstep_model_x = 1; int answer(void) { return "
        "table[1]; }");
  write("table.c", "const int table[] = {3, 4};");
  write("unused.c", "int answer(void) { return 0; }");
  run({cc, "-c", "model.c", "table.c", "unused.c"});
  run({"ar", "rcs", "model.a", "model.o", "unused.o"});
  run({"ar", "rcs", "table.a", "table.o"});
  EXPECT_EQ(answer(build({"model.o", "table.o"})), 4);
  const Build built = build({"table.a", "model.a"});
  EXPECT_EQ(answer(built), 4);
  EXPECT_EQ(model_symbol(built.library), "lockstep_model_x");
  EXPECT_EQ(built.objects[1].label, "model.a");

  write("table.c", "const int table[] = {3, 5};");
  run({cc, "-c", "table.c"});
  EXPECT_EQ(answer(build({"model.o", "table.o"})), 5);
}

TEST_P(Building, SaysWhatToDoWithCodeThatIsNotPositionIndependent) {
  write("a.c", "static const int table[] = {3, 4}; const int* answer(void) { return table; }");
  run({cc, "-O2", "-fno-pic", "-c", "a.c"});
  EXPECT_THAT(build_error({"a.o"}),
              AllOf(HasSubstr(" a.o"), HasSubstr("compile that file with -fPIC")));
}

TEST_P(Building, SanitizersCatchAnOverrunAndAnOverflow) {
  write("a.c", R"(const char table[2] = {1, 2};
int overrun(int i) { const char* volatile p = table; return p[i]; }
int overflow(int i) { return i + 2147483647; })");
  write("main.c", R"(#include <dlfcn.h>
int main(int n, char** words) { return ((int (*)(int))dlsym(dlopen(words[1], RTLD_NOW), words[2]))(n); })");
  run({cc, "main.c", "-o", "main"});
  const auto call = [&, built = build({"a.c"}, {.sanitize = true})](const char* function) {
    return run_process({.words = {folder / "main", built.library, function},
                        .environment = {"LD_PRELOAD=" + sanitizer_runtime().string()}});
  };
  EXPECT_THAT(call("overrun").errors, HasSubstr("global-buffer-overflow"));
  EXPECT_THAT(call("overflow").exit_code, testing::AnyOf(128 + SIGILL, 128 + SIGTRAP));
}

TEST_F(Workspace, SwitchesOnOnlyBugsThatArePlanted) {
  write("a.c", buggy);
  write("inner.h", "static int inner(void) { return 2 * LOCKSTEP_BUG(in_header); }");
  EXPECT_EQ(answer(build({"a.c"})), 0);
  EXPECT_EQ(answer(build({"a.c"}, {.bug = "early"})), 1);
  // The second round meets the cache.
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(answer(build({"a.c"}, {.bug = "in_header"})), 2);
    EXPECT_THAT(build_error({"a.c"}, {.bug = "erly"}), HasSubstr("did you mean `early`?"));
    EXPECT_THAT(build_error({"a.c"}, {.bug = "name"}), HasSubstr("mentions LOCKSTEP_BUG(name)"));
  }
  EXPECT_THAT(build_error({"a.c"}, {.bug = "a=b"}), HasSubstr("C identifier"));
  EXPECT_THAT(build_error({"a.c"}, {.bug = ""}), HasSubstr("C identifier"));
  write("a.o", "");
  EXPECT_THAT(build_error({"a.o"}, {.bug = "early"}), HasSubstr("prebuilt"));
  EXPECT_THAT(build_error({"a.o"}, {.sanitize = true}), HasSubstr("prebuilt"));
}

TEST_F(Workspace, RefusesFlagsThatSwitchOnABug) {
  write("a.c", buggy);
  write("inner.h", "static int inner(void) { return 0; }");
  write("more", "-DLOCKSTEP_BUG_early");
  for (const char* flag : {"-DLOCKSTEP_BUG_early=1", "-Wp,-DLOCKSTEP_BUG_early", "@more"}) {
    flags = {flag};
    EXPECT_THAT(build_error({"a.c"}), HasSubstr("flags define LOCKSTEP_BUG_early")) << flag;
  }
}

TEST_F(Workspace, NamesAMissingCompiler) {
  write("a.c", "int x;");
  set_variable("CXX", "no-such-compiler");
  EXPECT_EQ(build_error({"a.c"}), "no error");
  set_variable("CC", "no-such-compiler -O1");
  EXPECT_THAT(build_error({"a.c"}), AllOf(HasSubstr("`no-such-compiler`"), HasSubstr("set CC")));
}

TEST_F(Workspace, UsesASharedObjectAsItIs) {
  write("a.c", "const int lockstep_model_a = 1;");
  run({"gcc", "-shared", "-s", "a.c", "-o", "a.so"});
  EXPECT_EQ(build({"a.so"}).library, folder / "a.so");
  EXPECT_EQ(model_symbol(folder / "a.so"), "lockstep_model_a");
  EXPECT_FALSE(fs::exists(cache));
}

TEST_F(Workspace, WantsExactlyOneModel) {
  write("none.c", "extern const int lockstep_model_c; const int* p = &lockstep_model_c;");
  write("two.c", "const int lockstep_model_a = 1, lockstep_model_b = 2;");
  EXPECT_THAT(error_of([&] { model_symbol(build({"none.c"}).library); }),
              HasSubstr("LOCKSTEP_MODEL("));
  EXPECT_THAT(error_of([&] { model_symbol(build({"two.c"}).library); }),
              HasSubstr("lockstep_model_a, lockstep_model_b"));
}

TEST_F(Workspace, RefusesTruncatedAndForeignFiles) {
  write("a.c", "const int lockstep_model_a = 1;");
  const Build built = build({"a.c"});
  run({"ar", "rcs", "a.a", built.objects[0].path});
  run({"ar", "rcsT", "thin.a", built.objects[0].path});
  EXPECT_THAT(build_error({"thin.a"}), HasSubstr("thin archive"));
  const auto refusal = [&](const std::string& name, const std::string& bytes) {
    write(name, bytes);
    return error_of([&] { model_symbol(build({name}).library); });
  };
  for (const fs::path& whole : {built.library, built.objects[0].path, folder / "a.a"}) {
    const std::string name = "bad" + whole.extension().string();
    const std::string bytes = read_file(whole);
    for (const size_t size :
         {size_t{0}, size_t{20}, size_t{100}, bytes.size() / 2, bytes.size() - 2}) {
      EXPECT_THAT(refusal(name, bytes.substr(0, size)),
                  AllOf(HasSubstr(name), HasSubstr("truncated")))
          << size;
    }
  }
  std::string foreign = read_file(built.library);
  foreign[18] ^= 1;  // e_machine
  EXPECT_THAT(refusal("bad.so", foreign), HasSubstr("another kind of machine"));
  EXPECT_THAT(refusal("bad.so", read_file(built.objects[0].path)),
              HasSubstr("not a shared object"));
  EXPECT_THAT(refusal("bad.o", read_file(built.library)), HasSubstr("not an object file"));
}

}  // namespace
}  // namespace lockstep

#include "project/cache.h"

#include <future>

#include "project/workspace.h"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

class Caching : public Workspace {
 protected:
  Caching() { write("a.c", "#include \"value.h\"\nint answer(void) { return VALUE; }"); }

  void define(const fs::path& header, int value) const {
    write(header, "#define VALUE " + std::to_string(value) + "\n");
  }

  // Also proves that the result is now cached, or a later change of answer would mean nothing.
  int settled_answer() const {
    const int value = answer(build({"a.c"}));
    EXPECT_TRUE(build({"a.c"}).cached);
    return value;
  }

  static std::vector<fs::path> entries() {
    return {fs::directory_iterator(Cache().path_of("")), fs::directory_iterator()};
  }
};

TEST_F(Caching, AHitStartsNoProcess) {
  define("value.h", 1);
  write_script("compiler", "echo >> \"$0.log\"; exec gcc \"$@\"");
  set_variable("CC", folder / "compiler");
  const Build first = build({"a.c"});
  EXPECT_FALSE(first.cached);
  ASSERT_TRUE(fs::remove(folder / "compiler.log"));
  define("value.h", 1);
  write("unrelated.h", "");
  const Build second = build({"a.c"});
  EXPECT_TRUE(second.cached);
  EXPECT_EQ(second.sha256, first.sha256);
  EXPECT_FALSE(fs::exists(folder / "compiler.log"));
}

TEST_F(Caching, OnlyWhatChangedIsCompiled) {
  define("value.h", 1);
  write("b.c", "#warning compiling b\nint b;");
  EXPECT_THAT(build({"a.c", "b.c"}).warnings, HasSubstr("compiling b"));
  define("value.h", 2);
  const Build built = build({"a.c", "b.c"});
  EXPECT_EQ(answer(built), 2);
  EXPECT_EQ(built.warnings, "");
}

TEST_F(Caching, SeesAnEditThatKeepsSizeAndTime) {
  flags = {"-isystem", "system"};
  define("system/value.h", 1);
  const auto time = fs::last_write_time(folder / "system/value.h");
  EXPECT_EQ(settled_answer(), 1);
  define("system/value.h", 2);
  fs::last_write_time(folder / "system/value.h", time);
  EXPECT_EQ(settled_answer(), 2);
}

TEST_F(Caching, SeesAHeaderThatShadowsAnother) {
  write("a.c", "#include <outer.h>\nint answer(void) { return VALUE; }");
  write("far/outer.h", "#  include \"deep/value.h\"\n");
  flags = {"-Inot yet there", "-Iempty", "-Ilast", "-Ifar"};
  fs::create_directories(folder / "empty");
  for (const char* compiler : {"gcc", "clang"}) {
    set_variable("CC", compiler);
    for (int value = 0; const fs::path place : {"last", "empty", "not yet there", "far"}) {
      define(place / "deep/value.h", ++value);
      EXPECT_EQ(settled_answer(), value) << compiler << ' ' << place;
    }
    for (const char* gone : {"last", "empty/deep", "not yet there", "far/deep"}) {
      fs::remove_all(folder / gone);
    }
  }
}

TEST_F(Caching, SeesAForcedHeaderBeingShadowed) {
  write("a.c", "int answer(void) { return VALUE; }");
  flags = {"-Ifar", "-include", "value.h"};
  define("far/value.h", 1);
  EXPECT_EQ(settled_answer(), 1);
  define("value.h", 2);
  EXPECT_EQ(settled_answer(), 2);
}

TEST_F(Caching, SeesAHeaderThatIsOnlyTestedFor) {
  write("value.h",
        "#if __has_include(\"extra.h\")\n#define VALUE 1\n#else\n#define VALUE 0\n#endif");
  EXPECT_EQ(settled_answer(), 0);
  write("extra.h", "");
  EXPECT_EQ(settled_answer(), 1);
  fs::remove(folder / "extra.h");
  EXPECT_EQ(settled_answer(), 0);
}

TEST_F(Caching, KeepsNothingWhoseInputsAreHidden) {
  write("value.h", "#define NAME \"inner.h\"\n#include NAME\n");
  flags = {"-Ifar"};
  define("far/inner.h", 1);
  EXPECT_EQ(answer(build({"a.c"})), 1);
  define("inner.h", 2);
  EXPECT_EQ(answer(build({"a.c"})), 2);

  write("value.h", "");
  flags = {"@more"};
  for (const int value : {3, 4}) {
    write("more", "-DVALUE=" + std::to_string(value));
    EXPECT_EQ(answer(build({"a.c"})), value);
  }
}

TEST_F(Caching, SeesFlagsVariablesAndTheCompiler) {
  for (const int value : {1, 2}) {
    define(std::to_string(value) + "/value.h", value);
    set_variable("CPATH", folder / std::to_string(value));
    EXPECT_EQ(settled_answer(), value);
  }
  write("value.h", "");
  for (const int value : {3, 4}) {
    flags = {"-DVALUE=" + std::to_string(value)};
    EXPECT_EQ(settled_answer(), value);
  }
  flags = {};
  set_variable("CC", folder / "compiler");
  for (const int value : {5, 6}) {
    write_script("compiler", "exec gcc -DVALUE=" + std::to_string(value) + " \"$@\"");
    EXPECT_EQ(settled_answer(), value);
  }
}

TEST_F(Caching, SeesChangesMadeDuringTheCompile) {
  write_script("compiler", R"(gcc "$@" || exit
case "$*" in *" -c "*) if [ -f next ]; then mv next value.h; fi;; esac)");
  set_variable("CC", folder / "compiler");
  flags = {"-Ifar"};
  define("far/value.h", 1);
  define("next", 2);  // First it shadows the header that was read...
  EXPECT_EQ(answer(build({"a.c"})), 1);
  define("next", 3);  // ...and then it replaces it.
  EXPECT_EQ(answer(build({"a.c"})), 2);
  EXPECT_EQ(settled_answer(), 3);
}

TEST_F(Caching, HealsAnyDamagedEntry) {
  define("value.h", 1);
  const Build sound = build({"a.c"});
  ASSERT_GE(entries().size(), 4U);
  for (const fs::path& entry : entries()) {
    std::string flipped = read_file(entry);
    if (flipped.empty()) continue;
    flipped[flipped.size() / 2] ^= 1;
    for (const std::string& damaged : {flipped, flipped.substr(0, 70)}) {
      write_file(entry, damaged);
      const Build healed = build({"a.c"});
      EXPECT_FALSE(healed.cached) << entry;
      EXPECT_EQ(sha256(read_file(healed.library)), sound.sha256) << entry;
    }
  }
  EXPECT_EQ(settled_answer(), 1);
}

TEST_F(Caching, ServesRunsAtTheSameTime) {
  define("value.h", 1);
  std::vector<std::future<Build>> runs(4);
  for (auto& run : runs) run = std::async(std::launch::async, [&] { return build({"a.c"}); });
  for (auto& run : runs) EXPECT_EQ(answer(run.get()), 1);
  EXPECT_TRUE(build({"a.c"}).cached);
}

TEST_F(Caching, SurvivesACompilerThatIsKilled) {
  define("value.h", 1);
  write_script("compiler", R"(gcc "$@" || exit
if [ -f "$0.doomed" ]; then kill -KILL $$; fi)");
  set_variable("CC", folder / "compiler");
  write("compiler.doomed", "");
  EXPECT_THAT(build_error({"a.c"}), HasSubstr("status 137"));
  EXPECT_THAT(entries(), testing::IsEmpty());
  fs::remove(folder / "compiler.doomed");
  EXPECT_EQ(settled_answer(), 1);
}

TEST_F(Caching, TrimsWhatWasUsedLongestAgo) {
  const Cache store;
  const auto age = [](const fs::path& path, std::chrono::hours hours) {
    fs::last_write_time(path, fs::file_time_type::clock::now() - hours);
    return path;
  };
  const auto add = [&](char letter, std::chrono::hours hours) {
    return age(store.path_of(store.store_file(std::string(1 << 20, letter), ".o")), hours);
  };
  const fs::path used_again = add('a', 9h);
  add('b', 5h);
  const fs::path recent = add('c', 1h);
  const TemporaryFolder live = store.scratch();
  const TemporaryFolder abandoned = store.scratch();
  age(abandoned.path(), 48h);
  ASSERT_TRUE(store.has_file(used_again.filename()));
  store.trim(5 << 19);
  EXPECT_THAT(entries(), testing::UnorderedElementsAre(used_again, recent, live.path(),
                                                       store.path_of("trimmed")));
}

TEST_F(Caching, LivesWhereTheEnvironmentSays) {
  set_variable("HOME", root.path() / "home");
  set_variable("XDG_CACHE_HOME", root.path() / "xdg");
  const auto place = [] { return Cache().path_of("x").parent_path().parent_path(); };
  EXPECT_EQ(place(), cache);
  set_variable("LOCKSTEP_CACHE", "");
  EXPECT_EQ(place(), root.path() / "xdg/lockstep");
  set_variable("XDG_CACHE_HOME", "");
  EXPECT_EQ(place(), root.path() / "home/.cache/lockstep");
  set_variable("LOCKSTEP_CACHE", folder / "a.c/below a file");
  EXPECT_THAT(build_error({"a.c"}), HasSubstr("set LOCKSTEP_CACHE"));
}

}  // namespace
}  // namespace lockstep

#include "object/debug_info.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "base/error.h"
#include "object/fixtures/sample.h"
#include "object/toolchain.h"

template <class T>
static const T* const type_anchor = nullptr;

namespace lockstep {
namespace {

using testing::IsEmpty;
using testing::IsSupersetOf;

class Library {
 public:
  explicit Library(const std::filesystem::path& path) : handle_(dlopen(path.c_str(), RTLD_NOW)) {
    if (handle_ == nullptr) throw Error(dlerror());
  }
  ~Library() { dlclose(handle_); }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  void* operator[](const char* symbol) const { return dlsym(handle_, symbol); }

 private:
  void* handle_;
};

std::string text_of(const TypeRef& type, const void* value, size_t size) {
  return to_text(decode(type, {static_cast<const char*>(value), size}));
}

void check_samples(const std::filesystem::path& path) {
  const Library library(path);
  const auto* const samples = static_cast<const sample*>(library["samples"]);
  const DebugInfo info(samples);
  ASSERT_NE(samples->value, nullptr);
  for (const sample* each = samples; each->value != nullptr; ++each) {
    SCOPED_TRACE(fmt::format("sample {}", each - samples));
    const TypeRef type = info.type_of(each->type, samples);
    EXPECT_NE(type, nullptr);
    if (each->text != nullptr) {
      EXPECT_EQ(text_of(type, each->value, each->size), each->text);
    }
    EXPECT_EQ(find_stray_bits(type, std::string(each->size, '\xff')).value_or(Place{}).words,
              each->stray);
  }
}

TEST(DebugInfo, ReadsTypesFromEveryCompiler) {
  Workshop shop;
  for (const char* name : {"sample.h", "types.c", "types.cpp"}) shop.fetch(name);
  Words builds;
  for (const char* compiler : {"gcc -fno-eliminate-unused-debug-types types.c",
                               "clang -fno-eliminate-unused-debug-types types.c",
                               "g++ -std=c++20 types.cpp", "clang++ -std=c++20 types.cpp"}) {
    for (const char* flags : {"-O0 -gdwarf-4", "-O1 -gdwarf-5", "-O2 -gdwarf-5", "-O3 -gdwarf-4"}) {
      builds.push_back(fmt::format("{} {} -fPIC -shared -o {}.so", compiler, flags, builds.size()));
      shop.compile(builds.back());
    }
  }
  shop.run();
  for (size_t i = 0; i < builds.size(); ++i) {
    SCOPED_TRACE(builds[i]);
    check_samples(shop.path(fmt::format("{}.so", i)));
  }
}

TEST(DebugInfo, TheOwnersFileDecidesAReusedName) {
  Workshop shop;
  shop.write("a.c", "struct s { int left; }; const struct s a = {1};");
  shop.write("b.c", "struct s { int right; }; const struct s b = {2};");
  shop.compile("gcc -fPIC -shared a.c b.c -o both.so");
  shop.compile("gcc -g0 -fPIC -shared a.c -o bare.so");
  shop.run();
  const Library both(shop.path("both.so"));
  const DebugInfo info(both["a"]);
  const lockstep_type type{4, "struct s"};
  EXPECT_EQ(text_of(info.type_of(type, both["a"]), both["a"], 4), "{left: 1}");
  EXPECT_EQ(text_of(info.type_of(type, both["b"]), both["b"], 4), "{right: 2}");
  EXPECT_EQ(info.type_of(type, nullptr), nullptr);
  EXPECT_EQ(info.type_of({8, "struct s"}, both["a"]), nullptr);
  EXPECT_EQ(info.type_of({4, "union s"}, both["a"]), nullptr);
  EXPECT_EQ(info.type_of({}, both["a"]), nullptr);

  const Library bare(shop.path("bare.so"));
  const DebugInfo none(bare["a"]);
  EXPECT_EQ(none.type_of(type, bare["a"]), nullptr);
  EXPECT_NE(none.type_of({1, "uint8_t"}, bare["a"]), nullptr);
  EXPECT_THAT(none.line_starts({}, nullptr), IsEmpty());
  EXPECT_EQ(DebugInfo(nullptr).describe_code(both["a"]), "");
}

struct Probe {
  uint8_t answer;
};

TEST(DebugInfo, ReadsTheRunningExecutable) {
  const DebugInfo info(&type_anchor<Probe>);
  const Probe probe{42};
  EXPECT_EQ(text_of(info.type_of({1, nullptr, &type_anchor<Probe>}, nullptr), &probe, 1),
            "{answer: 42}");
  EXPECT_THAT(info.describe_code(reinterpret_cast<const void*>(&check_samples)),
              testing::ContainsRegex("^`check_samples` at .*debug_info_test.cpp:[0-9]+$"));
}

constexpr std::string_view core_source = R"(#include <lockstep/core.h>
void step(lockstep_context* context, int* state) {
  if (*state > 3)
    lockstep_arm(context, 0, 1);
  *state += 1;
}
__attribute__((visibility("hidden"))) int unused(int x) {
  return x * 7;
}
)";

const void* caller_of_emit = nullptr;

void note_caller(lockstep_context* /*context*/, const lockstep_effect* /*effect*/) {
  caller_of_emit = static_cast<const char*>(__builtin_return_address(0)) - 1;
}

void check_lines(const std::filesystem::path& path, bool inlines) {
  const Library library(path);
  const DebugInfo info(library["step"]);
  const auto lines = [&](const std::vector<const void*>& functions) {
    std::set<std::string> found;
    for (const LineStart& start : info.line_starts(functions, library["model"])) {
      EXPECT_NE(info.describe_code(start.address), "");
      found.insert(fmt::format("{}:{}", start.source.file, start.source.line));
    }
    return found;
  };
  const std::set<std::string> core = lines({library["step"]});
  EXPECT_THAT(core, IsSupersetOf({"src/core.c:3", "src/core.c:5"}));
  EXPECT_THAT(core, testing::Each(testing::MatchesRegex("src/core.c:[2-6]")));
  EXPECT_THAT(lines({library["step"], library["holds"]}), IsSupersetOf({"model.c:2"}));
  EXPECT_EQ(info.describe_code(library["step"]), "`step` at src/core.c:2");
  EXPECT_EQ(info.describe_code(&caller_of_emit), "");
  if (!inlines) return;

  const lockstep_host host{.emit = note_caller};
  lockstep_context context{.host = &host};
  int state = 4;
  reinterpret_cast<void (*)(lockstep_context*, int*)>(library["step"])(&context, &state);
  EXPECT_EQ(info.describe_code(caller_of_emit), "`step` at src/core.c:4");
}

TEST(DebugInfo, FindsTheUsersOwnLines) {
  Workshop shop;
  shop.write("src/core.c", core_source);
  shop.write("model.c", "const int model = 1;\nint holds(int x) { return x > 0; }\n");
  const Words builds = {"gcc -O0",   "gcc -O2",   "gcc -O2 -gdwarf-4",
                        "clang -O0", "clang -O2", "clang -O2 -gdwarf-4"};
  for (size_t i = 0; i < builds.size(); ++i) {
    shop.compile(fmt::format(
        "{} -fPIC -shared -ffunction-sections -Wl,--gc-sections src/core.c model.c -o {}.so",
        builds[i], i));
  }
  shop.run();
  for (size_t i = 0; i < builds.size(); ++i) {
    SCOPED_TRACE(builds[i]);
    check_lines(shop.path(fmt::format("{}.so", i)), !builds[i].ends_with("-O0"));
  }
}

}  // namespace
}  // namespace lockstep

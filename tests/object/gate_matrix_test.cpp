// The gate's verdicts on the same sources, as every compiler and set of flags renders them.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <functional>
#include <sstream>

#include "object/gate.h"
#include "object/toolchain.h"

namespace lockstep {
namespace {

using testing::HasSubstr;

enum class Form : uint8_t { object, shared, stripped_object, stripped_shared };

struct Variant {
  std::string compiler;
  std::string flags;
  bool is_linked = false;
};

std::vector<Variant> variants(bool is_cpp) {
  constexpr const char* hardening =
      "-fPIC -fstack-protector-all -fstack-clash-protection -fcf-protection -D_FORTIFY_SOURCE=2 "
      "-D_GLIBCXX_ASSERTIONS -fno-plt -ffunction-sections -fdata-sections";
  std::vector<Variant> all;
  for (const char* compiler : {is_cpp ? "g++ -std=c++20" : "gcc",  //
                               is_cpp ? "clang++ -std=c++20" : "clang"}) {
    for (const char* level : {"-O0", "-O1", "-O2", "-O3"}) {
      all.push_back({compiler, fmt::format("{} -fno-pic", level)});
      all.push_back({compiler, fmt::format("{} -fPIC", level), true});
      all.push_back({compiler, fmt::format("{} {}", level, hardening), true});
    }
    all.push_back({compiler, "-Os -fPIE -gdwarf-4 -fcommon"});
    all.push_back({compiler, "-O2 -fPIC -mcmodel=large"});
  }
  return all;
}

// Builds a fixture in every variant and form, and hands each report to `check`.
void for_each_build(const std::string& fixture,
                    const std::function<void(const GateReport&, Form)>& check) {
  const std::vector<Variant> all = variants(fixture.ends_with(".cpp"));
  Workshop shop;
  shop.fetch(fixture);
  for (size_t i = 0; i < all.size(); ++i) {
    shop.compile(fmt::format("{} {} -c {} -o {}.o", all[i].compiler, all[i].flags, fixture, i));
  }
  shop.run();
  for (size_t i = 0; i < all.size(); ++i) {
    shop.queue(fmt::format("strip --strip-unneeded {0}.o -o {0}.stripped.o", i));
    if (!all[i].is_linked) continue;
    shop.queue(fmt::format("gcc -shared {0}.o -o {0}.so", i));
    shop.queue(fmt::format(
        "gcc -shared -s -Wl,-z,now,-z,pack-relative-relocs {0}.o -o {0}.stripped.so", i));
  }
  shop.run();
  for (size_t i = 0; i < all.size(); ++i) {
    for (const auto& [suffix, form] : {std::pair(".o", Form::object),
                                       {".stripped.o", Form::stripped_object},
                                       {".so", Form::shared},
                                       {".stripped.so", Form::stripped_shared}}) {
      if (!all[i].is_linked && (form == Form::shared || form == Form::stripped_shared)) continue;
      const GateReport report = run_gate({{shop.path(std::to_string(i) + suffix), suffix}});
      SCOPED_TRACE(
          fmt::format("{} {} {}\n{}", all[i].compiler, all[i].flags, suffix, to_text(report)));
      EXPECT_THAT(report.uninspectable, testing::IsEmpty());
      check(report, form);
      if (testing::Test::HasFailure()) return;
    }
  }
}

bool is_stripped(Form form) {
  return form == Form::stripped_object || form == Form::stripped_shared;
}

bool mentions(const GateReport& report, std::string_view words) {
  return std::ranges::any_of(report.impurities, [&](const GateFinding& finding) {
    return finding.problem.find(words) != std::string::npos;
  });
}

std::vector<GateFinding> expectations_in(const std::string& fixture) {
  std::istringstream source(read_file(Workshop::fixture(fixture)));
  std::vector<GateFinding> expected;
  int number = 1;
  for (std::string line; std::getline(source, line); ++number) {
    const std::string_view mark = "/* expect ";
    if (line.find(mark) == std::string::npos) continue;
    line.erase(0, line.find(mark) + mark.size());
    line.erase(line.rfind(" */"));
    const size_t colon = line.find(": ");
    expected.push_back({.function = line.substr(0, colon),
                        .place = fmt::format("{}:{}", fixture, number + 1),
                        .problem = line.substr(colon + 2)});
  }
  return expected;
}

void check_expectations(const GateReport& report, Form form,
                        std::span<const GateFinding> expected) {
  ASSERT_FALSE(expected.empty());
  EXPECT_EQ(report.exit_code(), 1);
  for (const GateFinding& wanted : expected) {
    const auto is_wanted = [&](const GateFinding& found) {
      if (found.function != wanted.function || found.fix.empty()) return false;
      return is_stripped(form) || (found.place == wanted.place &&
                                   found.problem.find(wanted.problem) != std::string::npos);
    };
    EXPECT_TRUE(std::ranges::any_of(report.impurities, is_wanted))
        << wanted.function << " at " << wanted.place << ": " << wanted.problem;
  }
}

TEST(GateMatrix, BlamesEachImpurityInC) {
  const std::vector<GateFinding> expected = expectations_in("impure.c");
  for_each_build("impure.c", [&](const GateReport& report, Form form) {
    check_expectations(report, form, expected);
    EXPECT_TRUE(mentions(report, "defines the writable variable `never_used`"));
  });
}

TEST(GateMatrix, BlamesEachImpurityInCpp) {
  const std::vector<GateFinding> expected = expectations_in("impure.cpp");
  for_each_build("impure.cpp", [&](const GateReport& report, Form form) {
    check_expectations(report, form, expected);
    EXPECT_TRUE(mentions(report, "is loaded"));
  });
}

void expect_pure(const GateReport& report, Form /*form*/) {
  EXPECT_EQ(report.exit_code(), 0);
  EXPECT_THAT(to_text(report), HasSubstr("no impurity found"));
}

TEST(GateMatrix, PassesHarmlessC) { for_each_build("harmless.c", expect_pure); }

TEST(GateMatrix, PassesHarmlessCpp) { for_each_build("harmless.cpp", expect_pure); }

TEST(GateMatrix, PassesTheDescriptorsOfAModel) { for_each_build("model.c", expect_pure); }

TEST(GateMatrix, JudgesAllThatAModelReachesAndNoMore) {
  for_each_build("reach.c", [](const GateReport& report, Form form) {
    for (const char* way :
         {"direct", "tail", "table", "folded", "callback", "case", "cold", "fall", "property"}) {
      EXPECT_TRUE(mentions(report, fmt::format("`hit_{}`", way))) << way;
    }
    // Without names, static functions cannot be told apart.
    EXPECT_TRUE(is_stripped(form) || !mentions(report, "miss_"));
  });
}

}  // namespace
}  // namespace lockstep

#include "object/gate.h"

#include <elf.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "base/error.h"
#include "object/toolchain.h"

namespace lockstep {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr int pure = 0;
constexpr int impure = 1;
constexpr int opaque = 2;

MATCHER_P2(Verdict, code, words, "") {
  *result_listener << "exit " << arg.exit_code() << "\n" << to_text(arg);
  return arg.exit_code() == code && to_text(arg).find(words) != std::string::npos;
}

std::string flipped(std::string bytes, size_t bit) {
  bytes[bit / 8] ^= static_cast<char>(1U << (bit % 8));
  return bytes;
}

class Gate : public testing::Test, public Workshop {
 protected:
  GateReport judge(const Words& names) const {
    std::vector<GateInput> inputs;
    for (const std::string& name : names) inputs.push_back({path(name), name});
    return run_gate(inputs);
  }

  GateReport judge_bytes(std::string_view bytes) const {
    write("bytes", bytes);
    return judge({"bytes"});
  }

  // Queues NAME.o from C source.
  void object(std::string_view name, std::string_view source, std::string_view compiler = "gcc") {
    write(fmt::format("{}.c", name), source);
    compile(fmt::format("{0} -O2 -fPIC -c {1}.c -o {1}.o", compiler, name));
  }

  // Queues NAME.o, holding the function `f`.
  void assembly(std::string_view name, std::string_view body) {
    write(fmt::format("{}.s", name),
          fmt::format(".text; .globl f; .type f, @function; f: {}; .size f, . - f\n", body));
    queue(fmt::format("gcc -c {0}.s -o {0}.o", name));
  }
};

TEST_F(Gate, NamesTheFunctionTheLineAndTheFix) {
  object("core",
         "#include <stdlib.h>\n"
         "static inline int pick(void) {\n"
         "  return rand() % 3;\n"
         "}\n"
         "int step(void) { return pick() + 1; }\n");
  run();
  EXPECT_EQ(to_text(judge({"core.o"})),
            "impure: `pick` imports `rand`, which gives random numbers\n"
            "  --> core.c:3, in core.o\n"
            "  fix: ask `lockstep_choose`, so that the checker tries every outcome\n");
  EXPECT_THROW(judge({"absent.o"}), Error);
}

TEST_F(Gate, JudgesInputsAsOneClosedSet) {
  object("caller", "int callee(int); int caller(int x) { return callee(x) + 1; }");
  object("callee", "int callee(int x) { return x; }");
  object("private", "__attribute__((used)) static int callee(int x) { return x; }");
  run();
  queue("gcc -shared callee.o -o callee.so");
  run();
  EXPECT_THAT(judge({"caller.o"}), Verdict(impure, "imports `callee`"));
  EXPECT_THAT(judge({"caller.o", "private.o"}), Verdict(impure, "imports `callee`"));
  EXPECT_THAT(judge({"caller.o", "callee.o"}), Verdict(pure, "2 functions"));
  EXPECT_THAT(judge({"caller.o", "callee.so"}), Verdict(pure, ""));
}

TEST_F(Gate, TakesFromAnArchiveWhatALinkerWould) {
  object("model", "int step(void); int (*const lockstep_model_m)(void) = step;");
  object("step", "__attribute__((weak)) int step(void) { return 1; }");
  object("override", "int rand(void); int step(void) { return rand(); }");
  object("a_member_with_a_long_name",
         "int puts(const char*); __attribute__((constructor)) void hello(void) { puts(\"\"); }");
  object("host", "void hello(void); void host(void) { hello(); }");
  run();
  queue("ar rcs lib.a model.o step.o a_member_with_a_long_name.o");
  queue("ar rcS rest.a step.o a_member_with_a_long_name.o");
  queue("ar rcsT thin.a step.o");
  queue("ar rcs empty.a");
  run();
  EXPECT_THAT(judge({"lib.a"}), Verdict(pure, "1 function"));
  EXPECT_THAT(judge({"model.o", "rest.a"}), Verdict(pure, "1 function"));
  EXPECT_THAT(judge({"lib.a", "override.o"}), Verdict(impure, "`rand`"));
  EXPECT_THAT(judge({"lib.a", "host.o"}), Verdict(impure, "lib.a(a_member_with_a_long_name.o)"));
  EXPECT_THAT(judge({"rest.a"}), Verdict(impure, "`hello` runs when"));
  EXPECT_THAT(judge({"thin.a"}), Verdict(opaque, "thin archive"));
  EXPECT_THAT(judge({"empty.a"}), Verdict(pure, "0 functions"));
}

TEST_F(Gate, ADescriptorMustBeConstant) {
  object("model", "int core = 1;\nint* const lockstep_model_m = &core;");
  object("itself", "int lockstep_model_m = 1;");
  run();
  EXPECT_THAT(
      judge({"model.o"}),
      Verdict(impure, "`lockstep_model_m` uses the writable variable `core`\n  --> model.c:2"));
  EXPECT_THAT(judge({"itself.o"}), Verdict(impure, "variable `lockstep_model_m`"));
}

TEST_F(Gate, FindsDataThatHasNoName) {
  object("hidden", "__attribute__((used)) static long table[9] = {1};");
  object("folded",
         "static long counts[4000]; long count(long i) { return counts[i - 1000]++; }"
         "long (*const lockstep_model_m)(long) = count;");
  run();
  queue("strip --strip-unneeded hidden.o -o stripped.o");
  queue("gcc -shared -s hidden.o -o stripped.so");
  queue("gcc -shared -s folded.o -o folded.so");
  run();
  for (const char* name : {"stripped.o", "stripped.so", "folded.o", "folded.so"}) {
    EXPECT_THAT(judge({name}), Verdict(impure, "writable")) << name;
  }
}

TEST_F(Gate, IgnoresOnlyTheRuntimesOwnStartUpCode) {
  object("plain", "int twice(int x) { return 2 * x; }");
  object("namesake",
         "__attribute__((constructor)) static void frame_dummy(void) { __asm__(\"nop\"); }");
  run();
  for (const char* linker : {"bfd", "gold"}) {
    queue(fmt::format("gcc -fuse-ld={0} -shared plain.o -o {0}.so", linker));
  }
  queue("gcc -shared plain.o namesake.o -o namesake.so");
  queue("gcc -shared plain.o -Wl,-init=twice -o init.so");
  run();
  EXPECT_THAT(judge({"bfd.so"}), Verdict(pure, "1 function"));
  EXPECT_THAT(judge({"gold.so"}), Verdict(pure, "1 function"));
  EXPECT_THAT(judge({"namesake.so"}), Verdict(impure, "`frame_dummy` runs when"));
  EXPECT_THAT(judge({"init.so"}), Verdict(impure, "`twice` runs when"));
}

TEST_F(Gate, InstrumentationIsOneFindingThatNamesTheFlag) {
  const std::vector<std::pair<const char*, const char*>> builds = {
      {"gcc -fsanitize=address", "-fsanitize"},
      {"clang -fsanitize=undefined", "-fsanitize"},
      {"gcc -fsanitize=thread", "-fsanitize"},
      {"gcc --coverage", "--coverage"},
      {"clang --coverage", "--coverage"},
      {"clang -fprofile-instr-generate", "-fprofile"},
      {"gcc -pg", "-pg"}};
  for (size_t i = 0; i < builds.size(); ++i) {
    object(std::to_string(i), "int next(int* x) { return *x + 1; }", builds[i].first);
  }
  run();
  for (size_t i = 0; i < builds.size(); ++i) {
    const GateReport report = judge({fmt::format("{}.o", i)});
    EXPECT_THAT(report, Verdict(impure, builds[i].second)) << builds[i].first;
    EXPECT_EQ(report.impurities.size(), 1) << builds[i].first;
  }
}

TEST_F(Gate, SaysWhatItCannotInspect) {
  const char* const source = "int rand(void); int main(void) { return rand(); }";
  object("slim", source, "gcc -flto");
  object("fat", source, "gcc -flto -ffat-lto-objects");
  object("bitcode", source, "clang -flto");
  object("large", source, "gcc -mcmodel=large");
  object("clang_large", source, "clang -mcmodel=large");
  object("mach_o", source, "clang --target=x86_64-apple-darwin");
  object("caller", "int main(void); int again(void) { return main(); }");
  assembly("junk", ".byte 0x06, 0x07; ret");
  assembly("overlap", "jmp 1f + 1; 1: mov $0xc3310f, %eax; ret");
  assembly("into_data", "jmp 1f; .pushsection .rodata; 1: rdtsc; ret; .popsection");
  run();
  queue("gcc -shared large.o -o large.so");
  queue("gcc -shared -Wl,-z,now clang_large.o -o clang_large.so");
  queue("gcc -pie large.o -o pie");
  queue("gcc -no-pie large.o -o program");
  queue("ar rcS mixed.a slim.o");
  run();
  for (const auto& [name, words] : {std::pair("slim.o", "-fno-lto"),
                                    {"fat.o", "-fno-lto"},
                                    {"bitcode.o", "-fno-lto"},
                                    {"mixed.a", "mixed.a(slim.o)"},
                                    {"large.so", "-mcmodel"},
                                    {"clang_large.so", "-mcmodel"},
                                    {"mach_o.o", "not an ELF object"},
                                    {"slim.c", "not an ELF object"},
                                    {"pie", "whole program"},
                                    {"program", "whole program"},
                                    {"junk.o", "`f` holds bytes that do not decode"},
                                    {"overlap.o", "middle of an instruction"},
                                    {"into_data.o", "holds no code"}}) {
    EXPECT_THAT(judge({name}), Verdict(opaque, words)) << name;
  }
  EXPECT_THAT(judge({"caller.o", "slim.o"}), Verdict(opaque, "no readable file defines"));
  EXPECT_THAT(judge_bytes(""), Verdict(opaque, "is empty"));
}

TEST_F(Gate, OnAnotherArchitectureJudgesAllButInstructions) {
  const Words targets = {"aarch64", "armv7", "i386", "riscv64", "s390x"};
  for (const std::string& target : targets) {
    const std::string compiler = fmt::format("clang --target={}-linux-gnu", target);
    object(target + "_pure", "const int t[] = {1, 2}; int at(int i) { return t[i]; }", compiler);
    object(target + "_impure",
           "int rand(void); static int n;"
           "__attribute__((noinline)) static int inner(void) { return rand() + n++; }"
           "static int outer(void) { return inner() + 1; }"
           "int (*const lockstep_model_m)(void) = outer;",
           compiler);
  }
  run();
  for (const std::string& target : targets) {
    SCOPED_TRACE(target);
    EXPECT_THAT(judge({target + "_pure.o"}), Verdict(pure, "not inspected: the instructions of"));
    const GateReport report = judge({target + "_impure.o"});
    EXPECT_THAT(report, Verdict(impure, "`inner` imports `rand`"));
    EXPECT_THAT(report, Verdict(impure, "writable"));
  }
}

// The impurities are of three kinds in three sections, so that no one bit can remove them all.
TEST_F(Gate, DamagedFilesNeverCrashOrPass) {
  object("bad",
         "int rand(void); int count = 1;"
         "int f(void) { return rand() + count++; }"
         "__attribute__((cold)) long g(void) { return __builtin_ia32_rdtsc(); }");
  object("good", "int same(int x) { return x; }");
  run();
  queue("gcc -shared -Wl,-z,noseparate-code bad.o -o bad.so");
  queue("ar rcs bad.a good.o bad.o");
  run();
  std::mt19937_64 random(1);
  for (const char* name : {"bad.o", "bad.so", "bad.a"}) {
    const std::string whole = read_file(path(name));
    // An archive cut after its signature is a sound, empty one.
    for (size_t size = 0; size < whole.size(); size += size == 7 ? 2 : 1 + (size / 400)) {
      ASSERT_NE(judge_bytes(whole.substr(0, size)).exit_code(), pure) << name << " cut at " << size;
    }
    for (size_t round = 0; round < 2500; ++round) {
      const size_t bit = round < 512 ? round : random() % (whole.size() * 8);
      ASSERT_NE(judge_bytes(flipped(whole, bit)).exit_code(), pure)
          << name << " with bit " << bit << " flipped";
    }
  }
}

// Here one chain of relocations leads to the only impurity.
TEST_F(Gate, NoBitOfTheSectionHeadersHidesWhatAModelReaches) {
  object("model",
         "int rand(void); static int step(void) { return rand() + 1; }"
         "int (*const lockstep_model_m)(void) = step;",
         "gcc -g0");
  run();
  queue("gcc -shared model.o -o model.so");
  run();
  for (const char* name : {"model.o", "model.so"}) {
    const std::string whole = read_file(path(name));
    Elf64_Ehdr header;
    std::memcpy(&header, whole.data(), sizeof header);
    for (size_t bit = header.e_shoff * 8; bit < whole.size() * 8; ++bit) {
      EXPECT_NE(judge_bytes(flipped(whole, bit)).exit_code(), pure)
          << name << ": bit " << (bit - header.e_shoff * 8) % 512 << " of header "
          << (bit - header.e_shoff * 8) / 512;
    }
  }
}

TEST(GateReport, ShowsOnlySoManyFindings) {
  GateReport report;
  report.impurities.resize(1000, {.object = "a.o", .problem = "problem", .fix = "fix"});
  report.uninspectable.resize(1);
  EXPECT_EQ(report.exit_code(), impure);
  EXPECT_THAT(to_text(report), HasSubstr("impure: and 960 more\n"));
  EXPECT_THAT(to_text(report), Not(HasSubstr("no impurity")));
}

}  // namespace
}  // namespace lockstep

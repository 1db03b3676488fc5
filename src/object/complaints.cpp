#include "object/complaints.h"

#include <fmt/format.h>

#include <array>

#include "object/dwarf.h"
#include "object/word_list.h"

namespace lockstep {
namespace {

constexpr const char* keep_in_state = "keep it in the state, or make it `const`";
constexpr const char* use_timer = "arm a timer, or pass the time in a request";
constexpr const char* use_choose = "ask `lockstep_choose`, so that the checker tries every outcome";
constexpr const char* use_effect = "emit an effect, and let the host do it";

struct ImportAdvice {
  std::string_view names;
  std::string_view why;
  std::string_view fix;
};

constexpr std::array<ImportAdvice, 10> import_advice = {{
    {"malloc calloc realloc reallocarray free aligned_alloc posix_memalign memalign strdup strndup "
     "mmap sbrk _Znw* _Zna* _Zdl* _Zda* _ZNSt7__cxx1112basic_string* _ZNKSt7__cxx1112basic_string* "
     "_ZSt18_Rb_tree* _ZSt29_Rb_tree* _ZNSaI*",
     "uses the heap",
     "use a fixed array in the state, `lockstep_resize` or `lockstep_scratch`; throw with a string "
     "literal"},
    {"time clock clock_gettime gettimeofday timespec_get sleep usleep nanosleep _ZNSt6chrono*",
     "depends on the clock", use_timer},
    {"rand rand_r srand random srandom drand48 lrand48 getrandom getentropy arc4random* "
     "_ZNSt13random_device*",
     "gives random numbers", use_choose},
    {"printf fprintf vprintf vfprintf dprintf puts fputs putchar putc fputc fwrite fflush perror "
     "syslog stdout stderr __printf_chk __fprintf_chk _ZSt4cout _ZSt4cerr _ZNSo* _ZSt16__ostream* "
     "_ZSt4endl* _ZStls*",
     "is for printing",
     "remove it, since traces show every change; a property explains itself with `lockstep_fail`"},
    {"open open64 openat close read write pread pwrite fsync fdatasync fopen fclose fread socket "
     "connect accept send sendto sendmsg recv recvfrom recvmsg poll select syscall",
     "does input or output", use_effect},
    {"getenv secure_getenv environ getpid gethostname", "reads the process's surroundings",
     "make the value a setting"},
    {"sprintf snprintf vsnprintf __sprintf_chk __snprintf_chk sscanf __isoc* strtol strtoul "
     "strtoll "
     "strtoull strtod atoi atol tolower toupper isalpha isdigit isspace __ctype_* strcasecmp "
     "strncasecmp strcoll",
     "depends on the locale", "write the conversion or the comparison out in the core"},
    {"qsort qsort_r", "may allocate, and orders equal items as it likes",
     "write the sort out in the core, or use `std::sort`"},
    {"__cxa_guard_* __cxa_atexit __cxa_thread_atexit atexit __dso_handle",
     "serves a static variable", "make the variable `constexpr`, or keep it in the state"},
    {"pthread_* mtx_* thrd_* __errno_location __tls_get_addr", "depends on the thread",
     "remove it, since a step runs alone and keeps all its data in the state"},
}};

struct Instrumentation {
  std::string_view names;  // Of imports or sections.
  std::string_view what;
  std::string_view flags;
};

constexpr std::array<Instrumentation, 3> instrumentations = {{
    {"__asan_* __hwasan_* __tsan_* __msan_* __ubsan_* __dfsan_* __sanitizer_* __sancov_*",
     "a sanitizer", "-fsanitize; `lockstep verify --sanitize` makes its own build"},
    {"__gcov* __llvm_gcov* llvm_gcda_* llvm_gcov_* __llvm_prf_* __llvm_profile_*", "coverage",
     "--coverage or -fprofile-*; `lockstep verify` measures coverage itself"},
    {"mcount _mcount __fentry__ __cyg_profile_func_*", "profiling",
     "-pg or -finstrument-functions"},
}};

}  // namespace

Complaint about_import(std::string_view name, bool set_is_whole) {
  for (const ImportAdvice& advice : import_advice) {
    if (!is_listed(name, advice.names)) continue;
    return {fmt::format("imports `{}`, which {}", demangled(name), advice.why),
            std::string(advice.fix)};
  }
  if (!set_is_whole) {
    return {fmt::format("imports `{}`, which no readable file defines", demangled(name)),
            "make every input readable first", false};
  }
  return {fmt::format("imports `{}`, which is not known to be pure", demangled(name)),
          "add the file that defines it to the inputs, or leave that work to the host"};
}

Complaint about_instruction(const Instruction& instruction) {
  const auto complaint = [&](std::string_view why, const char* fix) {
    return Complaint{fmt::format("runs `{}`, which {}", instruction.mnemonic, why), fix};
  };
  switch (instruction.hazard) {
    case Hazard::clock: return complaint("depends on the clock", use_timer);
    case Hazard::randomness: return complaint("gives random numbers", use_choose);
    case Hazard::processor:
      return complaint("depends on the processor", "decide when compiling, or in a setting");
    case Hazard::float_mode:
      return complaint("reads or sets the floating-point mode",
                       "round explicitly, or use integers");
    case Hazard::thread_storage: return about_thread_storage();
    default: return complaint("speaks to the operating system or the hardware", use_effect);
  }
}

Complaint about_variable(std::string_view verb, const Symbol* symbol, const Section* section) {
  const bool per_thread = section != nullptr && section->use == Section::Use::per_thread;
  const char* const kind = per_thread ? "thread-local" : "writable";
  if (symbol == nullptr || symbol->name.empty()) {
    return {fmt::format("{} {} data in section `{}`", verb, kind,
                        section != nullptr ? section->name : "COMMON"),
            keep_in_state};
  }
  // gcc numbers the static variables of C functions.
  std::string_view name = symbol->name;
  const size_t dot = name.find_last_not_of("0123456789");
  if (dot != std::string_view::npos && dot != 0 && name[dot] == '.') name = name.substr(0, dot);
  const bool holds_pointers =
      section != nullptr && section->relocation_at(symbol->location.offset) != nullptr;
  return {fmt::format("{} the {} variable `{}`", verb, kind, demangled(name)),
          holds_pointers ? "make it `const` itself, as in `const char* const names[]`, or keep it "
                           "in the state"
                         : keep_in_state};
}

Complaint about_thread_storage() { return {"uses thread-local storage", "keep it in the state"}; }

Complaint about_global_objects() {
  return {"constructs or destroys global variables when it is loaded",
          "make them `constexpr`, and do not include <iostream>"};
}

Complaint about_load_hook() {
  return {"runs when the object is loaded or unloaded",
          "remove the constructor or destructor; a node sets itself up on the start event"};
}

Complaint about_ifunc(std::string_view name) {
  return {name.empty() ? "picks a function when it is loaded (an ifunc)"
                       : fmt::format("picks `{}` when it is loaded (an ifunc)", demangled(name)),
          "remove `ifunc` or `target_clones`, and choose one version when compiling"};
}

std::optional<Complaint> about_instrumentation(const ElfObject& object) {
  for (const Instrumentation& each : instrumentations) {
    for (const std::string_view word : words_of(each.names)) {
      const auto is_sign = [&](const auto& part) { return matches(part.name, word); };
      const auto is_imported_sign = [&](const Symbol& symbol) {
        return symbol.home == Symbol::Home::undefined && is_sign(symbol);
      };
      if (std::ranges::any_of(object.symbols, is_imported_sign) ||
          std::ranges::any_of(object.sections, is_sign)) {
        return Complaint{fmt::format("was built with {}, which keeps global state", each.what),
                         fmt::format("build it without {}", each.flags)};
      }
    }
  }
  return std::nullopt;
}

Complaint about_opaque_code(std::string_view problem) {
  return {std::string(problem),
          "keep data out of code sections and code out of data, or build the file again", false};
}

Complaint about_code_model() {
  return {"computes addresses that cannot be followed once it is linked",
          "give the objects in place of the shared object, or build it without -mcmodel", false};
}

}  // namespace lockstep

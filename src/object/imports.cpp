#include "object/imports.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <unordered_set>

#include "object/dwarf.h"
#include "object/word_list.h"

namespace lockstep {
namespace {

// None of these reads the locale, errno or any other state.
constexpr std::string_view strings_and_integers =
    "memcpy memmove memset memcmp memchr memrchr mempcpy memccpy memmem rawmemchr __memcmpeq bcmp "
    "bcopy bzero explicit_bzero strlen strnlen strcmp strncmp strchr strrchr strchrnul strstr "
    "strspn strcspn strpbrk strcpy strncpy stpcpy stpncpy strcat strncat strlcpy strlcat strtok_r "
    "strsep wcslen wmemcpy wmemmove wmemset wmemcmp wmemchr bsearch abs labs llabs imaxabs div "
    "ldiv lldiv imaxdiv ffs ffsl ffsll htonl htons ntohl ntohs "
    "_ZSt11_Hash_bytesPKvmm __dynamic_cast";

// Each also with the suffixes f and l.
constexpr std::string_view mathematics =
    "fabs floor ceil trunc round lround llround fmod remainder fmin fmax fdim fma copysign ldexp "
    "frexp modf scalbn ilogb logb nextafter sqrt cbrt hypot pow exp exp2 expm1 log log2 log10 "
    "log1p sin cos sincos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc "
    "__fpclassify __isnan __isinf __finite __signbit";

constexpr std::string_view hardening =
    "_GLOBAL_OFFSET_TABLE_ .TOC. __stack_chk_fail __stack_chk_fail_local __stack_chk_guard "
    "__chk_fail __memcpy_chk __memmove_chk __memset_chk __mempcpy_chk __explicit_bzero_chk "
    "__strcpy_chk __strncpy_chk __stpcpy_chk __stpncpy_chk __strcat_chk __strncat_chk "
    "__strlcpy_chk __strlcat_chk";

// From libgcc and compiler-rt. Those with a `v` trap on overflow, for -ftrapv.
constexpr std::string_view arithmetic =
    "__ashlti3 __ashrti3 __lshrti3 __multi3 __divti3 __modti3 __udivti3 __umodti3 __divmodti4 "
    "__udivmodti4 __negti2 __cmpti2 __ucmpti2 __muldi3 __divdi3 __moddi3 __udivdi3 __umoddi3 "
    "__divmoddi4 __udivmoddi4 __mulosi4 __mulodi4 __muloti4 "
    "__absvsi2 __absvdi2 __absvti2 __addvsi3 __addvdi3 __addvti3 __subvsi3 __subvdi3 __subvti3 "
    "__mulvsi3 __mulvdi3 __mulvti3 __negvsi2 __negvdi2 __negvti2 "
    "__popcountsi2 __popcountdi2 __popcountti2 __paritysi2 __paritydi2 __parityti2 __clzsi2 "
    "__clzdi2 __clzti2 __ctzsi2 __ctzdi2 __ctzti2 __ffsdi2 __ffsti2 __clrsbdi2 __clrsbti2 "
    "__bswapsi2 __bswapdi2 __powisf2 __powidf2 __powixf2 __powitf2 "
    "__mulsc3 __muldc3 __mulxc3 __multc3 __divsc3 __divdc3 __divxc3 __divtc3 "
    "__floattisf __floattidf __floattixf __floatuntisf __floatuntidf __floatuntixf "
    "__fixsfti __fixdfti __fixxfti __fixunssfti __fixunsdfti __fixunsxfti "
    "__addtf3 __subtf3 __multf3 __divtf3 __negtf2 __eqtf2 __netf2 __lttf2 __letf2 __gttf2 __getf2 "
    "__unordtf2 __extendsftf2 __extenddftf2 __extendxftf2 __trunctfsf2 __trunctfdf2 __trunctfxf2 "
    "__floatsitf __floatditf __floattitf __floatunsitf __floatunditf __floatuntitf "
    "__fixtfsi __fixtfdi __fixtfti __fixunstfsi __fixunstfdi __fixunstfti "
    "__extendhfsf2 __extendhfdf2 __truncsfhf2 __truncdfhf2 __gnu_h2f_ieee __gnu_f2h_ieee "
    "__aeabi_idiv __aeabi_uidiv __aeabi_idivmod __aeabi_uidivmod __aeabi_ldivmod __aeabi_uldivmod";

// The checker reports reaching one of these as a violation.
constexpr std::string_view endings =
    "abort exit _exit _Exit quick_exit __assert_fail __assert_perror_fail __assert "
    "_ZSt9terminatev _ZSt21__glibcxx_assert_failPKciS0_S0_ _ZNSt3__122__libcpp_verbose_abortEPKcz "
    "__cxa_pure_virtual __cxa_deleted_virtual __cxa_bad_cast __cxa_bad_typeid "
    "__cxa_throw_bad_array_new_length __cxa_call_unexpected __cxa_call_terminate";

constexpr std::string_view exceptions =
    "__cxa_allocate_exception __cxa_free_exception __cxa_throw __cxa_rethrow __cxa_begin_catch "
    "__cxa_end_catch __cxa_get_exception_ptr _Unwind_Resume __gxx_personality_v0 "
    "__gcc_personality_v0 _ZTVN10__cxxabiv117__class_type_infoE "
    "_ZTVN10__cxxabiv120__si_class_type_infoE _ZTVN10__cxxabiv121__vmi_class_type_infoE "
    "_ZTVN10__cxxabiv116__enum_type_infoE _ZTVN10__cxxabiv119__pointer_type_infoE "
    "_ZTVN10__cxxabiv120__function_type_infoE";

constexpr std::string_view exception_classes =
    "exception logic_error domain_error invalid_argument length_error out_of_range runtime_error "
    "range_error overflow_error underflow_error bad_alloc bad_array_new_length bad_cast "
    "bad_function_call bad_optional_access bad_variant_access";

std::unordered_set<std::string> harmless_names() {
  std::unordered_set<std::string> names;
  for (const std::string_view list :
       {strings_and_integers, hardening, arithmetic, endings, exceptions}) {
    for (const std::string_view name : words_of(list)) names.emplace(name);
  }
  for (const std::string_view name : words_of(mathematics)) {
    for (const char* suffix : {"", "f", "l"}) names.insert(std::string(name) + suffix);
  }
  for (const std::string_view name : words_of(exception_classes)) {
    const std::string mangled = fmt::format("St{}{}", name.size(), name);
    names.insert({"_ZTV" + mangled, "_ZNK" + mangled + "4whatEv"});
    // Made from a C string or a copy, and destroyed.
    for (const char* member :
         {"C1EPKc", "C2EPKc", "C1ERKS_", "C2ERKS_", "C1EOS_", "C2EOS_", "D0Ev", "D1Ev", "D2Ev"}) {
      names.insert("_ZN" + mangled + member);
    }
  }
  return names;
}

// std::__throw_out_of_range and its kin.
bool is_throw_helper(std::string_view name) {
  if (!name.starts_with("_ZSt")) return false;
  const size_t after_length = name.find_first_not_of("0123456789", 4);
  return after_length != std::string_view::npos &&
         name.substr(after_length).starts_with("__throw_");
}

}  // namespace

bool is_harmless_import(std::string_view name, std::string_view user) {
  static const std::unordered_set<std::string> harmless = harmless_names();
  const bool is_type_information = name.starts_with("_ZTI") || name.starts_with("_ZTS");
  // Every class with a virtual destructor has a deleting one, which nothing calls without `new`.
  const bool is_idle_delete =
      name.starts_with("_ZdlPv") && user.substr(0, user.find('.')).ends_with("D0Ev");
  return is_type_information || is_idle_delete || is_throw_helper(name) ||
         harmless.contains(std::string(name));
}

std::string refusal_of(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> reasons = {{
      {"pthread_* thrd_* cnd_* sem_* clone fork _ZNSt6thread* _ZNSt18condition_variable*",
       "is for threads; a step runs alone"},
      {"socket socketpair connect bind listen accept* send* recv* getaddrinfo poll select epoll_*",
       "is for real sockets; send with `lockstep_send`"},
      {"open* __open* creat* fopen* fread fgets fclose read pread* write* pwrite* fsync fdatasync "
       "close stat* fstat* unlink rename mkdir _ZNSt13basic_filebuf*",
       "is for real files; write with `lockstep_persist` or `lockstep_write_now`"},
      {"sleep usleep nanosleep", "waits in real time; arm a timer"},
  }};
  const auto* const reason = std::ranges::find_if(
      reasons, [&](const auto& entry) { return is_listed(name, entry.first); });
  return fmt::format("reaches `{}`, which {}", demangled(name),
                     reason != reasons.end()
                         ? reason->second
                         : "Lockstep does not control; link its library, or define it yourself");
}

bool is_startup_import(std::string_view name) {
  return is_listed(name,
                   "_ITM_registerTMCloneTable _ITM_deregisterTMCloneTable __cxa_finalize "
                   "__gmon_start__");
}

}  // namespace lockstep

#include "emit/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lockstep::emit {
namespace {

// The keywords of C and C++, and the macros in lower case of compilers and of common headers.
constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " contract_assert decltype default defined delete do double dynamic_cast else enum explicit"
    " export extern false float for friend goto if inline int long mutable namespace new noexcept"
    " not not_eq nullptr operator or or_eq private protected public register reinterpret_cast"
    " requires restrict return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof typeof_unqual union"
    " unsigned using virtual void volatile wchar_t while xor xor_eq"
    " assert assert_perror basename complex d_fileno errno h_addr h_errno i386 imaginary jmp_buf"
    " linux math_errhandling noreturn offsetof sched_priority st_atime st_ctime st_mtime stderr"
    " stdin stdout unix L_ctermid L_cuserid L_tmpnam P_tmpdir ";

bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool could_be_taken(const std::string& name) {
  const bool like_macro = is_upper(name[0]) && std::ranges::none_of(name, is_lower);
  const auto begins = [&](const char* start) { return name.starts_with(start); };
  return like_macro || name.ends_with("_t") ||
         std::ranges::any_of(std::array{"PRI", "SCN", "M_", "sa_", "si_", "s6_"}, begins) ||
         keywords.find(' ' + name + ' ') != std::string_view::npos;
}

// What no suffix can mend.
std::string with_safe_start(std::string name) {
  if (name.empty() || is_digit(name[0])) return "_" + name;
  const bool is_reserved = name[0] == '_' && (name[1] == '_' || is_upper(name[1]));
  if (is_reserved || name.starts_with("lockstep_") || name.starts_with("LOCKSTEP_")) {
    return "my_" + name;
  }
  return name;
}

template <class IsFree>
std::string unique(std::string_view wanted, std::unordered_map<std::string, int>& taken,
                   const IsFree& is_free) {
  std::string stem = with_safe_start(identifier(wanted));
  if (could_be_taken(stem)) stem += '_';
  std::string name = stem;
  while (taken.contains(name) || !is_free(name)) {
    const int number = ++taken.try_emplace(stem, 1).first->second;
    name = fmt::format("{}{}{}", stem, stem.ends_with('_') ? "" : "_", number);
  }
  taken.emplace(name, 1);
  return name;
}

}  // namespace

std::string identifier(std::string_view name) {
  std::string result;
  for (const char byte : name) {
    if (is_upper(byte) || is_lower(byte) || is_digit(byte) || byte == '_') {
      result += byte;
    } else if (byte & 0x80) {
      result += fmt::format("x{:02x}", static_cast<unsigned char>(byte));
    } else if (!result.ends_with('_')) {
      result += '_';
    }
  }
  return result;
}

Names::Names(std::string_view program) : prefix_(std::string(program) + '_') {
  if (prefix_[0] == '_') prefix_.insert(0, "my");
}

std::string Names::global(std::string_view name) {
  return unique(name, globals_, [&](const std::string& each) { return !inner_.contains(each); });
}

Scope::Scope(Names& names, std::initializer_list<const char*> reserved) : names_(&names) {
  for (const char* name : reserved) taken_.emplace(name, 1);
}

std::string Scope::add(std::string_view name) {
  const auto is_free = [&](const std::string& each) { return !names_->globals_.contains(each); };
  return *names_->inner_.insert(unique(name, taken_, is_free)).first;
}

}  // namespace lockstep::emit

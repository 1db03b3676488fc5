#include "hosted/link_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "hosted/serving.h"
#include "object/dwarf.h"
#include "object/imports.h"
#include "object/word_list.h"

namespace lockstep::hosted {
namespace {

// These touch nothing but their arguments. No stream can be made, so those that print meet only
// the three that discard. The last few are the linker's own, and the sanitizer's.
constexpr std::string_view left_to_loader =
    "_ZSt18_Rb_tree_* _ZSt28_Rb_tree_* _ZSt29_Rb_tree_* _ZNSt8__detail15_List_node_base* "
    "_ZNKSt8__detail20_Prime_rehash_policy* _ZNSaIcE* _ZNSt19_Sp_make_shared_tag* _ZSt7nothrow "
    "_ZNSt13runtime_error* _ZNSt11logic_error* _ZNSt16invalid_argument* _ZNSt12out_of_range* "
    "_ZNSols* _ZNSo9_M_insert* _ZNSo3putEc _ZNSo5flushEv _ZNSo5writeEPKcl _ZSt16__ostream_insert* "
    "_ZStlsI* _ZSt4endl* _ZSt5flush* _ZNKSt5ctypeIcE13_M_widen_initEv _ZNKSt5ctypeIcE8do_widenEc "
    "_ZNSt9basic_iosIcSt11char_traitsIcEE5clear* strcasecmp strncasecmp tolower toupper isalnum "
    "isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit "
    "_setjmp longjmp _longjmp __longjmp_chk __start_* __stop_* __asan_*";

// Those that `stub_text` always defines.
constexpr std::string_view variables =
    "lockstep_hosted_layout __dso_handle __libc_single_threaded stdout stderr _ZSt4cout _ZSt4cerr "
    "_ZSt4clog";

bool is_refused(std::string_view name) {
  return stand_in_for(name) == nullptr && !is_harmless_import(name, "") && !is_string_code(name) &&
         !is_listed(name, left_to_loader) && !is_listed(name, variables);
}

// The fields of HostedLayout, and what they lead to.
constexpr std::string_view frame = R"(
  .macro define name
  .globl \name
  .hidden \name
\name:
  .endm
  .section .note.GNU-stack, "", @progbits
  .bss
  .balign 16
.Lledger: .zero {ledger}
  .balign 16
  .irp name, _ZSt4cout, _ZSt4cerr, _ZSt4clog
  define \name
  .zero 512
  .endr
  .section .rodata
  .balign 8
  .irp name, __dso_handle, __libc_single_threaded, stdout, stderr
  define \name
  .quad 1
  .endr
{names}
  .section .lockstep_fence, "a"
  .balign 4096
.Lfence:
{fence}
  .balign 4096
  .text
{jumps}
  .section .data.rel.ro, "aw"
  .balign 8
  .globl lockstep_hosted_layout
lockstep_hosted_layout:
  .quad lockstep_constructors, lockstep_constructors_end, .Lledger
  .quad _ZSt4cout, _ZSt4cerr, _ZSt4clog, .Lfence
  .quad .Lrefused, (.Lcaptured - .Lrefused) / 8, .Lcaptured, (.Lend - .Lcaptured) / 16
.Lrefused:
{refused}
.Lcaptured:
{captured}
.Lend:
)";

}  // namespace

bool is_string_code(std::string_view name) {
  return is_listed(name,
                   "_ZNSt7__cxx1112basic_stringIc* _ZNKSt7__cxx1112basic_stringIc* _ZStplIc*");
}

std::string stub_text(const std::set<std::string>& imports) {
  std::string names;
  std::string fence;
  std::string jumps;
  std::string refused;
  std::string captured;
  size_t index = 0;
  for (const std::string& name : imports) {
    const bool is_captured = stand_in_for(name) != nullptr;
    if (!is_captured && !is_refused(name)) continue;
    if (!std::ranges::all_of(name, [](unsigned char letter) {
          return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '$';
        })) {
      throw Error(fmt::format("cannot redirect the import `{}`", printable(name)));
    }
    const std::string label = fmt::format(".globl \"{0}\"\n.hidden \"{0}\"\n\"{0}\":", name);
    names += fmt::format(".Lname{}: .asciz \"{}\"\n", ++index, name);
    if (is_captured) {
      jumps += fmt::format("{} jmp *.Ltarget{}(%rip)\n", label, index);
      captured += fmt::format(".quad .Lname{0}\n.Ltarget{0}: .quad 0\n", index);
    } else {
      fence += fmt::format("{} .zero {}\n", label, HostedLayout::fence_bytes);
      refused += fmt::format(".quad .Lname{}\n", index);
    }
  }
  return fmt::format(frame, fmt::arg("ledger", sizeof(HostedLayout::Ledger)),
                     fmt::arg("names", names), fmt::arg("fence", fence), fmt::arg("jumps", jumps),
                     fmt::arg("refused", refused), fmt::arg("captured", captured));
}

// Priorities below 100 are a sanitizer's, which would put traps between the globals. The version
// keeps the sealed copy from sharing an inline variable with the first.
std::string_view script_text() {
  return R"(
VERSION { { global: lockstep_model_*; lockstep_hosted; lockstep_hosted_layout; local: *; }; }
SECTIONS {
  /DISCARD/ : { *(.init_array.000?? .init_array.? .fini_array .fini_array.*) }
  .lockstep_constructors : {
    HIDDEN(lockstep_constructors = .);
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array))
    HIDDEN(lockstep_constructors_end = .);
  }
} INSERT BEFORE .dynamic;
)";
}

std::string link_version() {
  std::string version =
      fmt::format("{}{}{}{}", sizeof(HostedLayout::Ledger), frame, script_text(), left_to_loader);
  for (const auto& [name, target] : stand_ins().by_name) version += name;
  return version;
}

std::string refusal_note(const std::set<std::string>& imports) {
  std::vector<std::string> names;
  for (const std::string& name : imports) {
    if (is_refused(name)) names.push_back(fmt::format("`{}`", demangled(name)));
  }
  return names.empty() ? "" : "imports that a step fails by reaching: " + joined(names);
}

}  // namespace lockstep::hosted

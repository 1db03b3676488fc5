#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "object/elf_object.h"
#include "object/x86.h"

namespace lockstep {

// The words of a finding. `problem` starts with a verb, whose subject is the function, the constant
// or the object to blame.
struct Complaint {
  std::string problem;
  std::string fix;
  bool is_impurity = true;  // Otherwise the gate cannot tell.
};

// Unless the set is whole, a file that could not be read may define the name.
Complaint about_import(std::string_view name, bool set_is_whole);
Complaint about_instruction(const Instruction& instruction);

// `verb` is "uses" or "defines". `symbol` may be null, and so may `section` for a common symbol.
Complaint about_variable(std::string_view verb, const Symbol* symbol, const Section* section);
Complaint about_thread_storage();
Complaint about_load_hook();
Complaint about_global_objects();
Complaint about_ifunc(std::string_view name);

// Nothing unless the object was built with a sanitizer, coverage or profiling.
std::optional<Complaint> about_instrumentation(const ElfObject& object);

Complaint about_opaque_code(std::string_view problem);
Complaint about_code_model();

}  // namespace lockstep

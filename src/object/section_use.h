#pragma once

#include <gelf.h>

#include <initializer_list>
#include <string_view>

#include "object/elf_object.h"

namespace lockstep {

// Whether the linker would gather the section under one of the names, as it does `.text.step` under
// `.text`.
bool is_named(std::string_view name, std::initializer_list<std::string_view> families);

Section::Use use_of(const GElf_Shdr& header, std::string_view name, bool is_shared);

}  // namespace lockstep

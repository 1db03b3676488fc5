#pragma once

#include <gelf.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace lockstep {

using ElfHandle = std::unique_ptr<Elf, int (*)(Elf*)>;

// Null if libelf refuses the image, which must outlive the result.
inline ElfHandle open_elf(std::string& image) {
  static const unsigned version = elf_version(EV_CURRENT);
  CHECK(version != EV_NONE);
  return {elf_memory(image.data(), image.size()), elf_end};
}

// Throws an Error whose message completes the sentence "the file ...".
inline void require_intact(bool condition, std::string_view part) {
  if (!condition) throw Error("is truncated or damaged in its " + std::string(part));
}

}  // namespace lockstep

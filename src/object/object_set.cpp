#include "object/object_set.h"

#include <ar.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <unordered_set>
#include <utility>

#include "base/files.h"
#include "object/elf_handle.h"

namespace lockstep {
namespace {

bool is_bitcode(std::string_view image) {
  return image.starts_with("BC\xc0\xde") || image.starts_with("\xde\xc0\x17\x0b");
}

std::string fix_for_unreadable(std::string_view problem) {
  if (problem.find("-flto") != std::string_view::npos) return "compile it with -fno-lto";
  if (problem.find("thin") != std::string_view::npos) {
    return "give its objects themselves, or make it without `ar T`";
  }
  if (problem.find("damaged") != std::string_view::npos) return "build it again";
  return "give the ELF objects (.o), archives (.a) or shared objects (.so) as the compiler made "
         "them";
}

}  // namespace

ObjectSet::ObjectSet(const std::vector<GateInput>& inputs, std::vector<GateFinding>& unreadable)
    : unreadable_(unreadable) {
  for (const GateInput& input : inputs) {
    add_file(input.label.empty() ? input.path.string() : input.label, read_file(input.path), false);
  }
  index_symbols();
  if (models_.empty()) {
    for (Member& member : members_) member.is_linked = true;
  } else {
    link_needed_members();
  }
}

void ObjectSet::add_file(const std::string& label, std::string image, bool in_archive) {
  try {
    if (image.starts_with(ELFMAG)) {
      members_.push_back({label, ElfObject::parse(std::move(image)), !in_archive});
    } else if (image.starts_with(ARMAG) && !in_archive) {
      add_archive(label, image);
    } else if (image.starts_with("!<thin>\n")) {
      throw Error("is a thin archive, which only names other files");
    } else if (is_bitcode(image)) {
      throw Error("is LLVM bitcode, as -flto makes, and not machine code");
    } else {
      throw Error(image.empty() ? "is empty" : "is not an ELF object");
    }
  } catch (const Error& error) {
    is_whole_ = false;
    unreadable_.push_back({.object = label,
                           .problem = fmt::format("the file {}", error.what()),
                           .fix = fix_for_unreadable(error.what())});
  }
}

// libelf takes damage for the end of the archive, so the members must add up to the whole file.
void ObjectSet::add_archive(const std::string& label, std::string& image) {
  const ElfHandle archive = open_elf(image);
  require_intact(archive != nullptr, "header");
  size_t end = SARMAG;
  bool has_index = false;
  for (Elf_Cmd command = ELF_C_READ_MMAP; command != ELF_C_NULL && end < image.size();) {
    const ElfHandle member(elf_begin(-1, command, archive.get()), elf_end);
    const Elf_Arhdr* const header = elf_getarhdr(member.get());
    require_intact(header != nullptr, "list of members");
    const size_t start = end + sizeof(ar_hdr);
    require_intact(start <= image.size(), "list of members");
    // libelf cuts the size of the last member down to what is left of the file.
    const size_t size = std::strtoull(&image[end + offsetof(ar_hdr, ar_size)], nullptr, 10);
    require_intact(size == static_cast<size_t>(header->ar_size) && size <= image.size() - start,
                   "last member");
    const std::string_view name = header->ar_name;
    if (name == "/" || name == "/SYM64/") {
      has_index = true;
    } else if (name != "//") {
      add_file(fmt::format("{}({})", label, name), image.substr(start, size), true);
    }
    end = start + size + (size % 2);
    command = elf_next(member.get());
  }
  require_intact(end >= image.size(), "list of members");
  if (!has_index) return;
  size_t count = 0;
  const Elf_Arsym* const index = elf_getarsym(archive.get(), &count);
  require_intact(index != nullptr, "index");
  for (const Elf_Arsym& entry : std::span(index, count)) {
    require_intact(entry.as_off < image.size(), "list of members");
  }
}

void ObjectSet::index_symbols() {
  for (uint32_t member = 0; member < members_.size(); ++member) {
    for (const Symbol& symbol : elf(member).symbols) {
      if (!symbol.is_global || symbol.home == Symbol::Home::undefined) continue;
      definitions_[symbol.name].push_back({member, &symbol});
      const bool is_code = symbol.type == STT_FUNC;
      if (symbol.name.starts_with("lockstep_model_") && !is_code) {
        models_.push_back({member, &symbol});
      }
    }
  }
}

// A member of an archive is linked, and its constructors run, if any linked object names it, even
// from a function that no model reaches. Taking every such member covers any order of the inputs.
void ObjectSet::link_needed_members() {
  for (const Definition& model : models_) members_[model.member].is_linked = true;
  std::vector<uint32_t> pending;
  for (uint32_t member = 0; member < members_.size(); ++member) {
    if (members_[member].is_linked) pending.push_back(member);
  }
  std::unordered_set<std::string_view> seen;
  while (!pending.empty()) {
    const ElfObject& object = elf(pending.back());
    pending.pop_back();
    for (const Symbol& symbol : object.symbols) {
      const bool is_open =
          symbol.home == Symbol::Home::undefined || symbol.home == Symbol::Home::common;
      if (!is_open || !seen.insert(symbol.name).second) continue;
      for (const Definition& definition : definitions(symbol.name)) {
        if (std::exchange(members_[definition.member].is_linked, true)) continue;
        pending.push_back(definition.member);
      }
    }
  }
  for (auto& [name, list] : definitions_) {
    std::erase_if(list, [&](const Definition& each) { return !members_[each.member].is_linked; });
  }
}

const std::vector<Definition>& ObjectSet::definitions(std::string_view name) const {
  static const std::vector<Definition> none;
  const auto found = definitions_.find(name);
  return found == definitions_.end() ? none : found->second;
}

}  // namespace lockstep

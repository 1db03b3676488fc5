#include "object/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "object/dwarf_index.h"
#include "object/source_map.h"
#include "object/word_list.h"

namespace lockstep {
namespace {

constexpr std::string_view initialisers =
    "_GLOBAL__* _Z41__static_initialization* __cxx_global_var_init*";

// The debug information of one object, by section and offset.
class Sources {
 public:
  explicit Sources(const ElfObject& object)
      : object_(object),
        image_(*object.image),
        file_(DwarfFile::open_image(image_)),
        map_(file_.units()) {}

  CodePlace place_of(Location location) {
    const std::optional<uint64_t> address = address_of(location);
    if (!address) return {};
    if (object_.sections[location.section].use == Section::Use::code) {
      return map_.place_of(*address);
    }
    if (!index_) index_.emplace(file_.units());
    const std::vector<Die> variables = index_->variables_at(*address);
    return {.place = variables.empty() ? "" : place_of_declaration(variables.front())};
  }

 private:
  std::optional<uint64_t> address_of(Location location) {
    GElf_Addr bias = 0;
    GElf_Shdr header;
    Elf* const elf = dwfl_module_getelf(file_.module(), &bias);
    if (gelf_getshdr(elf_getscn(elf, location.section), &header) == nullptr) return {};
    return header.sh_addr + location.offset;
  }

  const ElfObject& object_;
  std::string image_;
  DwarfFile file_;
  SourceMap map_;
  std::optional<DwarfIndex> index_;
};

// Without the suffix of a copy or a part that the optimiser made, such as `.cold`.
std::string function_name(std::string_view symbol) {
  return demangled(symbol.substr(0, symbol.find('.', 1)));
}

}  // namespace

void Findings::blame(const Spot& spot, Complaint complaint) {
  const Symbol* const culprit = objects_.elf(spot.member).symbol_covering(spot.location);
  // Whatever these functions of the compiler's do, the user's mistake is to need them.
  if (culprit != nullptr && complaint.is_impurity && is_listed(culprit->name, initialisers)) {
    blame_object(spot.member, about_global_objects());
  } else {
    add({spot.member, spot.location, culprit, std::move(complaint)});
  }
}

void Findings::blame_object(uint32_t member, Complaint complaint,
                            std::optional<Location> variable) {
  add({member, variable, nullptr, std::move(complaint)});
}

void Findings::condemn(uint32_t member, Complaint complaint) {
  blame_object(member, std::move(complaint));
  condemned_.insert(member);
}

void Findings::add(Entry entry) {
  if (condemned_.contains(entry.member)) return;
  if (!seen_.emplace(entry.member, entry.culprit, entry.complaint.problem).second) return;
  entries_.push_back(std::move(entry));
}

void Findings::write_to(GateReport& report) {
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::tie(entry.member, entry.location, entry.complaint.problem);
  });
  std::optional<Sources> sources;
  for (size_t i = 0; i < entries_.size(); ++i) {
    auto& [member, location, culprit, complaint] = entries_[i];
    const ElfObject& object = objects_.elf(member);
    if (i == 0 || member != entries_[i - 1].member) sources.emplace(object);
    const bool in_code = location && object.sections[location->section].use == Section::Use::code;
    const Symbol* const constant = in_code ? nullptr : culprit;
    CodePlace source;
    if (location) source = sources->place_of(constant != nullptr ? constant->location : *location);

    GateFinding finding{
        .object = objects_.members()[member].label,
        .function = source.symbol.empty() ? source.function : function_name(source.symbol),
        .place = source.place,
        .problem = std::move(complaint.problem),
        .fix = std::move(complaint.fix)};
    if (in_code && finding.function.empty() && culprit != nullptr) {
      finding.function = function_name(culprit->name);
    }
    if (finding.function.empty()) {
      finding.problem =
          constant != nullptr
              ? fmt::format("the constant `{}` {}", demangled(constant->name), finding.problem)
              : "the object " + finding.problem;
    }
    (complaint.is_impurity ? report.impurities : report.uninspectable)
        .push_back(std::move(finding));
  }
}

}  // namespace lockstep

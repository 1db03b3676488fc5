#include "object/gate.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "object/imports.h"
#include "object/walk.h"

namespace lockstep {
namespace {

using Use = Section::Use;

constexpr size_t most_findings_shown = 40;

// What the unwinder and the C runtime keep in writable sections. Code that uses one is reported.
bool is_toolchain_variable(const ElfObject& object, const Symbol& symbol) {
  return symbol.name.starts_with("DW.ref.") ||
         (object.is_shared && (symbol.name == "__dso_handle" ||
                               (symbol.name.starts_with("completed.") && symbol.size == 1)));
}

// The same without their names: each is a relocated pointer, apart from one padded flag.
uint64_t toolchain_bytes(const ElfObject& object, const Section& section) {
  const bool has_flag = object.is_shared && section.name == ".bss";
  return (section.relocations.size() + (has_flag ? 1 : 0)) * object.pointer_size;
}

class Gate {
 public:
  Gate(const std::vector<GateInput>& inputs, GateReport& report)
      : report_(report),
        objects_(inputs, report.uninspectable),
        findings_(objects_),
        walk_(objects_, findings_) {}

  void run() {
    const bool judges_all = objects_.models().empty();
    std::vector<uint32_t> linked;
    for (uint32_t member = 0; member < objects_.members().size(); ++member) {
      if (objects_.members()[member].is_linked) linked.push_back(member);
    }
    for (const uint32_t member : linked) judge_loading(member);
    for (const uint32_t member : linked) {
      const ElfObject& object = objects_.elf(member);
      if (!object.is_x86_64) note_architecture(object);
      if (!object.is_x86_64 && object.is_shared) judge_all_imports(member);
      if (judges_all) walk_.add_whole_member(member);
    }
    for (const Definition& model : objects_.models()) walk_.add_root(model);
    if (objects_.is_hosted()) walk_.add_root(objects_.definitions("lockstep_hosted").front());
    walk_.run();
    // Once linked, an address folded from `counts[i - 900]` no longer tells its section.
    for (const uint32_t member : linked) {
      if (objects_.is_hosted()) break;
      if (judges_all || objects_.elf(member).is_shared) judge_all_variables(member);
    }
    findings_.write_to(report_);
    report_.functions = walk_.functions();
    report_.imports = std::move(walk_.imports);
  }

 private:
  void judge_loading(uint32_t member) {
    const ElfObject& object = objects_.elf(member);
    if (auto complaint = about_instrumentation(object)) {
      findings_.condemn(member, *std::move(complaint));
    }
    if (objects_.is_hosted()) {
      walk_.add_load_hooks(member);
    } else {
      for (const Location hook : walk_.startup(member).hooks) {
        findings_.blame({member, hook}, about_load_hook());
      }
    }
    for (const Symbol& symbol : object.symbols) {
      if (symbol.type != STT_GNU_IFUNC || symbol.home != Symbol::Home::section) continue;
      findings_.blame({member, symbol.location}, about_ifunc(symbol.name));
    }
    for (const Section& section : object.sections) {
      for (const Relocation& relocation : section.relocations) {
        if (relocation.type != object.architecture.ifunc_relocation) continue;
        findings_.blame_object(member, about_ifunc(""));
      }
    }
  }

  // For linked code that cannot be decoded, where nothing shows which function uses what.
  void judge_all_imports(uint32_t member) {
    for (const Symbol& symbol : objects_.elf(member).symbols) {
      if (!symbol.is_global || symbol.home != Symbol::Home::undefined) continue;
      for (const Definition& definition : objects_.definitions(symbol.name)) {
        walk_.add_root(definition);
      }
      if (objects_.definitions(symbol.name).empty() && !is_startup_import(symbol.name) &&
          !is_harmless_import(symbol.name, "")) {
        findings_.blame_object(member, about_import(symbol.name, objects_.is_whole()));
      }
    }
  }

  void judge_all_variables(uint32_t member) {
    const ElfObject& object = objects_.elf(member);
    for (const Symbol& symbol : object.symbols) {
      if (symbol.home != Symbol::Home::common || walk_.has_blamed(symbol)) continue;
      findings_.blame_object(member, about_variable("defines", &symbol, nullptr));
    }
    for (const Section& section : object.sections) {
      if (section.use == Use::writable || section.use == Use::per_thread) {
        judge_variables_in(member, section);
      }
    }
  }

  void judge_variables_in(uint32_t member, const Section& section) {
    const ElfObject& object = objects_.elf(member);
    bool is_reported = walk_.has_blamed(section);
    for (const uint32_t index : section.sized_symbols) {
      const Symbol& symbol = object.symbols[index];
      if (is_toolchain_variable(object, symbol)) continue;
      is_reported = true;
      if (walk_.has_blamed(symbol)) continue;
      findings_.blame_object(member, about_variable("defines", &symbol, &section), symbol.location);
    }
    if (!is_reported && section.size > toolchain_bytes(object, section)) {
      findings_.blame_object(member, about_variable("defines", nullptr, &section));
    }
  }

  void note_architecture(const ElfObject& object) {
    std::string note = fmt::format(
        "the instructions of {} code, which could read a clock or call the system directly",
        object.architecture.name);
    if (std::ranges::find(report_.not_inspected, note) == report_.not_inspected.end()) {
      report_.not_inspected.push_back(std::move(note));
    }
  }

  GateReport& report_;
  ObjectSet objects_;
  Findings findings_;
  Walk walk_;
};

std::string place_of(const GateFinding& finding) {
  if (finding.place.empty()) return finding.object;
  if (finding.place.starts_with(finding.object + ":")) return finding.place;
  return fmt::format("{}, in {}", finding.place, finding.object);
}

void append_findings(std::string& text, std::string_view heading,
                     std::span<const GateFinding> findings) {
  const size_t shown = std::min(findings.size(), most_findings_shown);
  for (const GateFinding& finding : findings.first(shown)) {
    text += fmt::format("{}: {}{}\n  --> {}\n  fix: {}\n", heading,
                        finding.function.empty() ? "" : "`" + finding.function + "` ",
                        finding.problem, place_of(finding), finding.fix);
  }
  if (shown < findings.size()) {
    text += fmt::format("{}: and {} more\n", heading, grouped(findings.size() - shown));
  }
}

}  // namespace

int GateReport::exit_code() const {
  if (!impurities.empty()) return 1;
  return uninspectable.empty() ? 0 : 2;
}

GateReport run_gate(const std::vector<GateInput>& inputs) {
  GateReport report;
  Gate(inputs, report).run();
  return report;
}

std::string to_text(const GateReport& report) {
  std::string text;
  append_findings(text, "impure", report.impurities);
  append_findings(text, "cannot inspect", report.uninspectable);
  for (const std::string& note : report.not_inspected) text += "not inspected: " + note + "\n";
  if (report.exit_code() == 0) {
    text += fmt::format("no impurity found in {}\n", counted(report.functions, "function"));
  }
  return text;
}

}  // namespace lockstep

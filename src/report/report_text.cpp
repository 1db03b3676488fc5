#include <fmt/format.h>

#include <algorithm>

#include "base/resources.h"
#include "base/text.h"
#include "report/report.h"

namespace lockstep {
namespace {

// A longer trace is shown by its two ends.
constexpr size_t max_steps_shown = 200;
constexpr size_t max_changes_shown = 24;

enum class Ink : uint8_t { plain = 0, bold = 1, faint = 2, red = 31, green = 32, yellow = 33 };

class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  void line(Ink ink, std::string_view words) {
    const bool inked = colour_ && ink != Ink::plain;
    text += inked ? fmt::format("\x1b[{}m{}\x1b[0m\n", static_cast<int>(ink), printable(words))
                  : printable(words) + "\n";
  }

  void gap() {
    if (!text.empty() && !text.ends_with("\n\n")) text += '\n';
  }

  void list(std::string_view title, const std::vector<std::string>& items) {
    if (items.empty()) return;
    gap();
    line(Ink::plain, title);
    for (const std::string& item : items) line(Ink::plain, "  - " + item);
  }

  std::string text;

 private:
  bool colour_;
};

std::string bounds_of(const Options& options) {
  std::vector<std::string> parts;
  if (options.nodes) {
    const Network network = options.network.value_or(Network::tcp);
    const bool links = network == Network::tcp || network == Network::fifo;
    std::vector<std::string> budgets;
    if (network != Network::set) {
      budgets.push_back(counted(options.drops.value_or(0), links ? "reset" : "lost message"));
    }
    if (network == Network::bag) budgets.push_back(counted(options.dups.value_or(0), "duplicate"));
    budgets.push_back(counted(options.crashes.value_or(0), "crash", "crashes"));
    if (options.crashes > 0U) {
      budgets.back() += fmt::format(" keeping any {} of the pending writes",
                                    name_of(options.crash_keeps.value_or(CrashKeeps::subset)));
    }
    budgets.push_back(counted(options.retries.value_or(0), "retry", "retries"));
    parts.push_back(
        fmt::format("{} on a {} network", counted(*options.nodes, "node"), name_of(network)));
    parts.push_back("up to " + joined(budgets));
  }
  std::vector<std::string> settings;
  settings.reserve(options.settings.size());
  for (const auto& [name, value] : options.settings) {
    settings.push_back(fmt::format("{}={}", name, value));
  }
  if (!settings.empty()) parts.push_back(joined(settings));
  return parts.empty() ? "one shared state" : joined(parts, "; ");
}

// The parts of a world that the action and its effects do not already tell.
Value own_parts(const Value& holder) {
  Value kept;
  std::ranges::copy_if(holder.items, std::back_inserter(kept.items), [](const Value& part) {
    return part.name == "state" || part.name == "disk" || part.name == "map" ||
           part.name == "history";
  });
  return kept;
}

std::span<const Value> nodes_of(const Value& world) {
  const bool has_nodes = !world.items.empty() && world.items.front().name == "nodes";
  return has_nodes ? std::span(world.items.front().items) : std::span<const Value>();
}

void write_first_world(Page& page, const Value& world) {
  const auto nodes = nodes_of(world);
  for (size_t first = 0, last = 0; first < nodes.size(); first = last) {
    while (last < nodes.size() && nodes[last] == nodes[first]) ++last;
    const std::string who =
        last - first == 1
            ? fmt::format("node {}", first)
            : fmt::format("nodes {} {} {}", first, last - first == 2 ? "and" : "to", last - 1);
    for (const Value& part : nodes[first].items) {
      if (part.text.empty() && part.items.empty()) continue;
      page.line(Ink::faint, fmt::format("        {}: {} = {}", who, part.name, to_text(part)));
    }
  }
  for (const Value& part : own_parts(world).items) {
    if (part.text.empty() && part.items.empty()) continue;
    page.line(Ink::faint, fmt::format("        {} = {}", part.name, to_text(part)));
  }
}

void write_changes(Page& page, const Value& before, const Value& after) {
  std::vector<Change> all;
  for (size_t node = 0; node < nodes_of(after).size(); ++node) {
    std::ranges::move(changes(own_parts(nodes_of(before)[node]), own_parts(nodes_of(after)[node])),
                      std::back_inserter(all));
  }
  std::ranges::move(changes(own_parts(before), own_parts(after)), std::back_inserter(all));
  for (const auto& [path, was, is] :
       std::span(all).first(std::min(all.size(), max_changes_shown))) {
    const std::string_view name = std::string_view(path).substr(path.starts_with("state.") ? 6 : 0);
    page.line(Ink::yellow, fmt::format("        {}: {} → {}", name, was.empty() ? "none" : was,
                                       is.empty() ? "none" : is));
  }
  if (all.size() > max_changes_shown) {
    page.line(Ink::faint, fmt::format("        and {} more", all.size() - max_changes_shown));
  }
}

void write_trace(Page& page, const Outcome& outcome) {
  const Trace& trace = outcome.trace;
  const size_t count = trace.steps.size();
  page.gap();
  if (count != 0) {
    const bool refutes = outcome.verdict == Verdict::violation;
    page.line(Ink::bold, fmt::format("{} ({}):",
                                     !refutes         ? "Trace"
                                     : trace.shortest ? "Shortest counterexample"
                                                      : "Counterexample",
                                     counted(count, "step")));
  }
  for (size_t index = 0; index < count; ++index) {
    const TraceStep& step = trace.steps[index];
    if (count > max_steps_shown && index == max_steps_shown / 4) {
      page.line(Ink::faint, fmt::format("      … {} steps, which --trace-out saves …",
                                        grouped(count - max_steps_shown)));
      index += count - max_steps_shown - 1;
      continue;
    }
    page.line(Ink::plain, fmt::format("{:4}. {}", index + 1, step.words));
    if (index == 0) {
      write_first_world(page, step.world);
    } else {
      write_changes(page, trace.steps[index - 1].world, step.world);
    }
    for (const std::string& effect : step.effects) page.line(Ink::faint, "        " + effect);
    if (trace.loop_start == index && index + 1 < count) {
      page.line(Ink::bold, "      The rest repeats for ever:");
    }
  }
  if (trace.loop_start) {
    page.line(Ink::bold,
              *trace.loop_start + 1 == count
                  ? "      The run stays here for ever."
                  : fmt::format("      Back in the world of step {}.", *trace.loop_start + 1));
  }
  for (const std::string& note : trace.notes) page.line(Ink::plain, "      - " + note);
  if (trace.commands.empty() || trace.commands.size() > max_steps_shown) return;
  page.gap();
  page.line(Ink::plain, "To see it happen:");
  for (const std::string& command : trace.commands) page.line(Ink::plain, "  " + command);
}

void write_properties(Page& page, const Outcome& outcome) {
  page.gap();
  size_t width = 0;
  for (const PropertyResult& property : outcome.properties) {
    width = std::max(width, property.name.size());
  }
  for (const auto& [name, kind, standing] : outcome.properties) {
    std::string words = fmt::format("{:{}}  {}", name, width, kind);
    std::ranges::replace(words.end() - static_cast<ptrdiff_t>(kind.size()), words.end(), '_', ' ');
    switch (standing) {
      case Standing::holds: page.line(Ink::green, "  ✓ " + words); break;
      case Standing::violated: page.line(Ink::red, "  ✗ " + words); break;
      case Standing::vacuous:
        page.line(Ink::red, "  ✗ " + words + (kind == "witness" ? ", never reached" : ", vacuous"));
        break;
      case Standing::skipped:
        page.line(Ink::faint, "  - " + words + ", which only `verify` can judge");
        break;
      default: page.line(Ink::faint, "  ? " + words + ", undecided");
    }
  }
}

void write_chapters(Page& page, const ProgramReport& program) {
  constexpr std::array marks = {"✓", "✗", "!", "?", "·"};
  constexpr std::array inks = {Ink::green, Ink::red, Ink::yellow, Ink::faint, Ink::plain};
  for (const auto& [title, remarks] : program.chapters) {
    if (remarks.empty()) continue;
    page.gap();
    page.line(Ink::bold, title);
    for (const auto& [mark, words, details] : remarks) {
      const auto index = static_cast<size_t>(mark);
      page.line(inks.at(index), fmt::format("  {} {}", marks.at(index), words));
      for (const std::string& detail : details) page.line(Ink::plain, "      " + detail);
    }
  }
  page.list("Bounds:", program.bounds);
}

// Empty if there are no obligations.
std::string proof_tally(const Outcome& outcome) {
  if (!outcome.program || outcome.program->obligations.empty()) return "";
  const auto& all = outcome.program->obligations;
  const size_t proved =
      std::ranges::count(all, ObligationResult::Result::proved, &ObligationResult::result);
  return fmt::format("; {} of {} not proved", all.size() - proved,
                     counted(all.size(), "obligation"));
}

std::string tally_of(const Outcome& outcome) {
  const std::string time =
      fmt::format("in {:.2f} s on {}", outcome.search_seconds, counted(outcome.workers, "worker"));
  if (outcome.mode == Mode::simulation) {
    return fmt::format("{}, {}, from seed {}, {}", counted(outcome.walks, "walk"),
                       counted(outcome.transitions, "move"), outcome.seed, time);
  }
  return fmt::format("{}, {}, depth {}, {}", counted(outcome.states, "state"),
                     counted(outcome.transitions, "transition"), grouped(outcome.depth), time);
}

void write_verdict(Page& page, const Outcome& outcome) {
  const auto by_mode = [&](const char* search, const char* simulation, const char* replay) {
    return std::array{search, simulation, replay}.at(static_cast<size_t>(outcome.mode));
  };
  const std::string cause = cause_of(outcome) + proof_tally(outcome);
  const size_t count = outcome.properties.size();
  if (outcome.verdict == Verdict::violation) {
    page.line(Ink::red,
              fmt::format("{}: {}",
                          by_mode("VERIFY FAILED", "SIMULATE FAILED", "REPLAY REPRODUCED"), cause));
  } else if (outcome.verdict == Verdict::incomplete) {
    page.line(Ink::yellow, fmt::format("{}: {}",
                                       by_mode("VERIFY INCOMPLETE", "SIMULATE INCOMPLETE",
                                               outcome.diverged ? "REPLAY NO LONGER APPLIES"
                                                                : "REPLAY INCOMPLETE"),
                                       cause));
  } else if (outcome.mode == Mode::search) {
    page.line(Ink::green, fmt::format("VERIFY OK: {} within these bounds{}",
                                      counted(count, "property holds", "properties hold"),
                                      proof_tally(outcome)));
  } else {
    page.line(Ink::plain,
              by_mode("", "SIMULATE: no violation found; random walks prove nothing about the rest",
                      "REPLAY: the bug is gone; every step ran and nothing failed"));
  }
}

}  // namespace

std::string cause_of(const Outcome& outcome) {
  const bool both = !outcome.violated.empty() && !outcome.reason.empty();
  return outcome.violated + (both ? ": " : "") + outcome.reason;
}

std::string report_text(const Outcome& outcome, bool colour) {
  if (outcome.verdict == Verdict::error) return fmt::format("error: {}\n", outcome.reason);
  Page page(colour);
  if (!outcome.model.empty()) {
    const std::string bug = outcome.bug.empty() ? "" : ", with the planted bug " + outcome.bug;
    page.line(Ink::bold,
              outcome.model + bug + (outcome.program ? "" : ": " + bounds_of(outcome.options)));
  }
  if (!outcome.object_sha256.empty()) {
    page.line(Ink::faint, "object SHA-256 " + outcome.object_sha256);
  }
  page.gap();
  if (!outcome.impurities.empty()) page.text += to_text(GateReport{outcome.impurities});
  if (outcome.program) write_chapters(page, *outcome.program);
  write_trace(page, outcome);
  if (outcome.mode != Mode::replay && !outcome.program) write_properties(page, outcome);
  page.list(outcome.program ? "Assumed:" : "Liveness assumes:", outcome.assumptions);
  page.list("Still growing:", outcome.growth);
  page.gap();
  if (outcome.options.nodes && !outcome.never_seen.empty()) {
    page.line(Ink::plain, "note: events never delivered: " + joined(outcome.never_seen));
  }
  for (const std::string& note : outcome.notes) page.line(Ink::plain, "note: " + note);
  if (!outcome.program) {
    for (const std::string& words : outcome.warnings) page.line(Ink::yellow, "warning: " + words);
  } else if (!outcome.warnings.empty()) {
    page.line(Ink::yellow, counted(outcome.warnings.size(), "warning") + ", marked ! above");
  }
  page.gap();
  if (outcome.mode != Mode::replay && outcome.workers != 0) {
    page.line(Ink::plain, tally_of(outcome));
  }
  write_verdict(page, outcome);
  return page.text;
}

std::string progress_text(const Progress& progress) {
  const std::string cost =
      fmt::format("{}, {:.1f} s", size_text(progress.memory_bytes), progress.seconds);
  if (progress.walks != 0) {
    return fmt::format("{}, {}, {}", counted(progress.walks, "walk"),
                       counted(progress.transitions, "move"), cost);
  }
  return fmt::format(
      "depth {}: {}, {} a second, {}", progress.depth, counted(progress.states, "state"),
      grouped(static_cast<uint64_t>(static_cast<double>(progress.states) / progress.seconds)),
      cost);
}

}  // namespace lockstep

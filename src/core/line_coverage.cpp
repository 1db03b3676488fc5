#include "core/line_coverage.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/given_types.h"
#include "core/runner.h"

namespace lockstep {
namespace {

template <class... Functions>
void add_functions(std::vector<const void*>& all, Functions*... functions) {
  for (const void* function : {reinterpret_cast<const void*>(functions)...}) {
    if (function != nullptr) all.push_back(function);
  }
}

std::vector<const void*> entry_points(const Model& model) {
  std::vector<const void*> functions;
  add_functions(functions, model.core.init, model.core.requests, model.core.role_of);
  for (const Role& role : model.roles) add_functions(functions, role.step, role.apply);
  for (const auto& action : model.actions) add_functions(functions, action.next);
  return functions;
}

// They are no part of the core, though they may share its file.
std::vector<const void*> property_functions(const Model& model) {
  std::vector<const void*> functions;
  for (const Property& property : model.properties) {
    add_functions(functions, property.holds, property.premise, property.allows, property.subjects,
                  property.observe);
    if (property.sequential != nullptr) {
      add_functions(functions, property.sequential->perform, property.sequential->refuses);
    }
  }
  return functions;
}

// The C of a core that was compiled from another language is not the user's.
std::vector<LineStart> own_line_starts(const Model& model) {
  std::vector<LineStart> starts = model.debug.line_starts(entry_points(model), &model.descriptor);
  if (!given_type(model.core.message)) return starts;
  std::erase_if(starts, [](const LineStart& start) {
    return start.source.file.ends_with(".c") || start.source.file.ends_with(".h");
  });
  return starts;
}

// These two take what `describe_code` gives.
std::string_view function_in(std::string_view place) { return place.substr(0, place.find(" at ")); }

bool is_on(std::string_view place, const SourceLine& source) {
  return place.ends_with(fmt::format(" {}:{}", source.file, source.line));
}

// An entry point of the C++ layer may hold the user's code and begin none of its statements.
ControlFlow flow_of(const Model& model, const std::vector<LineStart>& starts) {
  std::vector<const void*> code = starts.empty() ? std::vector<const void*>() : entry_points(model);
  for (const LineStart& start : starts) code.push_back(start.address);
  return ControlFlow(code);
}

std::set<const void*> addresses_of(const std::vector<LineStart>& starts, const ControlFlow& flow) {
  std::set<const void*> addresses;
  for (const LineStart& start : starts) addresses.insert(start.address);
  for (const auto& [leader, instructions] : flow.blocks) addresses.insert(leader);
  return addresses;
}

}  // namespace

std::string line_list(const std::vector<SourceLine>& lines) {
  std::string text;
  for (size_t index = 0, places = 0; index < lines.size(); ++index, ++places) {
    if (places == 30) return fmt::format("{} and {} more", text, lines.size() - index);
    const auto& [file, first] = lines[index];
    const bool same_file = index > 0 && lines[index - 1].file == file;
    text += same_file ? ", " : (index > 0 ? "; " : "") + file + ":";
    while (index + 1 < lines.size() &&
           lines[index + 1] == SourceLine{file, lines[index].line + 1}) {
      ++index;
    }
    text += lines[index].line == first ? std::to_string(first)
                                       : fmt::format("{}-{}", first, lines[index].line);
  }
  return text;
}

LineCoverage::LineCoverage(const Model& model)
    : model_(model),
      starts_(own_line_starts(model)),
      flow_(flow_of(model, starts_)),
      breakpoints_(addresses_of(starts_, flow_),
                   model.hosted != nullptr ? model.hosted->seal_offset : 0) {
  // These ran before there were breakpoints, and the search does not ask again.
  for (uint32_t node = 0; node < model.nodes; ++node) model.ask_role(node);
  if (model.has_nodes() && model.core.requests != nullptr) {
    Runner(model).run({.entry = Call::Entry::requests});
  }
}

std::set<SourceLine> LineCoverage::reached_lines() const {
  std::set<SourceLine> reached;
  for (const LineStart& start : starts_) {
    if (breakpoints_.ran(start.address)) reached.insert(start.source);
  }
  // An optimiser can move the beginning of a statement to one of the paths that lead to it, and
  // the other paths then jump into its middle.
  for (const auto& [leader, instructions] : flow_.blocks) {
    const auto after = std::ranges::upper_bound(starts_, leader, {}, &LineStart::address);
    if (!breakpoints_.ran(leader) || after == starts_.begin()) continue;
    const SourceLine& source = std::prev(after)->source;
    if (!reached.contains(source) && is_on(model_.debug.describe_code(leader), source)) {
      reached.insert(source);
    }
  }
  return reached;
}

std::set<std::string> LineCoverage::places_in(
    const std::function<bool(const void*)>& wanted) const {
  std::set<std::string> places;
  for (const auto& [leader, instructions] : flow_.blocks) {
    if (!wanted(leader)) continue;
    for (const void* instruction : instructions) {
      places.insert(model_.debug.describe_code(instruction));
    }
  }
  return places;
}

// A function that is inlined may also have a body that nothing calls, and lines that begin
// statements only there: its braces, and whatever was folded into the caller. So a body that was
// never entered speaks only of its own function, and only if that has not run elsewhere.
std::set<SourceLine> LineCoverage::lines_of_idle(const Bodies& bodies,
                                                 const std::set<SourceLine>& reached) const {
  std::set<SourceLine> lines;
  std::optional<std::set<std::string>> places_run;  // Slow, and seldom needed.
  for (const auto& entry : bodies) {
    const void* const body = entry.first;
    const std::string opening = model_.debug.describe_code(body);
    const auto is_own = [&](const std::string& place) {
      return function_in(place) == function_in(opening);
    };
    // With no caller, any line that ran shows it to be such a copy.
    const bool uncalled =
        !flow_.targets.contains(body) && std::ranges::count(entry_points(model_), body) == 0;
    std::set<SourceLine> own;
    bool has_run = false;
    for (const LineStart& start : entry.second) {
      const std::string place = model_.debug.describe_code(start.address);
      if (is_own(place)) own.insert(start.source);
      has_run |= reached.contains(start.source) &&
                 (uncalled || (is_own(place) && is_on(place, start.source)));
    }
    if (has_run) continue;
    if (!places_run) {
      places_run = places_in([&](const void* leader) { return breakpoints_.ran(leader); });
    }
    if (std::ranges::none_of(places_in([&](const void* leader) { return body_of(leader) == body; }),
                             [&](const std::string& place) {
                               return is_own(place) && places_run->contains(place);
                             })) {
      lines.merge(own);
    }
  }
  return lines;
}

LinesReached LineCoverage::result() const {
  if (!breakpoints_.are_set()) return {};
  Bodies bodies;
  for (const LineStart& start : starts_) bodies[body_of(start.address)].push_back(start);
  for (const void* function : property_functions(model_)) bodies.erase(function);
  const std::set<SourceLine> reached = reached_lines();
  std::set<SourceLine> all;
  Bodies idle;
  for (const auto& [body, starts] : bodies) {
    if (flow_.blocks.contains(body) && !breakpoints_.ran(body)) {
      idle[body] = starts;
    } else {
      for (const LineStart& start : starts) all.insert(start.source);
    }
  }
  all.merge(lines_of_idle(idle, reached));
  LinesReached lines = {true, all.size()};
  std::ranges::set_difference(all, reached, std::back_inserter(lines.missed));
  return lines;
}

}  // namespace lockstep

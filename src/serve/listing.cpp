// Pages of instances. A filter reads through the lifecycles' entries, a batch at a time.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "program/codec.h"
#include "serve/inspector.h"

namespace lockstep::serve {
namespace {

constexpr uint32_t batch_size = 512;
constexpr int64_t failing_attempts = 3;

struct Region {
  const ir::Lifecycle* lifecycle;
  std::set<std::string> wanted;  // The states that the query's `state` covers.
};

std::set<std::string> states_under(const ir::Lifecycle& lifecycle, const std::string& name) {
  if (std::ranges::count(lifecycle.states, name) != 0) return {name};
  std::set<std::string> states;
  for (const ir::Lifecycle::Parent& parent : lifecycle.parents) {
    if (parent.name != name) continue;
    for (const uint32_t state : parent.states) states.insert(lifecycle.states[state]);
  }
  return states;
}

// A cursor is a cell's name, a dot, and the last id in hexadecimal.
std::pair<std::string, std::string> read_cursor(std::string_view cursor) {
  const size_t dot = cursor.find('.');
  std::string id;
  for (size_t at = dot + 1; dot != std::string_view::npos && at + 1 < cursor.size(); at += 2) {
    uint8_t byte = 0;
    if (std::from_chars(&cursor[at], &cursor[at] + 2, byte, 16).ptr != &cursor[at] + 2) break;
    id += static_cast<char>(byte);
  }
  if (dot == std::string_view::npos || dot + 1 + 2 * id.size() != cursor.size()) {
    throw Problem("`after` must be the `next` of an earlier page");
  }
  return {std::string(cursor.substr(0, dot)), id};
}

class Listing {
 public:
  Listing(const ir::Program& program, Journal& journal, const Query& query)
      : program_(program), journal_(journal), query_(query), limit_(limit_in(query)) {
    std::vector<std::string> cells;
    std::vector<std::string> states;
    for (const ir::Lifecycle& lifecycle : program.lifecycles) {
      const ir::Cell& cell = program.cells[lifecycle.cell];
      if (cell.outside) continue;
      if (!cells_.contains(cell.name)) cells.push_back(cell.name);
      cells_[cell.name].push_back({&lifecycle, states_under(lifecycle, given("state"))});
      states.insert(states.end(), lifecycle.states.begin(), lifecycle.states.end());
      for (const auto& parent : lifecycle.parents) states.push_back(parent.name);
    }
    require_among("cell", cells);
    require_among("state", states);
    require_among("stuck", {"idle", "nothing_pending", "failing", "any"});
    idle_before_ms_ =
        now_ms() - read_input([&] { return parse_time_ms("idle", given("idle", "1h")); });
    journal.each_failing(failing_attempts, [&](const Pending& pending) {
      for (const auto& [kind, name, parameters] : names_) {
        if (name != pending.name) continue;
        failing_.insert(decode(program.types, parameters, pending.arguments).items[0].text);
      }
    });
  }

  std::string page() {
    const auto [first_cell, last_id] = query_.contains("after")
                                           ? read_cursor(given("after"))
                                           : std::pair<std::string, std::string>();
    for (const auto& [cell, regions] : cells_) {
      if (cell < first_cell || given("cell", cell.c_str()) != cell) continue;
      const bool goes_on = cell == first_cell;
      scan(cell, regions,
           goes_on ? encode(program_.types, ir::TypeId::text, {.text = last_id}) + '\0' : "");
    }
    return json_object(
        {{"instances", json_list(items_)}, {"next", has_more_ ? json_string(cursor_) : "null"}});
  }

 private:
  using Entries = std::vector<std::optional<std::string>>;  // Of one id, in each region.

  std::string given(const char* name, const char* fallback = "") const {
    const auto found = query_.find(name);
    return found == query_.end() ? fallback : found->second;
  }

  void require_among(const char* name, const std::vector<std::string>& known) const {
    if (!query_.contains(name) || std::ranges::count(known, given(name)) != 0) return;
    throw Problem(unknown_name(name, printable(given(name)), known));
  }

  void scan(const std::string& cell, const std::vector<Region>& regions, std::string least) {
    std::set<std::string> active;
    for (const ir::Edge& edge : regions[0].lifecycle->edges) {
      active.insert(regions[0].lifecycle->states[edge.from]);
    }
    while (!has_more_) {
      std::map<std::string, Entries> batch;
      std::optional<std::string> last;  // Up to here, every region has been read.
      for (size_t at = 0; at < regions.size(); ++at) {
        const std::string prefix = entry_prefix(program_.slots[regions[at].lifecycle->slot]);
        auto found = journal_.entries(prefix, prefix + least, batch_size);
        for (StoredEntry& entry : found) {
          entry.key.erase(0, prefix.size());
          batch.try_emplace(entry.key, regions.size()).first->second[at] = std::move(entry.value);
        }
        if (found.size() == batch_size) {
          last = std::min(found.back().key, last.value_or(found.back().key));
        }
      }
      for (const auto& [key, entries] : batch) {
        if (!has_more_ && (!last || key <= *last)) consider(cell, regions, active, key, entries);
      }
      if (!last) return;
      least = *last + '\0';
    }
  }

  std::vector<std::string> reasons_of(const std::string& id, const std::string& key,
                                      bool is_terminal) const {
    const auto is_pending = [&](const auto& named) {
      return !journal_.pending_like(std::get<0>(named), std::get<1>(named), key, 1).empty();
    };
    std::vector<std::string> reasons;
    if (!is_terminal && journal_.changed_ms(id).value_or(0) <= idle_before_ms_) {
      reasons.emplace_back("idle");
    }
    if (!is_terminal && std::ranges::none_of(names_, is_pending)) {
      reasons.emplace_back("nothing_pending");
    }
    if (failing_.contains(id)) reasons.emplace_back("failing");
    return reasons;
  }

  void consider(const std::string& cell, const std::vector<Region>& regions,
                const std::set<std::string>& active, const std::string& key,
                const Entries& entries) {
    Members states;
    bool is_wanted = !query_.contains("state");
    for (size_t at = 0; at < regions.size(); ++at) {
      const ir::Lifecycle& lifecycle = *regions[at].lifecycle;
      states.emplace_back(program_.slots[lifecycle.slot].name,
                          state_in(program_, lifecycle, entries[at]));
      is_wanted |= regions[at].wanted.contains(states.back().second);
    }
    if (!is_wanted) return;
    const std::string id = decode(program_.types, ir::TypeId::text, key).text;
    const std::string stuck = given("stuck");
    if (stuck == "failing" && !failing_.contains(id)) return;
    const bool is_terminal = !active.contains(states[0].second);
    std::vector<std::string> reasons = reasons_of(id, key, is_terminal);
    if (stuck == "any" ? reasons.empty()
                       : !stuck.empty() && std::ranges::count(reasons, stuck) == 0) {
      return;
    }
    has_more_ = items_.size() == limit_;
    if (has_more_) return;
    for (auto& [name, state] : states) state = json_string(state);
    std::ranges::transform(reasons, reasons.begin(), json_string);
    const auto changed_ms = journal_.changed_ms(id);
    items_.push_back(json_object({{"cell", json_string(cell)},
                                  {"id", json_string(id)},
                                  {"states", json_object(states)},
                                  {"terminal", is_terminal ? "true" : "false"},
                                  {"changed_ms", changed_ms ? fmt::to_string(*changed_ms) : "null"},
                                  {"stuck", json_list(reasons)}}));
    cursor_ = cell + ".";
    for (const uint8_t byte : id) cursor_ += fmt::format("{:02x}", byte);
  }

  const ir::Program& program_;
  Journal& journal_;
  const Query& query_;
  uint32_t limit_;
  PendingNames names_ = pending_names(program_);
  std::map<std::string, std::vector<Region>> cells_;
  std::set<std::string> failing_;
  int64_t idle_before_ms_ = 0;
  std::vector<std::string> items_;
  std::string cursor_;
  bool has_more_ = false;
};

}  // namespace

std::string instances_json(const ir::Program& program, Journal& journal, const Query& query) {
  require_known(query, {"cell", "state", "stuck", "idle", "limit", "after"});
  require_fit(program, journal);
  return Listing(program, journal, query).page();
}

}  // namespace lockstep::serve

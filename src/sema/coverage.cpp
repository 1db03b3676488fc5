#include "sema/coverage.h"

#include "base/text.h"

namespace lockstep::sema {
namespace {

Interval values_of(const TypeTable& types, TypeId type) {
  switch (types[type].kind) {
    case Shape::integer: return types.range_of(type);
    case Shape::sum: return {0, static_cast<Integer>(types[type].cases.size()) - 1};
    case Shape::text: return {0, INT64_MAX};
    default: return {0, 1};
  }
}

}  // namespace

Coverage::Coverage(Analyser& analyser, TypeId type, Interval values, const Region* status)
    : analyser_(analyser), status_(status) {
  if (!analyser.types.is(type, Shape::integer)) values = values_of(analyser.types, type);
  if (status != nullptr) values.most = static_cast<Integer>(status->leaves.size()) - 1;
  // One past the end must be a number too.
  values.most = std::min(values.most, analyser.types[wide_exact].most - 1);
  parts_.push_back({type, values});
}

uint32_t Coverage::part(uint32_t parent, TypeId type, uint32_t index, int32_t which) {
  const auto [found, is_new] = inner_.emplace(std::tuple(parent, which, index), parts_.size());
  if (is_new) parts_.push_back({type, values_of(analyser_.types, type)});
  parts_.back().values.most =
      std::min(parts_.back().values.most, analyser_.types[wide_exact].most - 1);
  return found->second;
}

Integer Coverage::number_of(uint32_t part, std::string_view text) {
  if (part != 0 || status_ == nullptr) return texts_.emplace(text, texts_.size()).first->second;
  const Stage* stage = find_in(status_->cell->stages, text);
  const bool is_leaf = stage != nullptr && stage->region == status_ && !stage->is_parent;
  return is_leaf ? Integer{stage->entry} : -1;
}

void Coverage::add_arm(std::vector<Row> rows, bool guarded) {
  arms_.push_back({std::move(rows), guarded});
}

std::optional<std::string> Coverage::search() {
  std::vector<Candidate> candidates;
  for (Arm& arm : arms_) {
    for (const Row& row : arm.rows) candidates.push_back({&arm, &row});
  }
  explore(candidates);
  return missing_;
}

// Each candidate agrees with every part that has been chosen.
void Coverage::explore(std::span<const Candidate> candidates) {
  const Analyser::Level level(analyser_, analyser_.place);
  for (; !candidates.empty(); candidates = candidates.subspan(1)) {
    const auto [arm, row] = candidates[0];
    const auto open =
        std::ranges::find_if(*row, [&](const Test& test) { return !parts_[test.part].chosen; });
    if (open != row->end()) {
      split(candidates, open->part);
      return;
    }
    arm->reached = true;
    if (!arm->guarded) return;
  }
  if (!missing_) missing_ = witness(0);
}

void Coverage::split(std::span<const Candidate> candidates, uint32_t part) {
  const Interval all = parts_[part].values;
  // At each number, the candidates that begin or cease to agree.
  std::map<Integer, std::vector<size_t>> changes = {{all.least, {}}};
  for (size_t index = 0; index < candidates.size(); ++index) {
    const Row& row = *candidates[index].row;
    const auto test = std::ranges::find(row, part, &Test::part);
    const Interval values = test == row.end() ? all : test->values;
    analyser_.spend(1 + row.size() / 16);
    if (values.most < all.least || values.least > all.most || values.least > values.most) continue;
    changes[std::max(values.least, all.least)].push_back(index);
    if (values.most < all.most) changes[values.most + 1].push_back(index);
  }
  std::set<size_t> agreeing;
  for (const auto& [number, indices] : changes) {
    for (const size_t index : indices) {
      if (!agreeing.insert(index).second) agreeing.erase(index);
    }
    std::vector<Candidate> remaining;
    for (const size_t index : agreeing) {
      remaining.push_back(candidates[index]);
      if (candidates[index].row->size() <= 1 && !candidates[index].arm->guarded &&
          std::ranges::all_of(*candidates[index].row,
                              [&](const Test& test) { return test.part == part; })) {
        break;
      }
    }
    analyser_.spend(remaining.size() / 16);
    // Of the values from here to the next change, the one nearest to 0 makes the clearest example.
    const auto next = changes.upper_bound(number);
    parts_[part].chosen = std::clamp<Integer>(
        0, number, std::max(number, next == changes.end() ? all.most : next->first - 1));
    explore(remaining);
  }
  parts_[part].chosen.reset();
}

std::string Coverage::witness_of_fields(uint32_t part, const std::vector<ir::Field>& fields,
                                        int32_t which) const {
  const bool by_position = !fields.empty() && fields[0].name == "0";
  std::vector<std::string> shown;
  for (uint32_t index = 0; index < fields.size(); ++index) {
    const uint32_t* inner = find_in(inner_, std::tuple(part, which, index));
    const std::string example = inner == nullptr ? "_" : witness(*inner);
    if (by_position) shown.push_back(example);
    if (!by_position && example != "_") shown.push_back(fields[index].name + ": " + example);
  }
  if (shown.empty()) return "";
  return by_position ? fmt::format("({})", joined(shown)) : fmt::format(" {{ {} }}", joined(shown));
}

std::string Coverage::witness(uint32_t part) const {
  const ir::Type& type = analyser_.types[parts_[part].type];
  if (type.kind == Shape::record) {
    const std::string fields = witness_of_fields(part, type.fields, -1);
    return fields.empty()
               ? "_"
               : type.name + fields.substr(type.name.empty() && fields[0] == ' ' ? 1 : 0);
  }
  if (!parts_[part].chosen) return "_";
  const Integer chosen = *parts_[part].chosen;
  const auto content = [&](int32_t which) {
    const uint32_t* inner = find_in(inner_, std::tuple(part, which, 0U));
    return inner == nullptr ? "_" : witness(*inner);
  };
  switch (type.kind) {
    case Shape::boolean: return chosen == 0 ? "false" : "true";
    case Shape::integer: return fmt::format("{}", chosen);
    case Shape::optional: return chosen == 0 ? "()" : content(-1);
    case Shape::sum:
      if (type.bare) return content(chosen);
      return type.cases[chosen].name + witness_of_fields(part, type.cases[chosen].fields, chosen);
    default:
      if (part != 0 || status_ == nullptr || status_->leaves.empty()) return "_";
      return fmt::format("\"{}\"", status_->leaves[chosen]->name);
  }
}

}  // namespace lockstep::sema

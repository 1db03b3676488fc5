// From a cell's `state` block to its graph.
#include <utility>

#include "sema/analyser.h"

namespace lockstep::sema {
namespace {

constexpr size_t max_edges = 1'000'000;

class Chart {
 public:
  Chart(Analyser& analyser, Region& region, const Node& node)
      : analyser_(analyser),
        region_(region),
        cell_(*region.cell),
        node_(node),
        lifecycle_(analyser.program.lifecycles[region.id]) {}

  void build() {
    if (node_[1]) read_type();
    each(Kind::parent, [&](const Node& parent) { name_parents(parent); });
    for (const Node& part : node_.from(2)) mention(part);
    each(Kind::parent, [&](const Node& parent) { nest(parent, 0); });
    each(Kind::final, [&](const Node& finals) { mark_finals(finals); });
    find_initial();
    for (const bool wildcards : {false, true}) {
      each(Kind::edges, [&](const Node& chain) { add_chain(chain, wildcards); });
    }
    for (uint32_t index = 0; const Stage* leaf : region_.leaves) {
      lifecycle_.states.emplace_back(leaf->name);
      if (leaf->is_final) region_.finals.push_back(index);
      if (leaf->has_ending) region_.endings.push_back(index);
      ++index;
    }
    lifecycle_.finals = region_.finals;
    for (const Stage* parent : region_.parents) {
      lifecycle_.parents.push_back({std::string(parent->name), parent->leaves, parent->entry});
    }
  }

 private:
  template <class Act>
  void each(Kind kind, const Act& act) {
    for (const Node& part : node_.from(2)) {
      if (part.is(kind)) act(part);
    }
  }

  void read_type() {
    type_ = analyser_.type_of(node_[1]);
    if (analyser_.types.is(type_, Shape::sum)) {
      analyser_.state_types.insert(type_);
    } else if (type_ != never) {
      analyser_.error("lifecycle_type", node_[1].span,
                      fmt::format("{} has no cases to name states", analyser_.quote(node_[1].span)),
                      "name a type with `variants`, or leave the type out");
      type_ = never;
    }
  }

  // A state of this region, or null after an error.
  Stage* own(const Node& name) {
    Stage* stage =
        name.is(Kind::name) ? analyser_.find_stage(cell_, name.text, name.span) : nullptr;
    if (stage == nullptr || stage->region == &region_) return stage;
    analyser_.error("shared_state", name.span,
                    fmt::format("`{}` is already a state of `{}`", name.text, stage->region->name),
                    "give the states of one cell different names");
    region_.is_damaged = true;
    return nullptr;
  }

  Stage* add(const Node& name) {
    const auto [found, is_new] = cell_.stages.emplace(name.text, Stage{name.text, &region_});
    if (is_new && !cell_.outside) analyser_.cells_with_stage[name.text].push_back(&cell_);
    return is_new ? &found->second : nullptr;
  }

  void name_parents(const Node& node) {
    if (!node.is(Kind::parent)) return;
    Stage* stage = add(node[0]);
    if (analyser_.is_first(stage != nullptr, node[0], "a state")) {
      stage->is_parent = true;
      region_.parents.push_back(stage);
    }
    for (const Node& child : node.from(1)) name_parents(child);
  }

  void mention(const Node& node) {
    region_.is_damaged |= node.is(Kind::error);
    if (node.is(Kind::edges)) {
      mention(node[0]);
      return;
    }
    if (node.is(Kind::final)) return;
    for (const Node& child : node.children) mention(child);
    Stage* stage = node.is(Kind::name) ? add(node) : nullptr;
    if (stage == nullptr) return;
    stage->entry = region_.leaves.size();
    stage->leaves = {stage->entry};
    region_.all.push_back(stage->entry);
    region_.leaves.push_back(stage);
    if (type_ == never || analyser_.types.case_index(type_, node.text)) return;
    const ir::Type& type = analyser_.types[type_];
    analyser_.error(
        "unknown_case", node.span, fmt::format("`{}` has no case `{}`", type.name, node.text),
        analyser_.spell(node.text).among(type.cases, &ir::Case::name).fix("add it to the type"));
  }

  Stage* nest(const Node& node, uint32_t depth) {
    const bool is_parent = node.is(Kind::parent);
    const Node& name = is_parent ? node[0] : node;
    Stage* stage = own(name);
    if (stage == nullptr || (is_parent && !stage->is_parent)) return nullptr;
    if (std::exchange(stage->is_nested, true) || is_parent != stage->is_parent) {
      analyser_.error("two_parents", name.span,
                      fmt::format("`{}` has two places among the parent states", name.text),
                      "list it once, with its own children inside it");
      return nullptr;
    }
    stage->depth = depth;
    if (!is_parent) return stage;
    for (const Node& child : node.from(1)) {
      const Stage* inner = nest(child, depth + 1);
      if (inner == nullptr || inner->leaves.empty()) continue;
      if (stage->leaves.empty()) stage->entry = inner->entry;
      stage->leaves.insert(stage->leaves.end(), inner->leaves.begin(), inner->leaves.end());
      analyser_.spend(inner->leaves.size());
    }
    if (node.size() == 1) {
      analyser_.error("empty_parent", name.span,
                      fmt::format("`{}` has no states inside it", name.text),
                      "list them, or remove the braces");
    }
    std::ranges::sort(stage->leaves);
    return stage;
  }

  void mark_finals(const Node& node) {
    const TypeId type = node[1] ? analyser_.type_of(node[1]) : never;
    if (node[1] && region_.ending == nullptr) {
      region_.ending = &analyser_.add_slot(cell_, fmt::format("{}.ending", region_.name), node.span,
                                           {.key = TypeId::text, .value = {type}});
    } else if (type != never && region_.ending->value.type != type) {
      analyser_.error(
          "two_endings", node[1].span,
          fmt::format("the final states of `{}` already have another type", region_.name),
          "use one type, with a case for each ending");
    }
    for (const Node& name : node[0].children) {
      const Stage* stage = own(name);
      region_.is_damaged |= stage == nullptr;
      for (const uint32_t leaf : leaves_of(stage)) {
        region_.leaves[leaf]->is_final = true;
        region_.leaves[leaf]->has_ending |= static_cast<bool>(node[1]);
      }
    }
  }

  std::span<const uint32_t> leaves_of(const Stage* stage) {
    if (stage == nullptr) return {};
    analyser_.spend(stage->leaves.size());
    return stage->leaves;
  }

  void find_initial() {
    size_t count = 0;
    each(Kind::initial, [&](const Node& initial) {
      if (const Stage* stage = own(initial[0])) region_.initial = lifecycle_.initial = stage->entry;
      if (++count != 2) return;
      analyser_.error("initial_state", initial.span,
                      fmt::format("`{}` has two initial states", region_.name), "keep one");
    });
    if (count == 0 && !region_.is_damaged) {
      const std::string_view first = region_.leaves.empty() ? "start" : region_.leaves[0]->name;
      analyser_.error("initial_state", node_[0].span,
                      fmt::format("`{}` has no initial state", region_.name),
                      fmt::format("add `initial: {}`", first));
    }
  }

  std::vector<uint32_t> sources_of(const Node& from, const Stage& to, const Node& chain) {
    const bool is_wildcard = from.is(Kind::wildcard);
    const Stage* stage = is_wildcard ? nullptr : own(from);
    if (stage != nullptr && stage->is_final) {
      analyser_.error("edge_from_final", from.span,
                      fmt::format("`{}` is final, so no edge may leave it", from.text),
                      "remove the edge, or take the state out of `final`");
    }
    std::unordered_set<uint32_t> skipped;
    if (is_wildcard) skipped.insert(to.entry);
    for (const Node& name : &from == &chain[0][0] ? chain[1].children : std::span<const Node>()) {
      for (const uint32_t leaf : leaves_of(own(name))) skipped.insert(leaf);
    }
    if (is_wildcard) analyser_.spend(region_.all.size());
    std::vector<uint32_t> sources;
    for (const uint32_t leaf :
         is_wildcard ? std::span<const uint32_t>(region_.all) : leaves_of(stage)) {
      if (!region_.leaves[leaf]->is_final && !skipped.contains(leaf)) sources.push_back(leaf);
    }
    return sources;
  }

  void add_chain(const Node& chain, bool wildcards) {
    const Node& names = chain[0];
    for (size_t at = 1; at < names.size(); ++at) {
      const Node& from = names[at - 1];
      const Stage* to = from.is(Kind::wildcard) == wildcards ? own(names[at]) : nullptr;
      if (to == nullptr || to->leaves.empty()) continue;
      const Span span = analyser_.place = {from.span.file, from.span.begin, names[at].span.end};
      Guard* guard = nullptr;
      if (chain[2] && at + 1 == names.size()) {
        guard = &region_.guards.emplace_back(Guard{.condition = &chain[2], .to = to->entry});
        region_.guards_into[to->entry].push_back(guard);
      }
      for (const uint32_t source : sources_of(from, *to, chain)) {
        add_edge({source, to->entry, span, guard != nullptr, wildcards}, guard);
      }
    }
  }

  // The guard of a wildcard does not apply where an edge is written out.
  void add_edge(const ir::Edge& edge, Guard* guard) {
    if (lifecycle_.edges.size() == max_edges) {
      throw Excess{"this lifecycle has more than 1,000,000 edges"};
    }
    lifecycle_.edges.push_back(edge);
    const uint64_t pair = uint64_t{edge.to} << 32 | edge.from;
    if (!edge.wildcard) written_.insert(pair);
    if (edge.wildcard && written_.contains(pair)) return;
    region_.edges.emplace(std::pair(edge.to, edge.from), guard);
    if (guard != nullptr) guard->from.push_back(edge.from);
  }

  Analyser& analyser_;
  Region& region_;
  Cell& cell_;
  const Node& node_;
  ir::Lifecycle& lifecycle_;
  TypeId type_ = never;
  std::unordered_set<uint64_t> written_;
};

}  // namespace

void Analyser::declare_lifecycle(Cell& cell, const Node& node) {
  if (cell.regions.empty() && !cell.outside) cells_with_regions.push_back(&cell);
  Region& region = cell.regions.emplace_back();
  region.name = node.text;
  region.cell = &cell;
  region.slot =
      &add_slot(cell, node.text, node[0].span,
                {.layout = Slot::Layout::lifecycle, .key = TypeId::text, .value = {TypeId::text}});
  region.id = program.lifecycles.add({.name = std::string(node.text),
                                      .span = node[0].span,
                                      .cell = cell.id,
                                      .slot = region.slot->id});
  Chart(*this, region, node).build();
}

}  // namespace lockstep::sema

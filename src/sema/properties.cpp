// Properties, and the assumptions that they rest on.
#include "sema/body.h"

namespace lockstep::sema {
namespace {

using Claim = ir::Property::Kind;

class Claims {
 public:
  explicit Claims(Analyser& analyser) : analyser_(analyser), program_(analyser.program) {}

  void assumption(const Node& node, Cell* cell) {
    const bool is_new = assumptions_.emplace(node.text, program_.assumptions.size()).second;
    if (!analyser_.is_first(is_new, node[0], "an assumption")) return;
    ir::Assumption assumed{.name = std::string(node.text), .span = node.span};
    if (node[2].is(Kind::always)) assumed.always = predicate(node, node[2][0], cell, "");
    if (node[2].is(Kind::fair)) {
      for (const Node& name : node[2].children) add_fair(name, cell, assumed);
    }
    program_.assumptions.push_back(std::move(assumed));
  }

  void property(const Node& node, Cell* cell) {
    static const std::map<Kind, Claim> kinds = {
        {Kind::always, Claim::always},         {Kind::every_step, Claim::every_step},
        {Kind::sometimes, Claim::sometimes},   {Kind::when_idle, Claim::when_idle},
        {Kind::eventually, Claim::eventually}, {Kind::always_eventually, Claim::always_eventually},
        {Kind::leads_to, Claim::leads_to},     {Kind::can_reach, Claim::can_reach},
        {Kind::monotonic, Claim::monotonic},   {Kind::finishes, Claim::finishes}};
    const Node& form = node[2];
    analyser_.is_first(properties_.insert(node.text).second, node[0], "a property");
    if (!kinds.contains(form.kind)) return;
    ir::Property claim{
        .kind = kinds.at(form.kind), .name = std::string(node.text), .span = node.span};
    if (form.is(Kind::monotonic)) {
      monotonic(node, cell);
    } else if (form.is(Kind::finishes)) {
      claim.function = machine(form[0]);
    } else {
      if (form.is(Kind::leads_to)) claim.premise = predicate(node, form[0], cell, "_premise");
      claim.function = predicate(node, form.children.back(), cell, "");
    }
    for (const Node& name : node[3].children) {
      if (const uint32_t* index = find_in(assumptions_, name.text)) {
        claim.assumptions.push_back(*index);
      } else if (name.is(Kind::name)) {
        analyser_.error(
            "unknown_assumption", name.span, fmt::format("there is no assumption `{}`", name.text),
            analyser_.spell(name.text).among(assumptions_).fix("declare it with `assume`"));
      }
    }
    program_.properties.push_back(std::move(claim));
  }

 private:
  ir::FunctionId predicate(const Node& node, const Node& condition, Cell* cell,
                           const char* suffix) {
    const bool steps = node[2].is(Kind::every_step);
    const char* prefix = node.is(Kind::assumption) ? "assume_" : "property_";
    return *analyser_
                .add_routine({.role = Routine::Role::predicate,
                              .name = fmt::format("{}{}{}", prefix, node.text, suffix),
                              .span = condition.span,
                              .cell = cell,
                              .define = [&condition,
                                         steps](Body& body) { body.predicate(condition, steps); },
                              .parameters = analyser_.parameters_of(node[1], TypeId::unit, false),
                              .result = {TypeId::boolean}})
                .id;
  }

  ir::FunctionId machine(const Node& name) {
    Routine** found = find_in(analyser_.functions, name.text);
    if (found != nullptr && (*found)->node->is(Kind::machine)) return *(*found)->id;
    if (name.is(Kind::error)) return {};
    analyser_.error("unknown_function", name.span,
                    fmt::format("there is no machine `{}`", name.text),
                    analyser_.spell(name.text).among(analyser_.functions).fix("name a `machine`"));
    return {};
  }

  void monotonic(const Node& node, Cell* cell) {
    Routine scratch{.role = Routine::Role::predicate, .cell = cell};
    Body names(analyser_, scratch);
    Monotonic rule{.name = node.text, .span = node[2].span};
    const Node* part = &node[2][0];
    Slot* slot = nullptr;
    while ((slot = names.find_slot(*part)) == nullptr && part->is(Kind::member) &&
           names.find_cell((*part)[0]) == nullptr) {
      rule.fields.insert(rule.fields.begin(), part);
      part = &(*part)[0];
    }
    if (slot != nullptr) {
      slot->monotonics.push_back(rule);
      analyser_.add_checker(slot->cell, rule.span,
                            [rule, slot](Body& body) { body.check_monotonic(rule, *slot); });
    } else if (!part->is(Kind::error)) {
      analyser_.error(
          "unknown_slot", part->span,
          fmt::format("there is no slot {}", analyser_.quote(part->span)),
          analyser_.spell(part->text).among(analyser_.slots_named).fix("name one as `Cell.slot`"));
    }
  }

  std::vector<Routine*> handlers(const Node& name, Cell* cell) {
    if (name.is(Kind::member)) cell = find_in(analyser_.cells, name[0].text);
    Routine** own = cell == nullptr ? nullptr : find_in(cell->handlers, name.text);
    if (own != nullptr) return {*own};
    return name.is(Kind::name) ? analyser_.handlers_named[name.text] : std::vector<Routine*>();
  }

  void add_fair(const Node& name, Cell* cell, ir::Assumption& assumed) {
    const std::string written(analyser_.sources.text_of(name.span));
    const std::vector<Routine*> found = handlers(name, cell);
    Routine** function = find_in(analyser_.functions, name.text);
    const bool is_guessed = std::ranges::any_of(
        analyser_.guessed_calls, [&](const auto& call) { return call.second.name == written; });
    if (found.size() == 1) {
      assumed.fair_handlers.push_back(*found[0]->id);
    } else if (!found.empty()) {
      analyser_.error(
          "ambiguous_name", name.span, fmt::format("several cells have a handler `{}`", name.text),
          fmt::format("name the cell, as in `{}.{}`", found[0]->cell->node->text, name.text));
    } else if (function != nullptr && (*function)->is_boundary) {
      assumed.fair_outsides.emplace_back(name.text);
    } else if (is_guessed || written == "think" || written == "random" || written == "choose") {
      assumed.fair_outsides.push_back(written);
    } else if (!name.is(Kind::error)) {
      analyser_.error("unknown_handler", name.span,
                      fmt::format("there is no handler or outside call `{}`", written),
                      analyser_.spell(name.text)
                          .among(analyser_.handlers_named)
                          .among(analyser_.functions)
                          .fix("name a handler or a `boundary`"));
    }
  }

  Analyser& analyser_;
  ir::Program& program_;
  Names<uint32_t> assumptions_;
  Words properties_;
};

}  // namespace

void Analyser::declare_properties(const std::vector<std::pair<const Node*, Cell*>>& nodes) {
  Claims claims(*this);
  for (const auto& [node, cell] : nodes) {
    if (node->is(Kind::assumption)) claims.assumption(*node, cell);
  }
  for (const auto& [node, cell] : nodes) {
    if (node->is(Kind::property)) claims.property(*node, cell);
  }
}

}  // namespace lockstep::sema

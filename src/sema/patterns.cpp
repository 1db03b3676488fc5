// Patterns, and the `match`, `transition` and `let` that use them.
#include <cctype>

#include "base/text.h"
#include "sema/body.h"
#include "sema/coverage.h"

namespace lockstep::sema {
namespace {

// What one pattern asks of the subject, and the names that it gives.
struct Demands {
  Values tests;  // Each may rely on those before it.
  std::vector<Coverage::Row> rows = {{}};
  std::vector<std::pair<const Node*, Value>> bindings;
};

class Matcher {
 public:
  Matcher(Body& body, const Value& subject)
      : coverage(body.analyser, subject->type,
                 body.is(subject, Shape::integer) ? body.bounds(subject) : Interval(),
                 subject->status),
        is_damaged(is_never(subject)),
        body_(body),
        types_(body.types) {}

  void match(const Node& pattern, const Value& value, uint32_t part, Demands& into) {
    const Analyser::Level level(body_.analyser, pattern.span);
    if (pattern.is(Kind::wildcard)) return;
    if (pattern.is(Kind::alternatives)) {
      alternatives(pattern, value, part, into);
      return;
    }
    if (pattern.is(Kind::name) && is_variable(pattern, value->type)) {
      body_.analyser.spend(into.bindings.size() / 16);
      const bool is_new = std::ranges::none_of(
          into.bindings, [&](const auto& each) { return each.first->text == pattern.text; });
      if (body_.analyser.is_first(is_new, pattern, "a variable")) {
        into.bindings.emplace_back(&pattern, value);
      }
    } else if (is_never(value) || pattern.is(Kind::error)) {
      give_up(pattern, into);
    } else if (body_.is(value, Shape::optional)) {
      const Integer is_there = pattern.is(Kind::unit) ? 0 : 1;
      demand(into, is_there == 1 ? is_present(value) : negation(is_present(value)), part,
             {is_there, is_there});
      if (is_there == 1) inner(pattern, body_.unwrap(value), part, 0, -1, into);
    } else if (pattern.is(Kind::unit)) {
      if (value->type != TypeId::unit) demand(into, boolean(false), part, {1, 0});
    } else if (types_[value->type].bare) {
      bare(pattern, value, part, into);
    } else {
      shaped(pattern, value, part, into);
    }
  }

  Coverage coverage;
  bool is_damaged;

 private:
  bool is_variable(const Node& name, TypeId type) const {
    const Analyser& analyser = body_.analyser;
    type = types_.present(type);
    if (types_.case_index(type, name.text) || analyser.constants.contains(name.text)) return false;
    const bool is_capital = std::isupper(static_cast<unsigned char>(name.text[0])) != 0;
    return !is_capital ||
           !(types_.is(type, Shape::sum) || analyser.sums_with_case.contains(name.text));
  }

  void demand(Demands& into, const Value& test, uint32_t part, Interval values) {
    into.tests.push_back(test);
    for (Coverage::Row& row : into.rows) row.push_back({part, values});
    body_.analyser.spend(into.rows.size());
  }

  void inner(const Node& pattern, const Value& value, uint32_t parent, uint32_t index,
             int32_t which, Demands& into) {
    match(pattern, value, coverage.part(parent, value->type, index, which), into);
  }

  // After an error, the names still exist.
  void give_up(const Node& pattern, Demands& into) {
    is_damaged = true;
    const bool is_named = pattern.is(Kind::case_pattern) || pattern.is(Kind::record_pattern);
    if (!is_named && !pattern.is(Kind::tuple)) return;
    for (const Node& each : pattern.from(is_named ? 1 : 0)) {
      match(each.is(Kind::entry) ? each[1] : each, nothing(), 0, into);
    }
  }

  void refuse(const Node& pattern, const Value& value, Demands& into,
              std::string fix = "write a pattern of that type") {
    body_.error(
        "pattern_mismatch", pattern.span,
        fmt::format("{} cannot match `{}`", body_.quote(pattern.span), types_.name(value->type)),
        std::move(fix));
    give_up(pattern, into);
  }

  void alternatives(const Node& pattern, const Value& value, uint32_t part, Demands& into) {
    Values tests;
    std::vector<Coverage::Row> rows;
    Demands first;
    for (const Node& choice : pattern.children) {
      Demands one{.rows = into.rows};
      body_.analyser.spend(into.rows.size() * (1 + into.rows[0].size()));
      match(choice, value, part, one);
      tests.push_back(all_of(one.tests));
      std::ranges::move(one.rows, std::back_inserter(rows));
      if (tests.size() == 1) first.bindings = one.bindings;
      if (tests.size() > 1) {
        unite(first, one,
              any_of(std::span(tests).first(first.bindings.empty() ? 0 : tests.size() - 1)),
              choice);
      }
    }
    into.tests.push_back(any_of(tests));
    into.rows = std::move(rows);
    std::ranges::move(first.bindings, std::back_inserter(into.bindings));
  }

  void unite(Demands& first, const Demands& other, const Value& earlier, const Node& choice) {
    size_t united = 0;
    for (auto& [name, value] : first.bindings) {
      for (const auto& [other_name, other_value] : other.bindings) {
        if (name->text != other_name->text || value->type != other_value->type) continue;
        value = select(earlier, value, other_value);
        ++united;
      }
    }
    if ((united == first.bindings.size() && united == other.bindings.size()) || is_damaged) return;
    body_.error("uneven_alternatives", choice.span,
                "these alternatives do not give the same names with the same types",
                "write an arm for each");
  }

  // The value of a pattern that is a literal or names a constant. Null for others.
  Value constant(const Node& pattern) {
    const bool is_literal = pattern.is(Kind::integer) || pattern.is(Kind::unary) ||
                            pattern.is(Kind::boolean) || pattern.is(Kind::string);
    const bool is_named = pattern.is(Kind::name) && body_.analyser.constants.contains(pattern.text);
    return is_literal || is_named ? body_.analyser.evaluate(pattern, never) : nullptr;
  }

  void bare(const Node& pattern, const Value& value, uint32_t part, Demands& into) {
    const Value known = constant(pattern.is(Kind::range) ? pattern[0] : pattern);
    const Node& name =
        pattern.is(Kind::case_pattern) || pattern.is(Kind::record_pattern) ? pattern[0] : pattern;
    const auto found = known ? std::nullopt : body_.find_case(name, never);
    const std::vector<ir::Case>& cases = types_[value->type].cases;
    for (uint32_t which = 0; which < cases.size(); ++which) {
      const TypeId type = cases[which].fields[0].type;
      const bool fits = known   ? types_[type].kind == types_[known->type].kind
                        : found ? type == found->first
                                : types_.is(type, Shape::record) &&
                                      types_.is_tuple(type) == pattern.is(Kind::tuple);
      if (!fits) continue;
      demand(into, is_case(value, which), part, {which, which});
      inner(pattern, body_.payload(value, which, 0), part, 0, which, into);
      return;
    }
    refuse(pattern, value, into);
  }

  void shaped(const Node& pattern, const Value& value, uint32_t part, Demands& into) {
    if (pattern.is(Kind::range)) {
      range(pattern, value, part, into);
      return;
    }
    if (pattern.is(Kind::tuple)) {
      if (!types_.is_tuple(value->type) || types_[value->type].fields.size() != pattern.size()) {
        refuse(pattern, value, into);
        return;
      }
      for (uint32_t at = 0; at < pattern.size(); ++at) {
        inner(pattern[at], body_.field(value, at), part, at, -1, into);
      }
      return;
    }
    if (pattern.is(Kind::record_pattern) && (!pattern[0] || body_.is(value, Shape::record))) {
      if (!body_.is(value, Shape::record) && !body_.is(value, Shape::sum)) {
        refuse(pattern, value, into);
        return;
      }
      const std::optional<TypeId> named =
          pattern[0].is(Kind::name) ? body_.analyser.find_type(pattern[0]) : std::nullopt;
      if (named && *named != value->type && *named != never) {
        refuse(pattern, value, into);
        return;
      }
      entries(pattern, value, part, -1, into);
      return;
    }
    const Value known = types_.case_index(value->type, pattern.text) && pattern.is(Kind::name)
                            ? nullptr
                            : constant(pattern);
    if (known) {
      literal(pattern, known, value, part, into);
    } else {
      named_case(pattern, value, part, into);
    }
  }

  void literal(const Node& pattern, const Value& known, const Value& value, uint32_t part,
               Demands& into) {
    if (is_never(known)) {
      give_up(pattern, into);
      return;
    }
    if (known->form == Form::make_case && known->operands.empty() && known->type == value->type) {
      demand(into, is_case(value, known->index), part, {known->index, known->index});
      return;
    }
    if (!is_constant(known) || types_[known->type].kind != types_[value->type].kind) {
      refuse(pattern, value, into);
      return;
    }
    if (body_.is(value, Shape::text)) {
      body_.check_state_name(value, known, pattern.span);
      const Integer number = coverage.number_of(part, known->text);
      is_damaged |= number < 0 && body_.routine.role != Routine::Role::test;
      demand(into, equal(value, retyped(known, value->type)), part, {number, number});
      return;
    }
    const Value test = value->type != TypeId::boolean ? equal(value, known)
                       : is_true(known)               ? value
                                                      : negation(value);
    demand(into, test, part, {known->number, known->number});
  }

  void range(const Node& pattern, const Value& value, uint32_t part, Demands& into) {
    const Value least = body_.analyser.evaluate(pattern[0], never);
    const Value end = body_.analyser.evaluate(pattern[1], never);
    if (is_never(least) || is_never(end)) {
      give_up(pattern, into);
      return;
    }
    if (!body_.is(value, Shape::integer) || !body_.is(least, Shape::integer) ||
        !body_.is(end, Shape::integer)) {
      refuse(pattern, value, into);
      return;
    }
    const Interval values{least->number, end->number - pattern.number};
    demand(into, body_.lies_in(value, values), part, values);
  }

  void named_case(const Node& pattern, const Value& value, uint32_t part, Demands& into) {
    const bool has_fields = pattern.is(Kind::case_pattern) || pattern.is(Kind::record_pattern);
    const Node& name = has_fields ? pattern[0] : pattern;
    const auto found = body_.find_case(name, value->type);
    if (!found && (name.is(Kind::path) || body_.is(value, Shape::sum))) {
      body_.unknown_case(name, value->type);
    }
    if (!found && !name.is(Kind::path) && !body_.is(value, Shape::sum)) {
      refuse(pattern, value, into,
             name.text == "Some" ? "match an optional with `()` and a name"
                                 : "write a pattern of that type");
      return;
    }
    if (!found || found->first == never) {
      give_up(pattern, into);
      return;
    }
    const auto [sum, which] = *found;
    const ir::Case& chosen = types_[sum].cases[which];
    if (value->type == TypeId::text && !has_fields && body_.analyser.state_types.contains(sum)) {
      literal(pattern, text(chosen.name), value, part, into);
      return;
    }
    if (sum != value->type) {
      refuse(pattern, value, into);
      return;
    }
    demand(into, is_case(value, which), part, {which, which});
    if (pattern.is(Kind::record_pattern)) {
      entries(pattern, value, part, which, into);
      return;
    }
    const size_t given = has_fields ? pattern.size() - 1 : 0;
    if (given > chosen.fields.size() ||
        (has_fields && pattern.number == 0 && given < chosen.fields.size())) {
      refuse(pattern, value, into,
             fmt::format("`{}` holds {}", chosen.name, counted(chosen.fields.size(), "value")));
      return;
    }
    for (uint32_t at = 0; at < given; ++at) {
      inner(pattern[at + 1], body_.payload(value, which, at), part, at, which, into);
    }
  }

  void entries(const Node& pattern, const Value& value, uint32_t part, int32_t which,
               Demands& into) {
    const ir::Type& type = types_[value->type];
    const std::vector<ir::Field>& own = which < 0 ? type.fields : type.cases[which].fields;
    Words taken;
    for (const Node& entry : pattern.from(1)) {
      is_damaged |= !entry.is(Kind::entry);
      if (!entry.is(Kind::entry) ||
          !body_.analyser.is_first(taken.insert(entry[0].text).second, entry[0], "a field")) {
        continue;
      }
      const std::string_view name = entry[0].text;
      if (const auto index = types_.field_index(value->type, name)) {
        const Value field = body_.field(value, *index);
        const uint32_t inside = coverage.part(part, field->type, *index);
        if (!type.fields[*index].omissible) {
          match(entry[1], field, inside, into);
          continue;
        }
        demand(into, is_present(field), inside, {1, 1});
        inner(entry[1], body_.unwrap(field), inside, 0, -1, into);
      } else if (const auto found = std::ranges::find(own, name, &ir::Field::name);
                 found != own.end()) {
        inner(entry[1], body_.payload(value, which, found - own.begin()), part, found - own.begin(),
              which, into);
      } else {
        body_.unknown_field(value->type, own, entry[0]);
        is_damaged = true;
        match(entry[1], nothing(), 0, into);
      }
    }
  }

  Body& body_;
  TypeTable& types_;
};

// Whether a part can leave its whole: no `drop` would miss it.
bool can_leave(const Body& body, const Value& part, const Value& whole) {
  if (same(part, whole)) return true;
  const bool is_step =
      part->form == Form::field || part->form == Form::payload || part->form == Form::unwrap;
  return is_step && !body.analyser.drops.contains(part->operands[0]->type) &&
         can_leave(body, part->operands[0], whole);
}

// The names take owned parts with them if the subject is owned here, and otherwise borrow them.
void bind_all(Body& body, const Demands& demands, const Value& subject) {
  Values owned;
  for (const auto& [name, value] : demands.bindings) {
    if (body.types.holds_owned(value->type)) owned.push_back(value);
  }
  const bool moves =
      !owned.empty() && body.owner_of(subject) != nullptr &&
      std::ranges::all_of(owned, [&](const Value& part) { return can_leave(body, part, subject); });
  if (moves) body.take(subject, body.here);
  for (const auto& [name, value] : demands.bindings) {
    Variable& variable = body.declare(*name, never, value);
    if (moves) body.adopt(variable.value, name->span);
    variable.is_view = !moves && body.types.holds_owned(value->type);
    variable.writable = !variable.is_view;
  }
  if (moves) body.drop(subject, body.here, owned);
}

Value arm_test(Body& body, const Demands& demands, const Node& guard) {
  if (!guard) return all_of(demands.tests);
  std::vector<Arm> arms;
  body.add_arm(
      arms, guard.span, [&] { return all_of(demands.tests); },
      [&] {
        for (const auto& [name, value] : demands.bindings) body.bind({name->text, value});
        return body.condition(guard);
      });
  body.add_arm(arms, guard.span, {}, [] { return boolean(false); });
  return body.merge(arms, firm(TypeId::boolean));
}

bool is_guarded(const Node& arm) {
  return arm[1] && (!arm[1].is(Kind::boolean) || arm[1].number == 0);
}

// Gives the number of arms that a run can need. The last of them takes whatever is left.
size_t check_coverage(Body& body, const Node& node, const std::vector<const Node*>& arms,
                      Matcher& matcher, const Value& subject) {
  if (matcher.is_damaged) return SIZE_MAX;
  const Span head =
      node[0] ? node[0].span : Span{node.span.file, node.span.begin, node.span.begin + 10};
  body.analyser.place = head;
  if (const std::optional<std::string> missing = matcher.coverage.search()) {
    body.error(
        "missing_arm", head,
        *missing == "_" ? "these arms may all fail to match"
                        : fmt::format("no arm matches `{}`", *missing),
        *missing == "_" ? "end with `_ -> ...`" : "add an arm for it, or end with `_ -> ...`");
    return SIZE_MAX;
  }
  size_t needed = 0;
  for (size_t at = 0; at < arms.size(); ++at) {
    const Node& pattern = (*arms[at])[0];
    // A last `_` is a fair habit where only bounds or a lifecycle make it needless.
    const bool is_habit = pattern.is(Kind::wildcard) &&
                          (subject->status != nullptr || subject->known) && at + 1 == arms.size();
    if (matcher.coverage.is_reached(at)) {
      needed = at + 1;
    } else if (!is_habit && !is_constant(subject)) {
      body.analyser.warning("unreachable_arm", node[0] ? pattern.span : arms[at]->span,
                            "no value reaches this arm",
                            "remove it, or move it above the arms that cover it");
    }
  }
  return needed;
}

}  // namespace

Value Body::match(const Node& node, const Want& want) {
  const bool jumps = node.is(Kind::jump);
  if (jumps && (routine.role != Routine::Role::machine || !context.may_return)) {
    error("misplaced_jump", {node.span.file, node.span.begin, node.span.begin + 10},
          "a jump can only stand in the body of a machine or of its state", "use `match` or `if`");
    flow.reachable = false;
    return nothing();
  }
  Value subject = node[0] ? shared(lower(node[0])) : unit();
  const auto may_assign = [](const Node& arm) { return arm.is(Kind::arm) && arm[1]; };
  if (!types.holds_owned(subject->type) && std::ranges::any_of(node.from(1), may_assign)) {
    subject = stable(subject);
  }
  Matcher matcher(*this, subject);
  std::vector<const Node*> nodes;
  std::vector<Demands> demands;
  for (const Node& arm : node.from(1)) {
    matcher.is_damaged |= !arm.is(Kind::arm);
    if (!arm.is(Kind::arm)) continue;
    nodes.push_back(&arm);
    matcher.match(arm[0], subject, 0, demands.emplace_back());
    matcher.coverage.add_arm(std::move(demands.back().rows), is_guarded(arm));
  }
  const size_t needed = check_coverage(*this, node, nodes, matcher, subject);
  std::vector<Arm> arms;
  for (size_t at = 0; at < nodes.size(); ++at) {
    const Node& arm = *nodes[at];
    const Setting place(here, arm.span);
    add_arm(
        arms, arm[2].span,
        [&] { return at + 1 == needed ? boolean(true) : arm_test(*this, demands[at], arm[1]); },
        [&] {
          bind_all(*this, demands[at], subject);
          if (!jumps) return lower(arm[2], want);
          deliver(arm[2], true);
          return nothing();
        });
  }
  if (needed == 0 || needed > arms.size()) {
    add_arm(arms, node.span, {}, [&] {
      check(boolean(false), Failure::assertion, node.span, "assertion", "no arm matches");
      flow.reachable = false;
      return nothing();
    });
  }
  return merge(arms, jumps ? unused : want);
}

void Body::destructure(const Node& pattern, const Value& value) {
  if (pattern.is(Kind::name)) {
    declare(pattern, never, value);
    return;
  }
  const Value subject = pattern.is(Kind::wildcard) ? value : shared(need(value, pattern.span));
  Matcher matcher(*this, subject);
  Demands demands;
  matcher.match(pattern, subject, 0, demands);
  matcher.coverage.add_arm(std::move(demands.rows), false);
  if (const auto missing = matcher.is_damaged ? std::nullopt : matcher.coverage.search()) {
    error("missing_arm", pattern.span, fmt::format("this pattern does not match `{}`", *missing),
          "use `match`");
  }
  bind_all(*this, demands, subject);
}

}  // namespace lockstep::sema

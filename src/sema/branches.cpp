// Choices: `if`, the operators that short-circuit, and the joining of any arms.
#include "ir/verify.h"
#include "sema/body.h"

namespace lockstep::sema {
namespace {

// Arms nest this deep at most, less the depth of the choice itself. Then a flag starts a new chain.
constexpr int longest_chain = 40;

bool is_pure(const std::vector<Arm>& arms) {
  return std::ranges::all_of(arms, [&](const Arm& arm) {
    return arm.body.empty() && (&arm == arms.data() || arm.test.empty());
  });
}

// Leaves out the arms that a constant condition rules out.
void prune(Body& body, std::vector<Arm>& arms) {
  std::vector<Arm> live;
  Block tests;
  for (Arm& arm : arms) {
    const Setting into(body.block, &tests);
    body.splice(std::move(arm.test));
    if (is_false(arm.condition)) continue;
    arm.test = std::exchange(tests, {});
    if (is_true(live.emplace_back(std::move(arm)).condition)) break;
  }
  arms = std::move(live);
}

// An arm that cannot fall through needs no `otherwise`.
void chain(Body& body, std::vector<Arm>& arms) {
  const auto longest =
      static_cast<size_t>(std::max(2, longest_chain - static_cast<int>(body.analyser.depth)));
  const auto nests = [](const Arm& arm) { return ir::falls_through(arm.body); };
  const bool is_long = static_cast<size_t>(std::ranges::count_if(arms, nests)) > longest;
  const Value done = is_long ? body.spill(boolean(false)) : nullptr;
  Block* const outer = body.block;
  const Setting restore(body.block, outer);
  size_t depth = 0;
  for (Arm& arm : arms) {
    body.splice(std::move(arm.test));
    if (&arm == &arms.back() || !ir::falls_through(*body.block)) {
      body.splice(std::move(arm.body));
      return;
    }
    const bool goes_on = nests(arm);
    if (is_long) {
      const Setting into(body.block, &arm.body);
      body.assign(done, boolean(true));
    }
    const Setting at(body.here, arm.span);
    ir::Statement& branch = body.emit(Act::branch, {arm.condition});
    branch.body = std::move(arm.body);
    if (!goes_on) continue;
    body.block = &branch.otherwise;
    if (is_long && ++depth % longest == 0) {
      body.block = outer;
      body.block = &body.emit(Act::branch, {negation(done)}).body;
    }
  }
}

}  // namespace

// With no `test`, the arm is the last.
void Body::add_arm(std::vector<Arm>& arms, Span span, const Producer& test,
                   const Producer& produce) {
  Arm arm{.condition = boolean(true), .span = span};
  if (test) arm.test = capture([&] { arm.condition = scoped(test); });
  const Setting before(flow, flow);
  const size_t owners = flow.owners.size();
  arm.body = capture([&] {
    arm.value = scoped(produce);
    take(arm.value, span);
  });
  flow.owners.resize(owners);
  analyser.spend(owners);
  arm.after = flow;
  arms.push_back(std::move(arm));
}

Value Body::merge(std::vector<Arm>& arms, const Want& want) {
  Values values;
  for (const Arm& arm : arms) {
    if (arm.after.reachable) values.push_back(arm.value);
  }
  const TypeId type = want.unused ? TypeId::unit : want.firm ? want.type : common_type(values);
  reconcile(arms);
  for (Arm& arm : arms) {
    const Setting into(block, &arm.body);
    arm.value = want.unused || !arm.after.reachable ? term(Form::zero, type)
                                                    : coerce(arm.value, type, arm.span);
  }
  prune(*this, arms);
  Value result = arms.back().value;
  if (arms.size() == 1 || (is_pure(arms) && arms.size() <= longest_chain)) {
    splice(std::move(arms[0].test));
    splice(std::move(arms[0].body));
    for (size_t at = arms.size() - 1; at-- > 0;) {
      result = select(arms[at].condition, arms[at].value, result);
    }
  } else if (type == TypeId::unit || type == never) {
    chain(*this, arms);
    result = term(Form::zero, type);
  } else {
    result = arms.size() > 2 ? spill(zero(type)) : local(type);
    for (Arm& arm : arms) {
      const Setting into(block, &arm.body);
      const Setting at(here, arm.span);
      assign(result, arm.value);
    }
    chain(*this, arms);
  }
  return flow.reachable ? adopt(result, here) : nothing();
}

Value Body::branch(const Node& node, const Want& want) {
  std::vector<Arm> arms;
  size_t at = 0;
  for (; at + 1 < node.size(); at += 2) {
    add_arm(
        arms, node[at].span, [&] { return condition(node[at]); },
        [&] { return lower(node[at + 1], want); });
  }
  const Span keyword = {node.span.file, node.span.begin, node[0].span.end};
  add_arm(arms, at < node.size() ? node[at].span : keyword, {},
          [&] { return at < node.size() ? lower(node[at], want) : unit(); });
  return merge(arms, want);
}

// Each operand but the last may settle the whole.
Value Body::logical(const Node& node) {
  const bool is_and = node.text == "&&";
  std::vector<Arm> arms;
  for (size_t at = 0; at + 1 < node.size(); at += 2) {
    add_arm(
        arms, node[at].span,
        [&] { return node.text == "||" ? condition(node[at]) : negation(condition(node[at])); },
        [&] { return boolean(!is_and); });
  }
  add_arm(arms, node.children.back().span, {}, [&] { return condition(node.children.back()); });
  if (!is_pure(arms) || !flow.owners.empty()) return merge(arms, firm(TypeId::boolean));
  splice(std::move(arms[0].test));
  Values truths;
  for (const Arm& arm : arms) {
    truths.push_back(&arm == &arms.back() ? arm.value
                     : is_and             ? negation(arm.condition)
                                          : arm.condition);
  }
  return is_and ? all_of(truths) : any_of(truths);
}

Value Body::coalesce(const Node& node, const Want& want) {
  std::vector<Arm> arms;
  const Value first = shared(lower(node[0], {want.type}));
  const Want hint{is_never(first) || first->type == TypeId::unit ? want.type
                                                                 : types.present(first->type)};
  bool is_unknown = false;
  for (size_t at = 0; at + 1 < node.size(); at += 2) {
    Value value = first;
    const auto test = [&] {
      if (at != 0) value = shared(lower(node[at], hint));
      is_unknown |= is_never(value);
      if (types.present(value->type) == TypeId::unit) return boolean(false);
      return is(value, Shape::optional) ? is_present(value) : boolean(true);
    };
    add_arm(arms, node[at].span, test, [&] {
      return types.present(value->type) == TypeId::unit ? nothing()
             : is(value, Shape::optional)               ? unwrap(value)
                                                        : value;
    });
  }
  add_arm(arms, node.children.back().span, {},
          [&] { return lower(node.children.back(), want.firm ? firm(want.type) : hint); });
  const Value result = merge(arms, want.firm ? want : Want());
  return is_unknown ? nothing() : result;
}

}  // namespace lockstep::sema

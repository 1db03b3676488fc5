// Blocks, variables, loops and failure.
#include "sema/body.h"

namespace lockstep::sema {
namespace {

using Turn = std::function<void(const Value&)>;

void let(Body& body, const Node& node) {
  const Inferred stated = body.analyser.open_type(node[1]);
  const Span span = node[2] ? node[2].span : node.span;
  Value value = body.zero(stated.type);
  if (node[2]) value = body.lower(node[2], stated.open ? Want{stated.type} : firm(stated.type));
  if (node[2] && node[0].is(Kind::name)) body.take(value, span);
  if (!stated.open) value = body.coerce(value, stated.type, span);
  if (node[0].is(Kind::name)) {
    body.adopt(body.declare(node[0], stated.open ? never : stated.type, value).value, node[0].span);
  } else {
    body.destructure(node[0], value);
  }
}

// Lowers the body of a loop, which may run any number of times.
void run_loop(Body& body, bool may_end, const Action& turn) {
  Loop loop{.entry = body.flow};
  {
    const Setting in(body.context.loop, &loop);
    body.scoped([&] {
      turn();
      return unit();
    });
  }
  if (body.flow.reachable) body.return_to(loop.entry);
  body.flow = loop.entry;
  body.flow.reachable &= may_end || loop.is_left;
}

void for_loop(Body& body, const Node& node) {
  const auto turn = [&](const Value& item) {
    run_loop(body, true, [&] {
      if (node[0].is(Kind::name) && item->form == Form::local) {
        body.function.locals[ir::LocalId{item->index}].name = node[0].text;
        body.bind({node[0].text, item});
      } else {
        body.destructure(node[0], item);
      }
      body.lower(node[2], unused);
    });
  };
  if (!body.iterate(node[1], nullptr, turn)) body.capture([&] { turn(nothing()); });
}

void while_loop(Body& body, const Node& node) {
  std::vector<ir::Formula> invariants;
  std::vector<ir::Formula> ranking;
  body.contracts(node[1], "the loop", invariants, ranking);
  Block turn = body.capture([&] {
    run_loop(body, !node[0].is(Kind::boolean) || node[0].number == 0, [&] {
      const Value goes_on = body.scoped([&] { return body.condition(node[0]); });
      body.when(negation(goes_on), [&] {
        body.return_to(body.context.loop->entry);
        body.emit(Act::leave);
      });
      body.lower(node[2], unused);
    });
  });
  ir::Statement& loop = body.emit(Act::loop);
  loop.body = std::move(turn);
  loop.invariants = std::move(invariants);
  loop.ranking = std::move(ranking);
}

void leave_turn(Body& body, const Node& node) {
  Loop* loop = body.context.loop;
  if (loop == nullptr) {
    body.error("outside_loop", node.span,
               fmt::format("{} is not inside a loop", body.quote(node.span)),
               "use it in a `for` or a `while`, or use `return`");
    return;
  }
  if (body.flow.reachable) body.return_to(loop->entry);
  loop->is_left |= node.is(Kind::break_loop) && body.flow.reachable;
  body.emit(node.is(Kind::break_loop) ? Act::leave : Act::repeat);
  body.flow.reachable = false;
}

void return_value(Body& body, const Node& node) {
  if (!body.context.may_return) {
    body.error("misplaced_return", node.span, "there is no call to return from here",
               "end the block with its value");
    body.flow.reachable = false;
    return;
  }
  const Want want = body.result_want();
  body.finish(node[0] ? body.lower(node[0], want.unused ? Want() : want) : unit(),
              node[0] ? node[0].span : node.span);
}

// `detail` is lowered only where the check fails.
void refuse_unless(Body& body, const Value& holds, ir::Check check, const Producer& detail,
                   const Value& kind = {}) {
  Value words;
  Block steps = body.capture([&] { words = detail ? body.scoped(detail) : text(check.words); });
  if (is_constant(words)) check.words = words->text;
  const auto fail = [&](const Value& condition) {
    Values operands = {condition};
    if (!is_constant(words) || kind) operands.push_back(words);
    if (kind) operands.push_back(kind);
    body.emit(Act::check, operands).check = body.analyser.program.checks.add(check);
  };
  if (steps.empty() && !is_true(holds)) {
    fail(holds);
    return;
  }
  body.when(negation(holds), [&] {
    body.splice(std::move(steps));
    fail(boolean(false));
  });
}

void require(Body& body, const Node& node) {
  const Value holds = body.condition(node[0]);
  refuse_unless(body, holds,
                {Failure::refusal, node.span, std::string(node[1] ? node[1].text : "require"),
                 fmt::format("{} does not hold", body.quote(node[0].span))},
                node[2] ? Producer([&] { return to_text(body.lower(node[2])); }) : nullptr);
  if (node[0].is(Kind::boolean) && node[0].number == 0) body.flow.reachable = false;
}

bool is_outcome(const TypeTable& types, TypeId type) {
  const auto has_text = [&](const char* name) {
    const auto index = types.field_index(type, name);
    return index && types.present(types[type].fields[*index].type) == TypeId::text &&
           types.is(types[type].fields[*index].type, Shape::optional);
  };
  return types.is_loose(type) && types.field_index(type, "value") && has_text("error") &&
         has_text("kind") && has_text("detail");
}

// Passes on the failure in the result of a `try`.
void raise(Body& body, const Value& holds, const Value& outcome) {
  const auto part = [&](const char* name) {
    return body.or_else(body.field(outcome, *body.types.field_index(outcome->type, name)),
                        text(name == std::string_view("kind") ? "fail" : ""));
  };
  refuse_unless(
      body, holds, {Failure::refusal, body.here, "fail", "a failure is passed on"},
      [&] { return part("detail"); }, part("kind"));
}

// `range(end)`, `range(first, end)` or `range(first, end, step)`.
void count_range(Body& body, Values ends, Span span, const Turn& turn) {
  if (ends.size() == 1) ends.insert(ends.begin(), integer(0));
  if (ends.size() == 2) {
    body.count(ends[0], ends[1], turn);
    return;
  }
  const Value first = body.stable(ends[0]);
  const Value step = body.stable(ends[2]);
  const Setting narrow(body.context.wide, false);
  const auto calculate = [&](std::string_view symbol, const Value& a, const Value& b) {
    return body.arithmetic(symbol, a, b, span);
  };
  const Value slack = calculate("-", step, select(less(step, integer(0)), integer(-1), integer(1)));
  const Value turns =
      calculate("idiv", calculate("+", calculate("-", ends[1], first), slack), step);
  body.count(integer(0), body.coerce(turns, TypeId::integer, span),
             [&](const Value& index) { turn(calculate("+", first, calculate("*", index, step))); });
}

}  // namespace

Value Body::block_of(const Node& node, const Want& want) {
  return scoped([&] {
    Value value = unit();
    Span last = {node.span.file, std::max(node.span.begin + 1, node.span.end) - 1, node.span.end};
    for (const Node& each : node.children) {
      const bool is_last = &each == &node.children.back();
      const bool is_push =
          each.is(Kind::method) && each.text == "push" &&
          !(is_last && want.firm && types.is(types.present(want.type), Shape::list));
      value = lower(each, is_last && !is_push ? want : unused);
      if (is_last && value->type != TypeId::unit) last = each.span;
    }
    if (!flow.reachable) return nothing();
    return want.unused ? unit() : want.firm ? coerce(value, want.type, last) : value;
  });
}

void Body::statement(const Node& node) {
  switch (node.kind) {
    case Kind::let: let(*this, node); return;
    case Kind::assign: assignment(node); return;
    case Kind::for_loop: for_loop(*this, node); return;
    case Kind::while_loop: while_loop(*this, node); return;
    case Kind::break_loop:
    case Kind::next_turn: leave_turn(*this, node); return;
    case Kind::return_value: return_value(*this, node); return;
    case Kind::require: require(*this, node); return;
    case Kind::dispatch:
    case Kind::schedule:
    case Kind::cancel: command(node); return;
    case Kind::assertion: {
      const Setting pure(context.wide, true);
      check(condition(node[0]), Failure::assertion, node[0].span, "assertion",
            fmt::format("{} does not hold", quote(node[0].span)));
      flow.reachable &= !node[0].is(Kind::boolean) || node[0].number != 0;
      return;
    }
    case Kind::ignore:
      may_write(context.cell, node.span, "`ignore` an event");
      refuse_unless(*this, boolean(false),
                    {Failure::ignore, node.span, "ignored", "the event is ignored"},
                    [&] { return to_text(lower(node[0])); });
      flow.reachable = false;
      return;
    default:
      error("misplaced_rule", node.span, "this can only be a rule of a test",
            "put it directly in `rules { }`");
  }
}

bool Body::iterate(const Node& source, const Value& lowered, const Turn& turn) {
  const bool is_call =
      source.is(Kind::call) && source.text == "range" && source.size() >= 2 && source.size() <= 4;
  if (!lowered && (source.is(Kind::range) || (is_call && !analyser.functions.contains("range")))) {
    const std::span<const Node> nodes = source.from(is_call ? 1 : 0);
    Values ends =
        in_order(nodes.size(), [&](size_t at) { return lower_as(nodes[at], TypeId::integer); });
    if (!is_call && source.number == 0) ends[1] = plus(ends[1], 1, source.span);
    count_range(*this, std::move(ends), source.span, turn);
    return true;
  }
  Value all = lowered ? lowered : lower(source);
  if (is(all, Shape::optional) && types.is(types.present(all->type), Shape::list)) {
    all = or_else(shared(all), zero(types.present(all->type)));
  }
  all = as_map(need(all, source.span));
  if (is(all, Shape::map)) {
    const Value map = all->form == Form::local ? stable(all) : spill(all);
    for_each(builtin(Builtin::keys, types.list(types[map->type].key), {map}),
             [&](const Value& key) {
               const Value found = lookup(map, key);
               turn(record({"key", "value"},
                           {key, found->type == types[map->type].element ? found : unwrap(found)}));
             });
    return true;
  }
  if (!is(all, Shape::array)) all = expect(all, Shape::list, source.span);
  if (!is_never(all)) for_each(all, turn);
  return !is_never(all);
}

Value Body::attempt_around(Block body, const Turn& failed) {
  Value failure = local(types.record({{"kind", TypeId::text}, {"detail", TypeId::text}}));
  Block otherwise = capture([&] { failed(failure); });
  ir::Statement& statement = emit(Act::attempt, {}, failure);
  statement.body = std::move(body);
  statement.otherwise = std::move(otherwise);
  return failure;
}

Value Body::attempt(const Node& node) {
  if (routine.role == Routine::Role::machine || context.purity.place != nullptr) {
    error("misplaced_effect", {node.span.file, node.span.begin, node.span.begin + 3},
          fmt::format("{} cannot use `try`",
                      context.purity.place != nullptr ? context.purity.place : "a machine"),
          "test the condition first, with `if`");
  }
  const bool was_reachable = flow.reachable;
  const Value maybe_text = zero(types.optional(TypeId::text));
  const Value saved = node_memory ? spill(node_memory) : nullptr;
  Value result;
  Block body = capture([&] {
    const Value value = lower(node[0]);
    const TypeId type = types.optional(value->type);
    result = local(types.record({{"value", type},
                                 {"error", maybe_text->type},
                                 {"kind", maybe_text->type, true},
                                 {"detail", maybe_text->type, true}}));
    assign(result, term(Form::make, result->type,
                        {coerce(value, type, node.span), maybe_text, maybe_text, maybe_text}));
  });
  attempt_around(std::move(body), [&](const Value& failure) {
    if (saved) assign(node_memory, saved);
    const Value whole = concatenation({field(failure, 0), text(": "), field(failure, 1)});
    assign(result, term(Form::make, result->type,
                        {zero(types[result->type].fields[0].type), some(whole),
                         some(field(failure, 0)), some(field(failure, 1))}));
  });
  flow.reachable = was_reachable;
  return result;
}

Value Body::propagate(const Node& node, const Want& want) {
  if (node[0].is(Kind::attempt)) return lower(node[0][0], want);
  Value value = shared(need(lower(node[0]), node[0].span));
  if (!is_outcome(types, value->type)) return value;
  raise(*this, negation(is_present(field(value, *types.field_index(value->type, "error")))), value);
  return field(value, *types.field_index(value->type, "value"));
}

Value Body::fail(Call& call) {
  const Values parts =
      in_order(call.arguments.size(), [&](size_t at) { return argument(call, at); });
  if (parts.size() == 1 && is_outcome(types, parts[0]->type)) {
    raise(*this, boolean(false), shared(parts[0]));
  } else {
    const Value kind = coerce(parts[0], TypeId::text, call.arguments[0].span);
    refuse_unless(
        *this, boolean(false),
        {Failure::refusal, call.node.span, is_constant(kind) ? kind->text : "fail",
         "the call fails"},
        [&] { return parts.size() == 1 ? kind : to_text(parts[1]); },
        is_constant(kind) ? nullptr : kind);
  }
  flow.reachable = false;
  return nothing();
}

}  // namespace lockstep::sema

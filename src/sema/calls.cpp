// What a call means, and calls of functions, machines and handlers.
#include "base/text.h"
#include "sema/system.h"

namespace lockstep::sema {
namespace {

using Role = Routine::Role;

bool takes(const Routine& routine, const Call& call) {
  return routine.is_damaged || routine.parameters.size() == call.arguments.size();
}

bool may_call(Body& body, const Routine& callee, Span span) {
  const std::string what = fmt::format("`{}`", callee.name);
  if (callee.role == Role::handler) return body.may_read(callee.cell, span, "the handler " + what);
  if (callee.role == Role::function) return true;
  const char* place = body.context.purity.place;
  if (place == nullptr && body.routine.role != Role::function) return true;
  body.error("misplaced_call", span,
             fmt::format("{} cannot call the {} {}", place == nullptr ? "a `fn`" : place,
                         callee.is_boundary ? "boundary" : "machine", what),
             place == nullptr ? "make this a `machine`" : "call a `fn`");
  return false;
}

bool overlap(const Path& a, const Path& b) {
  if (a.variable != b.variable || a.slot != b.slot) return false;
  for (size_t at = 0; at < std::min(a.steps.size(), b.steps.size()); ++at) {
    const Value first = a.steps[at].index ? a.steps[at].index : text(a.steps[at].node->text);
    const Value second = b.steps[at].index ? b.steps[at].index : text(b.steps[at].node->text);
    if (is_constant(first) && first->type == second->type && is_false(equal(first, second))) {
      return false;
    }
  }
  return true;
}

// The arguments of one call, some of which are places.
class Arguments {
 public:
  Arguments(Body& body, Routine& callee, Call& call) : body_(body), callee_(callee), call_(call) {}

  Value run() {
    const uint64_t before = body_.changes;
    values_ = body_.in_order(call_.arguments.size(), [&](size_t at) {
      Parameter& parameter = callee_.parameters[at];
      return parameter.by_reference ? borrow(at) : body_.pass(call_, at, parameter);
    });
    const bool is_disturbed = body_.changes != before;
    for (Loan& loan : loans_) lend(loan, is_disturbed);
    for (size_t at = 0; at < values_.size(); ++at) {
      const auto is_lent = [&](const Loan& loan) {
        return loan.path.variable != nullptr &&
               reads_local(values_[at], loan.path.variable->value->index);
      };
      if (!callee_.parameters[at].by_reference && std::ranges::any_of(loans_, is_lent)) {
        values_[at] = body_.spill(values_[at]);
      }
    }
    const Value result = body_.invoke(callee_, values_, call_.node.span);
    for (const Loan& loan : loans_) {
      body_.note_change(values_[loan.index]);
      if (loan.is_copy) {
        body_.write(loan.path, values_[loan.index], call_.arguments[loan.index].span,
                    Body::Write::back);
      }
    }
    return body_.adopt(result, call_.node.span);
  }

 private:
  struct Loan {
    size_t index = 0;
    Path path;
    bool is_copy = false;  // It is not a place in the IR, so a copy goes in and comes back.
  };

  Value borrow(size_t at) {
    const Node& node = call_.arguments[at];
    const bool is_receiver = at == 0 && call_.receiver;
    const Node& place = node.is(Kind::borrow) ? node[0] : node;
    const std::optional<Path> path = is_receiver ? call_.path : body_.path_of(place);
    const TypeId type = callee_.parameters[at].type.type;
    if (!path && is_receiver) {
      const Value value = body_.coerce(call_.receiver, type, node.span);
      return body_.owner_of(value) != nullptr ? value : body_.spill(value);
    }
    if (!path) {
      if (!is_never(body_.lower(place))) {
        body_.error(
            "not_assignable", node.span,
            fmt::format("`{}` changes this argument, so it must be a variable", callee_.name),
            "put it in one with `let`, and pass `&mut` that");
      }
      return body_.spill(term(Form::zero, type));
    }
    const bool is_reference =
        path->variable != nullptr && path->steps.empty() &&
        path->variable->value->form == Form::local &&
        body_.function.locals[ir::LocalId{path->variable->value->index}].by_reference;
    if (!is_receiver && !node.is(Kind::borrow) && !is_reference) {
      body_.error("missing_borrow", node.span,
                  fmt::format("`{}` changes this argument", callee_.name),
                  fmt::format("write `&mut {}", body_.quote(node.span).substr(1)));
    }
    body_.analyser.spend(loans_.size());
    if (std::ranges::any_of(loans_,
                            [&](const Loan& other) { return overlap(other.path, *path); })) {
      body_.error("overlapping_borrows", node.span,
                  "two `&mut` arguments of this call may be the same place",
                  "pass separate variables or fields");
    }
    if (body_.may_change(*path)) loans_.push_back({at, *path});
    return nothing();
  }

  void lend(Loan& loan, bool is_disturbed) {
    const Span span = call_.arguments[loan.index].span;
    const TypeId type = callee_.parameters[loan.index].type.type;
    Value value =
        loan.index == 0 && call_.receiver && !is_disturbed ? call_.receiver : body_.read(loan.path);
    Variable* variable = loan.path.variable;
    if (variable != nullptr && is_never(body_.use(*variable, loan.path.root->span))) {
      value = nothing();
    }
    if (body_.widens(loan.path, term(Form::zero, type))) value = nothing();
    if (value->type != type) value = body_.need(value, span);
    if (!types_agree(value->type, type)) {
      value = body_.mismatch(value, fmt::format("`&mut {}`", body_.types.name(type)), span,
                             "declare the variable with that type");
    }
    if (is_never(value)) value = term(Form::zero, type);
    loan.is_copy = variable == nullptr || !is_place(value) || !is_rooted(value, variable->value);
    values_[loan.index] = loan.is_copy ? body_.spill(value) : value;
  }

  static bool types_agree(TypeId a, TypeId b) { return a == b || a == never || b == never; }

  static bool is_rooted(const Value& place, const Value& root) {
    return place->form == Form::local ? place->index == root->index
                                      : is_rooted(place->operands[0], root);
  }

  Body& body_;
  Routine& callee_;
  Call& call_;
  Values values_;
  std::vector<Loan> loans_;
};

void unknown_handler(Body& body, const Cell& cell, std::string_view name, Span span) {
  body.error("unknown_handler", span,
             fmt::format("`{}` has no handler `{}`", cell.node->text, name),
             body.analyser.spell(name).among(cell.handlers).fix_or_list("add one with `on`"));
}

Value call_in_cell(Body& body, Call& call, Span name) {
  Routine** handler = find_in(call.cell->handlers, call.name);
  if (handler != nullptr && takes(**handler, call)) return body.call_routine(**handler, call);
  if (Value value = body.call_lifecycle(call)) return value;
  if (handler != nullptr) return body.call_routine(**handler, call);
  unknown_handler(body, *call.cell, call.name, name);
  return body.give_up(call);
}

Value delegate(Body& body, Call& call) {
  const std::span<const Node> names = call.arguments;
  if (names.size() < 2 || !names[0].is(Kind::string) || !names[1].is(Kind::string)) {
    body.error("unsupported_call", call.node.span,
               "`delegate` needs a cell and a handler whose names are written out",
               "call `Cell.handler(...)`");
    return body.give_up(call);
  }
  call.cell = find_in(body.analyser.cells, names[0].text);
  call.name = names[1].text;
  call.arguments = names.subspan(2);
  if (call.cell != nullptr) return call_in_cell(body, call, names[1].span);
  body.error(
      "unknown_name", names[0].span, fmt::format("there is no cell `{}`", names[0].text),
      body.analyser.spell(names[0].text).among(body.analyser.cells).fix_or_list("declare it"));
  return body.give_up(call);
}

// `xs.push(v)`, `m.set(k, v)` or `m.delete(k)` on a variable.
Value change_in_place(Body& body, Call& call) {
  const size_t count = call.name == "set" ? 3 : 2;
  if (!body.has_arguments(call, count, count)) return body.give_up(call);
  const Want want = body.want_for(*call.path);
  Call pure{.node = call.node,
            .name = call.name == "push"  ? "push"
                    : call.name == "set" ? "with"
                                         : "without",
            .arguments = call.arguments,
            .want = {body.types.present(want.type), want.firm},
            .receiver = call.receiver,
            .path = call.path,
            .is_in_place = true};
  body.write(*call.path, body.call_library(pure), call.node.span, Body::Write::update);
  return unit();
}

// Null if the first argument's type has no such method.
Value call_method(Body& body, Call& call) {
  const Node& first = call.arguments[0].is(Kind::borrow) ? call.arguments[0][0] : call.arguments[0];
  const bool changes = call.node.is(Kind::method) && (call.name == "set" || call.name == "delete" ||
                                                      (call.name == "push" && call.want.unused));
  const bool is_method = body.analyser.method_names.contains(call.name);
  if (!changes && !is_method &&
      !(call.node.is(Kind::method) && body.analyser.changing_names.contains(call.name))) {
    return nullptr;
  }
  if (changes || call.name == "drop" || body.analyser.changing_names.contains(call.name)) {
    call.path = body.path_of(first);
  }
  call.receiver = call.path ? body.read(*call.path) : body.lower(first);
  if (is_never(call.receiver)) return body.give_up(call);
  const TypeId type = body.types.present(call.receiver->type);
  if (Routine** method = find_in(body.analyser.methods, std::pair(type, call.name))) {
    if (call.name != "drop" || !body.analyser.drops.contains(type)) {
      return body.call_routine(**method, call);
    }
    body.has_arguments(call, 1, 1);
    body.take(call.receiver, first.span);
    body.drop(call.receiver, call.node.span);
    return unit();
  }
  Routine** own = find_in(body.analyser.functions, call.name);
  return changes && call.path && (own == nullptr || !takes(**own, call))
             ? change_in_place(body, call)
             : nullptr;
}

Value call_named(Body& body, Call& call) {
  const bool is_method = call.node.is(Kind::method);
  Routine* own = body.find_handler(call, body.routine.role > Role::handler);
  Routine** function = find_in(body.analyser.functions, call.name);
  if (own != nullptr && takes(*own, call) && !is_method && body.context.may_read_store) {
    return body.call_routine(*own, call);
  }
  if (function != nullptr && takes(**function, call)) return body.call_routine(**function, call);
  Slot* slot =
      call.arguments.empty() || call.receiver ? nullptr : body.find_slot(call.arguments[0]);
  if (Value value =
          slot != nullptr && call.name != "push" ? body.call_slot(*slot, call) : nullptr) {
    return value;
  }
  if (Value value = is_method && !call.receiver ? call_method(body, call) : nullptr) return value;
  if (const auto found = is_method ? std::nullopt : body.find_case(call.node[0], call.want.type)) {
    return body.make_case(found->first, found->second, call.arguments, call.node.span);
  }
  if (call.name == "delegate") return delegate(body, call);
  if (Value value = body.call_builtin(call)) return value;
  if (Value value = is_method || call.arguments.empty() ? nullptr : call_method(body, call)) {
    return value;
  }
  if (function != nullptr) return body.call_routine(**function, call);
  if (Routine* other = body.find_handler(call, true)) return body.call_routine(*other, call);
  body.unknown_function(call);
  return body.give_up(call);
}

}  // namespace

Value Body::call(const Node& node, const Want& want, const Node* ending) {
  if (node.is(Kind::error) || node[0].is(Kind::error)) return nothing();
  Call call{
      .node = node, .name = node.text, .arguments = node.from(1), .want = want, .ending = ending};
  if (in_constant &&
      (analyser.function_names.contains(call.name) || analyser.method_names.contains(call.name) ||
       analyser.handlers_named.contains(call.name) ||
       (node.is(Kind::method) && find_cell(node[1]) != nullptr))) {
    error("not_constant", node.span, fmt::format("a constant cannot call `{}`", call.name),
          "write the value out");
    return nothing();
  }
  if (const Unknown** guessed = find_in(analyser.guessed_sites, &node)) {
    return call_guessed(**guessed, node, want);
  }
  if (node.is(Kind::method)) {
    if (Slot* slot = find_slot(node[1])) {
      if (Value value = call_slot(*slot, call)) return value;
    } else if ((call.cell = find_cell(node[1])) != nullptr) {
      call.arguments = node.from(2);
      return call_in_cell(*this, call, node[0].span);
    } else if (Value value = call_method(*this, call)) {
      return value;
    }
  } else if (const uint32_t* state = find_in(states.indices, call.name)) {
    if (want.jumps) return jump(*state, call);
    if (!analyser.functions.contains(call.name)) {
      error("misplaced_jump", node.span,
            fmt::format("`{}` is a state, so it cannot be called", call.name),
            fmt::format("jump to it: `transition {{ _ -> {}(...) }}`", call.name));
      flow.reachable = false;
      states.jumps[states.current].push_back(*state);
      return give_up(call);
    }
  }
  return call_named(*this, call);
}

Value Body::argument(const Call& call, size_t index, const Want& want) {
  return index == 0 && call.receiver ? call.receiver : lower(call.arguments[index], want);
}

bool Body::has_arguments(const Call& call, size_t least, size_t most) {
  const size_t given = call.arguments.size();
  if (std::ranges::count(call.arguments, Kind::error, &Node::kind) != 0) return false;
  if (given >= least && given <= most) return true;
  const size_t hidden = call.node.is(Kind::method) && call.cell == nullptr && least > 0 ? 1 : 0;
  const std::string wanted = least == most ? counted(least - hidden, "argument")
                             : most == many
                                 ? "at least " + counted(least - hidden, "argument")
                                 : fmt::format("{} to {} arguments", least - hidden, most - hidden);
  error("argument_count", call.node.span,
        fmt::format("`{}` takes {}, not {}", call.name, wanted, given - hidden),
        given < least ? "add the missing arguments" : "remove the extra arguments");
  return false;
}

// After an error, the arguments may still have errors of their own.
Value Body::give_up(const Call& call) {
  for (size_t at = call.receiver ? 1 : 0; at < call.arguments.size(); ++at) {
    const Node& node = call.arguments[at];
    if (!node.is(Kind::lambda) && !node.is(Kind::range)) {
      lower(node.is(Kind::borrow) ? node[0] : node);
    }
  }
  return nothing();
}

Value Body::pass(const Call& call, size_t index, Parameter& parameter) {
  const Span span = call.arguments[index].span;
  Inferred& type = parameter.type;
  const Value value = argument(call, index, type.open ? Want{type.type} : firm(type.type));
  if (!parameter.borrowed) take(value, span);
  if (type.open) learn(type, widened(type.type, value, true));
  return coerce(value, rely(type), span);
}

// The handler of this cell, or with `anywhere` the only one of that name. A model yields to others.
Routine* Body::find_handler(const Call& call, bool anywhere) {
  if (Routine** own =
          context.cell == nullptr ? nullptr : find_in(context.cell->handlers, call.name)) {
    return *own;
  }
  const std::vector<Routine*>* named =
      anywhere ? find_in(analyser.handlers_named, call.name) : nullptr;
  if (named == nullptr || named->empty()) return nullptr;
  analyser.spend(named->size());
  const auto rank = [&](const Routine* each) {
    return std::pair(!takes(*each, call), each->cell->outside);
  };
  Routine* best = std::ranges::min(*named, {}, rank);
  if (takes(*best, call) && std::ranges::count(*named, rank(best), rank) > 1) {
    error("ambiguous_name", call.node[0].span,
          fmt::format("several cells have a handler `{}`", call.name),
          fmt::format("name the cell, as in `{}.{}(...)`", best->cell->node->text, call.name));
  }
  return best;
}

Value Body::call_routine(Routine& callee, Call& call) {
  const size_t count = callee.parameters.size();
  if (callee.is_damaged || !may_call(*this, callee, call.node.span) ||
      !has_arguments(call, count, count)) {
    return give_up(call);
  }
  return Arguments(*this, callee, call).run();
}

Value Body::invoke(Routine& callee, const Values& arguments, Span span) {
  if (callee.is_boundary) return call_boundary(callee, arguments, span);
  routine.calls.push_back({&routine, &callee, span, context.purity});
  if (callee.result.open && callee.progress == Routine::Progress::fresh) {
    routine.wanted.push_back(&callee);
  }
  // It may change a slot that an assignment has just read.
  changes += callee.role == Role::handler ? 1 : 0;
  const TypeId type = rely(callee.result);
  const Value result = type == TypeId::unit || type == never ? nullptr : local(type);
  const bool is_of_node = is_node_handler(analyser, callee);
  emit(Act::call, *callee.id, is_of_node ? with_memory(*this, callee, arguments, span) : arguments,
       result);
  return result ? result : term(Form::zero, type);
}

}  // namespace lockstep::sema

#include "sema/system.h"

namespace lockstep::sema {
namespace {

// A deeper term is put in a temporary, so that every pass over the IR may recurse.
constexpr uint32_t deepest_term = 48;

bool is_literal_data(const Value& value) {
  return value->form != Form::local && std::ranges::all_of(value->operands, is_literal_data);
}

}  // namespace

Body::Body(Analyser& analyser, Routine& routine) : Builder(analyser, routine) {
  context.cell = routine.cell;
  here = routine.span;
}

Value Body::lower(const Node& node, const Want& want) {
  const Analyser::Level level(analyser, node.span);
  const Setting at(here, node.span);
  analyser.spend(1);
  Value value = dispatch(node, want);
  if (types.collects_owned(value->type)) {
    error("owned_in_collection", node.span, "a list, an array or a map cannot hold owned values",
          "keep each in a variable or a field of its own");
    return nothing();
  }
  return value->depth > deepest_term && !is_place(value) && !in_constant ? spill(value) : value;
}

Value Body::dispatch(const Node& node, const Want& want) {
  switch (node.kind) {
    case Kind::none:
    case Kind::error: return nothing();
    case Kind::name:
    case Kind::path: return name(node, want);
    case Kind::unary: return unary(node, want);
    case Kind::binary: return binary(node, want);
    case Kind::membership: return membership(node);
    case Kind::cast: return cast(node);
    case Kind::member: return member(node);
    case Kind::index: return index(node);
    case Kind::call:
    case Kind::method:
    case Kind::pipe: return call(node, want);
    case Kind::with: return call(node[0], want, &node[1]);
    case Kind::block: return block_of(node, want);
    case Kind::branch: return branch(node, want);
    case Kind::jump:
    case Kind::match: return match(node, want);
    case Kind::attempt: return attempt(node);
    case Kind::propagate: return propagate(node, want);
    default:
      if (node.kind > Kind::name) return literal(node, want);
      statement(node);
      return flow.reachable ? unit() : nothing();
  }
}

Value Body::lower_as(const Node& node, TypeId type) {
  return coerce(lower(node, firm(type)), type, node.span);
}

Value Body::condition(const Node& node) { return lower_as(node, TypeId::boolean); }

Value Body::constant(const Node& node, TypeId type) {
  in_constant = true;
  context = pure_context("a constant");
  context.wide = false;
  Value value = type == never ? lower(node) : lower_as(node, type);
  const bool is_scalar = is(value, Shape::integer) || is(value, Shape::text);
  if (is_never(value) || (is_scalar && value->form == Form::zero)) return nothing();
  if (block->empty() && is_literal_data(value) &&
      (is_constant(value) || !is(value, Shape::integer))) {
    return value;
  }
  error("not_constant", node.span, fmt::format("{} is not a constant", quote(node.span)),
        "use literals, other constants and arithmetic on them");
  return nothing();
}

Variable* Body::find_variable(std::string_view name) {
  Variable** found = find_in(innermost_, name);
  return found != nullptr && *found != nullptr && (*found)->index >= context.visible ? *found
                                                                                     : nullptr;
}

Variable& Body::bind(Variable variable) {
  Variable*& innermost = innermost_[variable.name];
  variable.index = variables.size();
  variable.shadowed = innermost;
  return *(innermost = &variables.emplace_back(std::move(variable)));
}

// A new variable. With `never` for its type, it takes that of whatever is assigned to it.
Variable& Body::declare(const Node& name, TypeId type, const Value& value) {
  const Node* origin = type == never ? &name : nullptr;
  if (origin != nullptr) {
    const TypeId* learnt = find_in(routine.variables, origin);
    type = learnt == nullptr ? value->type : widened(*learnt, value, true);
  }
  const Value initial = coerce(value, type, name.span);
  const Value variable = local(type, name.text);
  assign(variable, initial);
  return bind({.name = name.text, .value = variable, .origin = origin, .writable = true});
}

Value Body::scoped(const Producer& produce) {
  const size_t outer_variables = variables.size();
  const size_t outer_owners = flow.owners.size();
  Value value = produce();
  for (; variables.size() > outer_variables; variables.pop_back()) {
    innermost_[variables.back().name] = variables.back().shadowed;
  }
  if (flow.owners.size() == outer_owners) return value;
  take(value, here);
  if (value->type != TypeId::unit && !is_constant(value)) value = spill(value);
  drop_down_to(outer_owners);
  flow.owners.resize(outer_owners);
  return adopt(value, here);
}

Context Body::pure_context(const char* place) const {
  return {.cell = context.cell,
          .purity = {place, false},
          .wide = true,
          .may_return = false,
          .may_read_store = context.may_read_store,
          .visible = context.visible,
          .writable = variables.size()};
}

// For code from elsewhere, which sees only the names that `produce` binds.
Value Body::isolated(Context inner, const Producer& produce) {
  inner.visible = variables.size();
  const Setting in(context, inner);
  const Setting outside_old(old_floor, std::nullopt);
  const Setting apart(flow, {});
  return scoped(produce);
}

Cell* Body::find_cell(const Node& node) {
  if (!node.is(Kind::name) || find_variable(node.text) != nullptr) return nullptr;
  return find_in(analyser.cells, node.text);
}

Slot* Body::find_slot(const Node& node) {
  const bool is_plain = node.is(Kind::name) && find_variable(node.text) == nullptr;
  Cell* cell = is_plain ? context.cell : node.is(Kind::member) ? find_cell(node[0]) : nullptr;
  if (Slot** own = cell == nullptr ? nullptr : find_in(cell->slots, node.text)) return *own;
  if (!is_plain || routine.role <= Routine::Role::handler ||
      analyser.constants.contains(node.text)) {
    return nullptr;
  }
  const std::vector<Slot*>* named = find_in(analyser.slots_named, node.text);
  return named != nullptr && named->size() == 1 ? named->front() : nullptr;
}

Value Body::use(const Variable& variable, Span span) {
  if (old_floor && variable.old) return variable.old;
  if (old_floor && variable.index < context.writable) {
    error("misplaced_old", span, fmt::format("`{}` had no value on entry", variable.name),
          "move it out of `old`");
  }
  old_reads_later |= old_floor && variable.index < *old_floor;
  const Flow::Owner* owner = owner_of(variable.value);
  if (owner == nullptr || !owner->moved || !flow.reachable) return variable.value;
  error("use_after_move", span,
        fmt::format("`{}` has been moved, on some path at least", variable.name),
        "pass it with `&` or `&mut` to keep it, or give it a new value first");
  return nothing();
}

Value Body::name(const Node& node, const Want& want) {
  if (const Variable* variable = find_variable(node.text)) return use(*variable, node.span);
  if (const uint32_t* state = want.jumps ? find_in(states.indices, node.text) : nullptr) {
    return jump(*state, {node, node.text});
  }
  if (Slot* slot = find_slot(node)) return whole(*slot, node.span);
  if (Definition* defined = find_in(analyser.constants, node.text)) {
    return analyser.constant(*defined);
  }
  if (Value value = system_name(*this, node)) return value;
  if (const auto found = find_case(node, want.type)) {
    return make_case(found->first, found->second, {}, node.span);
  }
  if (node.is(Kind::path)) return unknown_case(node, want.type);
  if (context.unbound != nullptr) {
    context.unbound->push_back(&node);
  } else {
    unknown_name(node);
  }
  return nothing();
}

void Body::unknown_name(const Node& node) {
  static const Names<std::string_view> habits = {
      {"null", "write `()`"},
      {"nil", "write `()`"},
      {"None", "write `()`"},
      {"undefined", "write `()`"},
      {"True", "write `true`"},
      {"False", "write `false`"},
      {"result", "it has a meaning only in `ensures`"},
      {"caller", "write `caller.id` or `caller.role`"},
      {"self", "only a method has it, as in `machine Link::open(&mut self)`"}};
  const std::string_view name = node.text;
  const std::vector<Slot*>* slots = find_in(analyser.slots_named, name);
  std::string fix;
  if (const std::string_view* habit = find_in(habits, name)) {
    fix = *habit;
  } else if (innermost_[name] != nullptr && !states.nodes.empty() && context.may_return) {
    fix = "a state sees only `self` and its own parameters; pass it along";
  } else if (slots != nullptr) {
    fix = fmt::format("name the slot's cell: `{}.{}`", slots->front()->cell->node->text, name);
  } else if (analyser.cells_with_stage.contains(name)) {
    fix = fmt::format("a state's name is text: `\"{}\"`", name);
  } else if (analyser.functions.contains(name) || analyser.handlers_named.contains(name)) {
    fix = fmt::format("call it: `{}(...)`", name);
  } else {
    Speller speller = analyser.spell(name);
    speller.among(std::ranges::subrange(variables.begin() + context.visible, variables.end()),
                  &Variable::name);
    if (context.cell != nullptr) speller.among(context.cell->slots);
    if (routine.role > Routine::Role::handler) speller.among(analyser.slots_named);
    speller.among(analyser.constants).among(analyser.sums_with_case).among(analyser.cells);
    fix = speller.among(states.indices).fix("declare it with `let`");
  }
  error("unknown_name", node.span, fmt::format("there is no value `{}` here", name), fix);
}

}  // namespace lockstep::sema

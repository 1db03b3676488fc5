#include "sema/builder.h"

#include "ir/verify.h"

namespace lockstep::sema {
namespace {

bool is_on_entry(const Value& value) {
  return value->on_entry || (value->form == Form::field && is_on_entry(value->operands[0]));
}

}  // namespace

TypeId Builder::rely(Inferred& inferred) {
  if (inferred.open && (inferred.readers.empty() || inferred.readers.back() != &routine)) {
    inferred.readers.push_back(&routine);
  }
  return inferred.type;
}

void Builder::learn(Inferred& inferred, TypeId type) const {
  if (std::exchange(inferred.type, type) == type) return;
  for (Routine* reader : std::exchange(inferred.readers, {})) {
    reader->stale = true;
    reader->last_learnt = here;
  }
}

Value Builder::local(TypeId type, std::string_view name) {
  const ir::LocalId id = function.locals.add({std::string(name), type});
  return term(Form::local, type, {}, static_cast<uint32_t>(id));
}

Value Builder::parameter(TypeId type, std::string_view name, bool by_reference) {
  ++function.parameter_count;
  Value value = local(type, name);
  function.locals.back().by_reference = by_reference;
  function.locals.back().lasting =
      routine.role == Routine::Role::machine && (by_reference || name == "self");
  return value;
}

Value Builder::spill(const Value& value) {
  const Value copy = local(value->type);
  assign(copy, value);
  return copy;
}

bool Builder::reads_variables(const Value& value) const {
  if (value->form == Form::local) {
    // Dropping may change even a temporary.
    return !value->on_entry && (!function.locals[ir::LocalId{value->index}].name.empty() ||
                                types.holds_owned(value->type));
  }
  return std::ranges::any_of(value->operands,
                             [&](const Value& part) { return reads_variables(part); });
}

Value Builder::stable(const Value& value) {
  if (!reads_variables(value)) return value;
  return is(value, Shape::integer) ? within(spill(value), bounds(value)) : spill(value);
}

Value Builder::shared(const Value& value) {
  if (value->size <= 6 || is_place(value) || !reads_locals(value)) return value;
  Term copy = *spill(value);
  copy.known = value->known;
  copy.status = value->status;
  return make_term(std::move(copy));
}

ir::Expression Builder::expression(const Value& value) {
  analyser.spend(value->size);
  return translate(value, true);
}

ir::Expression Builder::translate(const Value& value, bool copies) {
  if (copies && is_on_entry(value)) {
    analyser.spend(entry_copies_.size() / 16);
    for (const auto& [source, copy] : entry_copies_) {
      if (same(source, value)) return translate(copy, false);
    }
    const Value copy = entry_copies_.emplace_back(value, local(value->type)).second;
    function.locals.back().lasting = routine.role == Routine::Role::machine;
    on_entry.push_back(
        {.span = here, .target = translate(copy, false), .operands = {translate(value, false)}});
    return translate(copy, false);
  }
  ir::Expression written{value->form, value->type, value->index, value->number, value->text};
  written.operands.reserve(value->operands.size());
  for (const Value& operand : value->operands) {
    written.operands.push_back(translate(operand, copies));
  }
  return written;
}

ir::Statement& Builder::emit(Act act, const Values& operands, const Value& target) {
  if (!ir::falls_through(*block)) return discarded_;
  analyser.spend(3);
  ir::Statement statement{.kind = act, .span = here};
  statement.operands.reserve(operands.size());
  for (const Value& operand : operands) statement.operands.push_back(expression(operand));
  if (target) statement.target = expression(target);
  return block->emplace_back(std::move(statement));
}

void Builder::splice(Block steps) const {
  if (block->empty()) {
    *block = std::move(steps);
  } else if (!steps.empty() && ir::falls_through(*block)) {
    std::ranges::move(steps, std::back_inserter(*block));
  }
}

Block Builder::capture(const Action& write) {
  Block steps;
  {
    const Setting into(block, &steps);
    write();
  }
  return steps;
}

ir::CheckId Builder::add_check(Failure kind, Span span, std::string name, std::string words) {
  return analyser.program.checks.add({kind, span, std::move(name), std::move(words)});
}

void Builder::check(const Value& holds, Failure kind, Span span, std::string name,
                    std::string words) {
  if (is_true(holds)) return;
  emit(Act::check, {holds}).check = add_check(kind, span, std::move(name), std::move(words));
}

void Builder::when(const Value& condition, const Action& write) {
  Block body = capture(write);
  if (is_true(condition)) {
    splice(std::move(body));
    return;
  }
  if (!is_false(condition) && !body.empty()) emit(Act::branch, {condition}).body = std::move(body);
}

Value Builder::conditional(const Value& condition, const Producer& produce,
                           const Value& otherwise) {
  Value value;
  Block steps = capture([&] { value = produce(); });
  if (steps.empty()) return select(condition, value, otherwise);
  Value result = spill(otherwise);
  when(condition, [&] {
    splice(std::move(steps));
    assign(result, value);
  });
  return result;
}

void Builder::count(const Value& first, const Value& end,
                    const std::function<void(const Value&)>& turn) {
  const Values ends = {stable(first), stable(end)};
  const Value index = local(TypeId::integer);
  Block body = capture([&] { turn(within(index, {bounds(first).least, bounds(end).most - 1})); });
  emit(Act::count, ends, index).body = std::move(body);
}

void Builder::for_each(const Value& sequence, const std::function<void(const Value&)>& turn) {
  const Value items = sequence->form == Form::local ? stable(sequence) : spill(sequence);
  count(integer(0), count_of(items), [&](const Value& index) { turn(element(items, index)); });
}

void Builder::append(const Value& list, const Value& item) {
  assign(list, builtin(Builtin::push, list->type, {list, item}));
}

ir::CheckId Builder::termination() {
  if (!termination_) {
    termination_ = add_check(Failure::termination, routine.span, "termination",
                             fmt::format("`{}` runs past a limit on turns or calls", routine.name));
  }
  return *termination_;
}

void Builder::note(uint32_t kind, const Value& text, std::optional<ir::CheckId> check) {
  emit(Act::note, kind, {text}).check = check ? *check : termination();
}

void Builder::note_change(const Value& place) {
  if (place->form == Form::local) last_changes_[place->index] = ++changes;
  if (!place->operands.empty()) note_change(place->operands[0]);
}

bool Builder::has_changed(const Value& value, uint64_t since) const {
  if (value->form == Form::local) {
    const uint64_t* last = find_in(last_changes_, value->index);
    return last != nullptr && *last > since;
  }
  return std::ranges::any_of(value->operands,
                             [&](const Value& part) { return has_changed(part, since); });
}

Values Builder::in_order(size_t count, const std::function<Value(size_t)>& produce) {
  Values values(count);
  std::vector<std::pair<size_t, uint64_t>> marks(count);  // Of statements and of changes.
  for (size_t at = 0; at < count; ++at) {
    values[at] = produce(at);
    marks[at] = {block->size(), changes};
  }
  if (count == 0 || changes == marks[0].second) return values;
  const size_t first = marks[0].first;
  Block tail(std::make_move_iterator(block->begin() + first),
             std::make_move_iterator(block->end()));
  block->resize(first);
  for (size_t at = 0; at + 1 < count; ++at) {
    if (has_changed(values[at], marks[at].second)) values[at] = spill(values[at]);
    std::move(tail.begin() + (marks[at].first - first),
              tail.begin() + (marks[at + 1].first - first), std::back_inserter(*block));
  }
  return values;
}

ir::Function Builder::build() {
  using Role = Routine::Role;
  function.kind = routine.role;
  function.name = routine.name;
  function.span = routine.span;
  if (routine.cell != nullptr) function.cell = routine.cell->id;
  std::vector<ir::Field> fields(function.parameter_count);
  for (uint32_t at = 0; at < fields.size(); ++at) {
    fields[at] = {function.locals[ir::LocalId{at}].name, function.locals[ir::LocalId{at}].type};
  }
  function.parameters = types.record(std::move(fields));
  function.result = rely(routine.result);
  function.termination = termination();
  function.body.insert(function.body.begin(), std::make_move_iterator(on_entry.begin()),
                       std::make_move_iterator(on_entry.end()));
  function.starts_zeroed =
      routine.role == Role::machine && (routine.name == "main" || routine.name.ends_with("::main"));
  function.ships =
      routine.role == Role::handler ? !routine.cell->outside : routine.role < Role::handler;
  return std::move(function);
}

}  // namespace lockstep::sema

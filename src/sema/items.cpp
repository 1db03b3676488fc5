// The items of the files: their names first, so that any may use any other.
#include "sema/system.h"

namespace lockstep::sema {
namespace {

bool is_machine(const Node& node) {
  return node.is(Kind::machine) || node.is(Kind::boundary_machine);
}

bool is_function(const Node& node) {
  return is_machine(node) || node.is(Kind::function) || node.is(Kind::boundary_function);
}

}  // namespace

void Analyser::name_item(const Node& item) {
  const auto define = [&](Names<Definition>& names, std::string_view what) {
    is_first(names.emplace(item[0].text, Definition{&item}).second, item[0], what);
  };
  switch (item.kind) {
    case Kind::constant: define(constants, "a constant"); return;
    case Kind::domain: define(domains, "a domain"); return;
    case Kind::alias:
    case Kind::opaque:
    case Kind::data:
      if (is_first(!types.built_in().contains(item.text), item[0], "a built-in type")) {
        define(type_names, "a type");
      }
      return;
    case Kind::cell:
    case Kind::outside_cell:
      if (is_first(!cells.contains(item.text), item[0], "a cell")) {
        const bool outside = item.is(Kind::outside_cell);
        const ir::CellId id = program.cells.add({std::string(item.text), item[0].span, outside});
        cells[item.text] = {.id = id, .node = &item, .outside = outside};
      }
      return;
    default:
      if (is_function(item)) function_names.insert(item[0].text);
      if (is_machine(item) && item[0].is(Kind::path) && item[0][1].text == "drop") {
        types.owned_names.emplace(item[0][0].text);
      }
  }
}

void Analyser::declare(const std::vector<const Node*>& items) {
  for (const Node* item : items) name_item(*item);
  const auto each = [&](std::initializer_list<Kind> kinds, const auto& act) {
    for (const Node* item : items) {
      if (std::ranges::count(kinds, item->kind) != 0) act(*item);
    }
  };
  // In one sweep, so that a chain of definitions in the order of the file does not nest.
  each({Kind::alias, Kind::opaque, Kind::data, Kind::constant}, [&](const Node& item) {
    if (item.is(Kind::constant)) {
      constant(constants.at(item.text));
    } else {
      find_type(item[0]);
    }
  });
  std::vector<const Node*> fragments;
  each({Kind::machine}, [&](const Node& item) {
    if (item[0].is(Kind::path) && !find_type(item[0][0])) fragments.push_back(&item);
  });
  guess_types(fragments);
  for (const Node* item : items) {
    if (is_function(*item)) declare_function(*item);
  }

  std::vector<std::pair<const Node*, Cell*>> claims;
  std::vector<Cell*> ordered;
  each({Kind::cell, Kind::outside_cell}, [&](const Node& item) {
    if (cells.at(item.text).node == &item) ordered.push_back(&cells.at(item.text));
  });
  declare_system(*this, items);
  for (Cell* cell : ordered) {
    if (!system) declare_cell(*cell);
  }
  for (Cell* cell : ordered) {
    for (const Node& member : cell->node->from(1)) {
      if (member.is(Kind::command) && !system) declare_command(*cell, member);
      if (member.is(Kind::property) || member.is(Kind::assumption)) {
        claims.emplace_back(&member, cell);
      }
    }
  }
  each({Kind::property, Kind::assumption},
       [&](const Node& item) { claims.emplace_back(&item, nullptr); });
  if (system) declare_system_claims(*this, claims);
  declare_properties(claims);

  Words tests;
  each({Kind::test_cell}, [&](const Node& item) {
    is_first(tests.insert(item.text).second, item[0], "a test");
    add_routine({.role = Routine::Role::test,
                 .name = std::string(item.text),
                 .span = item[0].span,
                 .define = [&item](Body& body) { body.test(item); },
                 .result = {TypeId::unit}});
  });
}

Routine& Analyser::add_routine(Routine routine) {
  if (!routine.is_boundary) routine.id = program.functions.add({});
  return routines.emplace_back(std::move(routine));
}

// Code that is inlined elsewhere, or nowhere, is lowered once alone for its errors.
void Analyser::add_checker(Cell* cell, Span span, std::function<void(Body&)> define) {
  routines.push_back({.role = cell == nullptr ? Routine::Role::function : Routine::Role::handler,
                      .span = span,
                      .cell = cell,
                      .define = std::move(define)});
}

// A bare `Map` or `Any` that the body matches against the cases of one sum is that sum.
std::optional<TypeId> Analyser::matched_sum(const Node& parameter, const Node& body) {
  const Node& stated = parameter[1];
  if (stated.size() != 0 || (stated.text != "Map" && stated.text != "Any")) return std::nullopt;
  std::optional<TypeId> sum;
  for_each_node(body, [&](const Node& node) {
    spend(1);
    if (!node.is(Kind::match) || !node[0].is(Kind::name) || node[0].text != parameter.text) return;
    for (const Node& arm : node.from(1)) {
      const Node& pattern = arm.is(Kind::arm) ? arm[0] : arm;
      const Node& name = pattern.size() == 0 ? pattern : pattern[pattern.is(Kind::path) ? 1 : 0];
      const std::vector<TypeId>* sums =
          name.is(Kind::name) ? find_in(sums_with_case, name.text) : nullptr;
      if (!sum && sums != nullptr && sums->size() == 1) sum = sums->front();
    }
  });
  return sum;
}

std::vector<Parameter> Analyser::parameters_of(const Node& list, TypeId self, bool may_be_open,
                                               const Node& body) {
  std::vector<Parameter> parameters;
  Words taken;
  for (const Node& node : list.children) {
    if (!node.is(Kind::parameter)) continue;
    if (!is_first(taken.insert(node.text).second, node[0], "a parameter")) continue;
    Inferred type{self};
    if (const auto sum = matched_sum(node, body)) {
      type = {*sum};
    } else if (node[1]) {
      type = may_be_open ? open_type(node[1]) : Inferred{type_of(node[1])};
    } else if (self == TypeId::unit || !parameters.empty()) {
      error("misplaced_self", node.span, "only the first parameter of a method can be `self`",
            "name the type, as in `fn Point::shift(&mut self)`");
      type = {};
    }
    const bool borrowed = sources.text_of(node.span).find('&') != std::string_view::npos;
    parameters.push_back({&node, type, node.number == 1, borrowed});
  }
  return parameters;
}

TypeId Analyser::record_of(const std::vector<Parameter>& parameters) {
  std::vector<ir::Field> fields;
  fields.reserve(parameters.size());
  for (const Parameter& each : parameters) {
    fields.push_back({std::string(each.node->text), each.type.type});
  }
  return types.record(std::move(fields));
}

void Analyser::declare_function(const Node& node) {
  const Node& name = node[0];
  const bool is_method = name.is(Kind::path);
  const bool has_self = node[1].size() > 0 && node[1][0].is(Kind::parameter) && !node[1][0][1];
  const Unknown* guessed = is_method ? find_in(guessed_selves, name[0].text) : nullptr;
  TypeId self = guessed != nullptr ? guessed->type : TypeId::unit;
  if (is_method && guessed == nullptr && has_self) {
    const std::optional<TypeId> found = find_type(name[0]);
    self = found ? *found : unknown_type(name[0]);
  }
  const bool is_boundary = !node.is(Kind::function) && !node.is(Kind::machine);
  Inferred result{TypeId::unit};
  if (node[2] || node.is(Kind::function)) {
    result = is_boundary ? Inferred{type_of(node[2])} : open_type(node[2]);
  }
  Routine& routine = add_routine({
      .role = node.is(Kind::function) ? Routine::Role::function : Routine::Role::machine,
      .name = std::string(name.text),
      .node = &node,
      .span = name.span,
      .define = is_boundary ? &Body::check_boundary : &Body::define_function,
      .parameters = parameters_of(node[1], self, false),
      .result = result,
      .is_boundary = is_boundary,
      .is_fragment = guessed != nullptr && node.is(Kind::machine),
      .is_damaged = std::ranges::count(node[1].children, Kind::error, &Node::kind) != 0,
  });
  if (!is_first(functions.emplace(name.text, &routine).second, name, "a function")) return;
  const std::string_view last = is_method ? name[1].text : name.text;
  if (!routine.parameters.empty() && routine.parameters[0].by_reference) {
    changing_names.insert(last);
  }
  if (is_method && has_self) {
    methods[{self, last}] = &routine;
    method_names.insert(last);
  }
  if (is_method && is_machine(node) && last == "drop" && self != never) declare_drop(routine, self);
}

void Analyser::declare_drop(Routine& routine, TypeId owner) {
  std::vector<Parameter>& parameters = routine.parameters;
  const Definition* definition = find_in(type_names, (*routine.node)[0][0].text);
  const bool is_data =
      routine.is_fragment || (definition != nullptr && definition->node->is(Kind::data));
  const bool has_self = !parameters.empty() && !(*parameters[0].node)[1];
  if (is_data && has_self && parameters.size() <= 2 && routine.result.type == TypeId::unit) {
    parameters[0].borrowed = true;
    drops[owner] = &routine;
  } else if (!routine.is_damaged) {
    error("drop_signature", routine.span,
          "`drop` belongs to a `data` type, takes `self` and at most one more value, and has no "
          "result",
          "write `machine Name::drop(&mut self)`");
  }
}

Value Analyser::constant(Definition& definition) {
  if (definition.value) return definition.value;
  const Node& node = *definition.node;
  if (definition.in_progress) {
    error("circular_definition", node[0].span,
          fmt::format("the constant `{}` depends on itself", node.text),
          "give it a value of its own");
    return definition.value = nothing();
  }
  definition.in_progress = true;
  return definition.value = evaluate(node[2], node[1] ? type_of(node[1]) : never);
}

Value Analyser::evaluate(const Node& node, TypeId type) {
  Routine scratch;
  const auto body = std::make_unique<Body>(*this, scratch);
  return body->constant(node, type);
}

}  // namespace lockstep::sema

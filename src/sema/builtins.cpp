// The built-in functions that decide how their arguments are evaluated, or that have effects.
#include "sema/system.h"

namespace lockstep::sema {
namespace {

// `map`, `filter`, `find`, `any`, `all` and `count`, as a loop.
Value with_lambda(Body& body, Call& call) {
  const std::string_view name = call.name;
  const Node& lambda = call.arguments[1];
  if (!lambda.is(Kind::lambda)) {
    body.error("missing_lambda", lambda.span,
               fmt::format("`{}` needs a function of each item here", name), "write `item => ...`");
    return nothing();
  }
  Context inner = body.context;
  inner.may_return = false;
  inner.loop = nullptr;
  Value result = nothing();
  const auto start = [&](TypeId type) { return result = body.local(type); };
  const auto turn = [&](const Value& item) {
    const Setting in(body.context, inner);
    const Flow entry = body.flow;
    const Value value = body.scoped([&] {
      body.destructure(lambda[0], item);
      return name == "map" ? body.lower(lambda[1]) : body.condition(lambda[1]);
    });
    body.return_to(entry);
    body.flow = entry;
    if (name == "map") {
      body.append(start(body.types.list(value->type)), value);
      return;
    }
    body.when(name == "all" ? negation(value) : value, [&] {
      if (name == "filter") {
        body.append(start(body.types.list(item->type)), item);
        return;
      }
      const Value found = name == "find"    ? body.some(item)
                          : name == "count" ? integer(0)
                                            : boolean(name == "any");
      start(found->type);
      if (name != "count") {
        body.assign(result, found);
        body.emit(Act::leave);
        return;
      }
      body.assign(result, body.plus(result, 1, call.node.span));
    });
  };
  Block loop = body.capture([&] { body.iterate(call.arguments[0], call.receiver, turn); });
  if (!is_never(result)) {
    body.assign(result, name == "all" ? boolean(true) : body.zero(result->type));
  }
  body.splice(std::move(loop));
  return result;
}

Value map(Body& body, Call& call) {
  if (call.arguments.size() == 2 && (call.arguments[1].is(Kind::lambda) || call.receiver)) {
    return with_lambda(body, call);
  }
  return body.pairs(call);
}

Value range(Body& body, Call& call) {
  std::vector<Node> parts = {call.node[0]};
  parts.insert(parts.end(), call.arguments.begin(), call.arguments.end());
  Value numbers = body.spill(body.zero(body.types.list(TypeId::integer)));
  body.iterate({.kind = Kind::call, .span = call.node.span, .text = "range", .children = parts},
               nullptr, [&](const Value& number) {
                 body.append(numbers, body.coerce(number, TypeId::integer, call.node.span));
               });
  return numbers;
}

Value bug(Body& body, Call& call) {
  const Node& name = call.arguments[0];
  if (!name.is(Kind::name) && !name.is(Kind::string)) {
    body.error("bug_name", name.span, "`bug` takes the name of a planted bug",
               "write it out, as in `bug(skips_check)`");
    return nothing();
  }
  body.analyser.program.bugs.emplace(name.text);
  return boolean(body.analyser.options.bug == name.text);
}

Value set_budget(Body& body, Call& call) {
  body.analyser.warning("no_effect", call.node.span,
                        "`set_budget` has no effect: tokens are not counted",
                        "remove it, and limit the command that answers `think`");
  body.give_up(call);
  return unit();
}

struct Entry {
  size_t least = 0;
  size_t most = 0;
  Value (*lowers)(Body&, Call&) = nullptr;
};

const Names<Entry>& entries() {
  const auto outside = [](Body& body, Call& call) { return body.call_outside(call); };
  const auto lifecycle = [](Body& body, Call& call) { return body.call_lifecycle(call); };
  static const Names<Entry> all = {
      {"list",
       {0, many, [](Body& body, Call& call) { return body.sequence(call.arguments, call.want); }}},
      {"map", {0, many, map}},
      {"filter", {2, 2, with_lambda}},
      {"find", {2, 2, with_lambda}},
      {"any", {2, 2, with_lambda}},
      {"all", {2, 2, with_lambda}},
      {"count", {2, 2, with_lambda}},
      {"range", {1, 3, range}},
      {"bug", {1, 1, bug}},
      {"set_budget", {1, 1, set_budget}},
      {"fail", {1, 2, [](Body& body, Call& call) { return body.fail(call); }}},
      {"old", {1, 1, [](Body& body, Call& call) { return body.old(call); }}},
      {"next_id", {0, 0, [](Body& body, Call& call) { return body.next_id(call); }}},
      {"think", {1, 3, outside}},
      {"now", {0, 0, outside}},
      {"now_ms", {0, 0, outside}},
      {"random", {0, 2, outside}},
      {"choose", {1, many, outside}},
      {"transition", {0, many, lifecycle}},
      {"get_status", {0, many, lifecycle}},
      {"has_state", {0, many, lifecycle}},
      {"valid_transitions", {0, many, lifecycle}},
      {"is_in", {0, many, lifecycle}},
      {"is_final", {0, many, lifecycle}},
      {"ending", {0, many, lifecycle}}};
  return all;
}

// Functions that programs from elsewhere use, and what to do without them.
const char* substitute_for(std::string_view name) {
  static const std::array<std::pair<std::string_view, const char*>, 8> groups = {{
      {" from_json to_json think_json type_of is_a is_type ",
       "values have types: declare one with `data`, and store or return it as it is"},
      {" html response redirect sse render render_each escape_html publish ",
       "there are no HTTP routes: `serve` offers each handler as it is"},
      {" http_get http_post http_put http_patch http_delete ws_connect ws_send subscribe link "
       "read_file write_file read_csv write_csv load sleep ",
       "dispatch a `command`, or declare a `boundary fn`"},
      {" to_float round floor ceil pow sqrt log ln log10 exp avg avg_by ",
       "there are no floating-point numbers: count in a small unit"},
      {" tokens_used tokens_remaining trace clear_trace clear_context approve ",
       "only `think` reaches the model: keep counts and approvals in slots"},
      {" remember recall ", "declare a slot in `memory`"},
      {" today format_date ", "use `now()`, which counts seconds"},
      {" reduce enumerate zip flatten merge product distinct distinct_by sort_by filter_by "
       "group_by sum_by min_by max_by count_by pluck select agg top bottom ",
       "write a `for` loop, or use `map` and `filter`"},
  }};
  const std::string word = fmt::format(" {} ", name);
  for (const auto& [names, fix] : groups) {
    if (names.find(word) != std::string_view::npos) return fix;
  }
  return nullptr;
}

}  // namespace

Value Body::call_builtin(Call& call) {
  if (Value value = call_system(*this, call)) return value;
  const Entry* entry = find_in(entries(), call.name);
  if (entry == nullptr) return call_library(call);
  return has_arguments(call, entry->least, entry->most) ? entry->lowers(*this, call)
                                                        : give_up(call);
}

void Body::unknown_function(const Call& call) {
  const Node& name = call.node[0];
  if (const char* fix = substitute_for(call.name)) {
    error("unsupported_call", name.span, fmt::format("`{}` is not supported", call.name), fix);
    return;
  }
  if (call.name == "set" || call.name == "delete" || call.name == "compensate") {
    error("not_assignable", call.node.span,
          fmt::format("`{}` changes a {}, and this is none", call.name,
                      call.name == "compensate" ? "slot" : "variable or a slot"),
          "write it as a method of one, or use `with` and `without`");
    return;
  }
  if (analyser.commands.contains(call.name)) {
    error("misplaced_call", name.span,
          fmt::format("`{}` is a command, so it cannot be called", call.name),
          fmt::format("write `dispatch {}(...)`", call.name));
    return;
  }
  if (name.is(Kind::path)) {
    const std::optional<TypeId> type = analyser.find_type(name[0]);
    if (type && (*type == never || types.is(*type, Shape::sum))) {
      unknown_case(name, never);
      return;
    }
  }
  Speller speller = analyser.spell(call.name);
  speller.among(states.indices)
      .among(analyser.functions)
      .among(analyser.handlers_named)
      .among(entries());
  speller.among(analyser.method_names, std::identity()).among(analyser.sums_with_case);
  consider_library(speller);
  const bool is_method = call.receiver && analyser.method_names.contains(call.name);
  error("unknown_function", name.span,
        is_method
            ? fmt::format("`{}` has no method `{}`", types.name(call.receiver->type), call.name)
            : fmt::format("there is no {} `{}`", call.want.jumps ? "state or function" : "function",
                          call.name),
        speller.fix(call.want.jumps ? "add it with `state`"
                                    : "declare it with `fn`, or as a `boundary`"));
}

}  // namespace lockstep::sema

// A `cell test`, as one function that reports each rule with a note.
#include "lockstep/program.h"
#include "sema/body.h"

namespace lockstep::sema {
namespace {

Value shown(const Value& value) {
  return value->type == TypeId::text ? concatenation({text("\""), value, text("\"")})
                                     : to_text(value);
}

class Rule {
 public:
  Rule(Body& body, const Node& node)
      : body_(body),
        node_(node),
        check_(body.add_check(Failure::rule, node.span, "rule",
                              std::string(body.analyser.sources.text_of(node.span)))) {}

  void run() {
    const size_t older = body_.variables.size();
    Block steps = body_.capture([&] {
      if (node_.is(Kind::assertion)) {
        assertion();
        return;
      }
      if (node_.is(Kind::assert_fails)) {
        must_fail();
        return;
      }
      if (node_.is(Kind::mock) || node_.is(Kind::mock_error)) {
        mock();
        return;
      }
      body_.lower(node_, unused);
    });
    body_.flow.reachable = true;
    for (size_t at = older; at < body_.variables.size(); ++at) {
      const Value& variable = body_.variables[at].value;
      body_.assign(variable, body_.zero(variable->type));
    }
    body_.attempt_around(std::move(steps), [&](const Value& failure) {
      const Value why =
          concatenation({body_.field(failure, 0), text(": "), body_.field(failure, 1)});
      if (!node_.is(Kind::assert_fails)) {
        report(boolean(false), {text("it failed with "), why});
        return;
      }
      const Value wanted =
          node_[1] ? body_.shared(body_.lower_as(node_[1], TypeId::text)) : nullptr;
      if (!wanted) {
        report(boolean(true), {});
        return;
      }
      const Value spaced =
          builtin(Builtin::replace, TypeId::text, {body_.field(failure, 0), text("_"), text(" ")});
      const auto is_in = [&](const Value& whole) {
        return builtin(Builtin::contains, TypeId::boolean, {whole, wanted});
      };
      report(either(is_in(why), is_in(spaced)),
             {text("it failed with "), why, text(", which does not match "), shown(wanted)});
    });
  }

 private:
  void report(const Value& held, const Values& otherwise) {
    const Value holds = body_.shared(held);
    body_.when(holds, [&] { body_.note(LOCKSTEP_RULE_HELD, text(""), check_); });
    body_.when(negation(holds),
               [&] { body_.note(LOCKSTEP_RULE_FAILED, concatenation(otherwise), check_); });
  }

  void assertion() {
    const Node& claim = node_[0];
    const bool compares = claim.is(Kind::binary) &&
                          (claim.text.ends_with('=') || claim.text == "<" || claim.text == ">");
    if (!compares) {
      report(body_.condition(claim), {text("it is false")});
      return;
    }
    Values pair = body_.sides(claim);
    for (Value& side : pair) side = body_.shared(side);
    report(body_.compare(claim.text, pair[0], pair[1], claim[0].span, claim[2].span),
           {text("the left side is "), shown(pair[0]), text(" and the right side is "),
            shown(pair[1])});
  }

  void must_fail() {
    const Setting expects(body_.expects_failure, true);
    const Value value = body_.lower(node_[0]);
    report(boolean(false), value->type == TypeId::unit
                               ? Values{text("it did not fail")}
                               : Values{text("it did not fail, and gave "), shown(value)});
  }

  void mock() {
    if (node_[0].text != "think" && !node_[0].is(Kind::error)) {
      body_.error("unsupported_call", node_[0].span,
                  fmt::format("a mock of {} is not supported", body_.quote(node_[0].span)),
                  "only `think` can be mocked");
      return;
    }
    const auto answer = [&](const Value& value) {
      body_.note(node_.is(Kind::mock) ? LOCKSTEP_MOCK_ANSWER : LOCKSTEP_MOCK_FAILURE,
                 to_text(value));
    };
    const Value value = body_.lower(node_[1]);
    if (body_.is(value, Shape::list)) {
      body_.for_each(value, answer);
    } else {
      answer(value);
    }
  }

  Body& body_;
  const Node& node_;
  ir::CheckId check_;
};

}  // namespace

void Body::test(const Node& node) {
  context.may_return = false;
  for (const Node& rule : node.from(1)) {
    const Setting at(here, rule.span);
    Rule(*this, rule).run();
  }
  drop_down_to(0);
  emit(Act::finish, {unit()});
}

}  // namespace lockstep::sema

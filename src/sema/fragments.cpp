// A machine of a type that is not declared: what its text shows of that type and of its calls.
#include "base/text.h"
#include "sema/analyser.h"

namespace lockstep::sema {
namespace {

// "self.socket" for that, and nothing for what is not fields of `self`.
std::optional<std::string> chain_of(const Node& node) {
  if (node.is(Kind::name) && node.text == "self") return "self";
  const auto inner = node.is(Kind::member) ? chain_of(node[0]) : std::nullopt;
  return inner ? std::optional(fmt::format("{}.{}", *inner, node.text)) : std::nullopt;
}

class Survey {
 public:
  explicit Survey(Analyser& analyser)
      : analyser_(analyser), types_(analyser.types), declared_(analyser.function_names) {}

  void run(const std::vector<const Node*>& machines) {
    for (const Node* machine : machines) {
      const Node& owner = (*machine)[0][0];
      const auto [self, is_new] = analyser_.guessed_selves.emplace(
          owner.text, Unknown{.name = std::string(owner.text), .span = owner.span});
      if (is_new) selves_.push_back(&self->second);
      self_ = &self->second;
      answers_.clear();
      for_each_node(*machine, [&](const Node& node) { observe(node); });
    }
    for (Unknown* self : selves_) pool_cases(*self);
    for (Unknown* self : selves_) settle_self(*self);
    for (auto& [key, call] : analyser_.guessed_calls) {
      if (call.type == never && !call.cases.empty()) call.type = sum_of(call);
    }
  }

 private:
  Unknown* field(const Node& node) {
    if (!node.is(Kind::member)) return self_;
    Unknown fresh{.name = *chain_of(node), .span = node.span};
    return &field(node[0])->fields.emplace(node.text, std::move(fresh)).first->second;
  }

  Unknown* call(const Node& node) {
    std::string name(node.text);
    if (node.is(Kind::method)) {
      const auto receiver = chain_of(node[1]);
      if (!receiver) return nullptr;
      if (*receiver == "self" && declared_.contains(fmt::format("{}::{}", self_->name, name))) {
        return nullptr;
      }
      name = fmt::format("{}.{}", *receiver, name);
    } else if (!node.is(Kind::call) || !node[0].is(Kind::path) || declared_.contains(name) ||
               analyser_.find_type(node[0][0])) {
      return nullptr;
    }
    Unknown& found =
        analyser_.guessed_calls
            .emplace(self_->name + " " + name, Unknown{.name = name, .span = node.span})
            .first->second;
    analyser_.guessed_sites[&node] = &found;
    return &found;
  }

  Unknown* subject(const Node& node) {
    if (node.is(Kind::member) && chain_of(node)) return field(node);
    if (!node.is(Kind::name)) return call(node);
    Unknown** answer = find_in(answers_, node.text);
    return answer == nullptr ? nullptr : *answer;
  }

  // Learns from a value or a pattern that `unknown` meets. Returns whether it covers all the rest.
  bool meet(Unknown* unknown, const Node& other) {
    if (unknown == nullptr) return false;
    if (other.is(Kind::alternatives)) {
      for (const Node& each : other.children) meet(unknown, each);
    } else if (other.is(Kind::case_pattern) || other.is(Kind::record_pattern)) {
      meet(unknown, other[0]);
    } else if (other.is(Kind::path)) {
      unknown->type = analyser_.find_type(other[0]).value_or(unknown->type);
      unknown->qualifier = other[0].text;
      analyser_.spend(unknown->cases.size() / 64);
      if (std::ranges::count(unknown->cases, other[1].text) == 0) {
        unknown->cases.push_back(other[1].text);
      }
    } else if (other.is(Kind::integer) || other.is(Kind::range)) {
      unknown->type = TypeId::integer;
    } else if (other.is(Kind::boolean) || other.is(Kind::string)) {
      unknown->type = other.is(Kind::string) ? TypeId::text : TypeId::boolean;
    }
    return other.is(Kind::wildcard) || other.is(Kind::name);
  }

  void test(const Node& condition) {
    if (Unknown* unknown = subject(condition)) unknown->type = TypeId::boolean;
  }

  void observe_arms(const Node& node) {
    const bool is_tuple = node[0].is(Kind::tuple);
    for (size_t column = 0; column < (is_tuple ? node[0].size() : 1); ++column) {
      Unknown* unknown = subject(is_tuple ? node[0][column] : node[0]);
      bool is_open = false;
      for (const Node& arm : node.from(1)) {
        if (unknown == nullptr || !arm.is(Kind::arm)) continue;
        const bool has_column = is_tuple && arm[0].is(Kind::tuple) && column < arm[0].size();
        is_open |= meet(unknown, has_column ? arm[0][column] : arm[0]);
      }
      if (unknown != nullptr && !is_open) unknown->closed = true;
    }
  }

  void observe_run(const Node& node) {
    const bool is_logical = node.text == "&&" || node.text == "||" || node.text == "implies";
    for (size_t at = 0; at < node.size(); at += 2) {
      if (is_logical) {
        test(node[at]);
      } else {
        meet(subject(node[at]), node[at == 0 ? 2 : at - 2]);
      }
    }
  }

  void observe(const Node& node) {
    switch (node.kind) {
      case Kind::jump:
      case Kind::match: observe_arms(node); return;
      case Kind::binary: observe_run(node); return;
      case Kind::call:
      case Kind::method: call(node); return;
      case Kind::assign: meet(subject(node[0]), node[1]); return;
      case Kind::arm: test(node[1]); return;
      case Kind::let: answers_[node[0].text] = call(node[2]); return;
      case Kind::unary:
        if (node.text == "!") test(node[0]);
        return;
      case Kind::precondition:
      case Kind::postcondition:
      case Kind::assertion:
      case Kind::while_loop: test(node[0]); return;
      case Kind::branch:
        for (size_t at = 0; at + 1 < node.size(); at += 2) test(node[at]);
        return;
      case Kind::membership:
        if (chain_of(node[0]) == "self" && node[1].is(Kind::path) &&
            !analyser_.domains.contains(node[1].text)) {
          self_->fields.emplace(node[1][1].text,
                                Unknown{.span = node.span, .type = TypeId::boolean});
        }
        meet(subject(node[0]), node[1]);
        return;
      default: return;
    }
  }

  // Fields with one qualifier share a type.
  void pool_cases(const Unknown& unknown) {
    for (const auto& [name, inner] : unknown.fields) pool_cases(inner);
    if (unknown.cases.empty() || unknown.type != never) return;
    Unknown& pool = pools_.emplace(unknown.qualifier, unknown).first->second;
    pool.closed |= unknown.closed;
    analyser_.spend(unknown.cases.size() * pool.cases.size() / 64);
    for (const std::string_view name : unknown.cases) {
      if (std::ranges::count(pool.cases, name) == 0) pool.cases.push_back(name);
    }
  }

  TypeId sum_of(const Unknown& unknown) {
    ir::Type type{.kind = Shape::sum, .name = std::string(unknown.qualifier)};
    for (const std::string_view name : unknown.cases) type.cases.push_back({std::string(name)});
    std::string other = "Other";
    while (std::ranges::count(unknown.cases, other) != 0) other += '_';
    if (!unknown.closed) type.cases.push_back({other});
    if (analyser_.guessed_selves.contains(type.name)) type.name += "Case";
    // Two types may share a name only if they are the same.
    for (const std::string stem = type.name;
         names_.emplace(type.name, type.cases).first->second != type.cases;) {
      type.name = stem + std::to_string(names_.size());
    }
    return *analyser_.guessed_types.insert(types_.intern(std::move(type))).first;
  }

  std::vector<ir::Field> settle_fields(Unknown& unknown) {
    std::vector<ir::Field> fields;
    for (auto& [name, inner] : unknown.fields) {
      if (!inner.fields.empty()) {
        std::vector<ir::Field> nested = settle_fields(inner);
        inner.type = nested.empty() ? never : types_.record(std::move(nested));
      } else if (inner.type == never && !inner.cases.empty()) {
        inner.type = analyser_.guessed_sums[inner.qualifier] = sum_of(pools_.at(inner.qualifier));
        analyser_.program.guesses.push_back(
            {inner.span,
             fmt::format("`{}` is taken to be {}", inner.name, analyser_.one_of(inner.type)),
             analyser_.declaration_of(inner.type)});
      }
      if (inner.type != never) fields.push_back({std::string(name), inner.type});
    }
    return fields;
  }

  void settle_self(Unknown& self) {
    self.type = types_.intern({.name = self.name, .fields = settle_fields(self)});
    analyser_.guessed_types.insert(self.type);
    const std::string declaration = analyser_.declaration_of(self.type);
    analyser_.program.guesses.push_back(
        {self.span,
         fmt::format("`{}` is not declared, and is taken to be `{}`", self.name, declaration),
         declaration});
    const std::string fix = analyser_.spell(self.name).among(analyser_.type_names).fix("");
    if (fix.empty()) return;
    analyser_.warning("guessed_type", self.span,
                      fmt::format("`{}` is not declared, so its fields are guessed", self.name),
                      fix);
  }

  Analyser& analyser_;
  TypeTable& types_;
  const Words& declared_;
  std::vector<Unknown*> selves_;
  Unknown* self_ = nullptr;
  Names<Unknown*> answers_;  // Variables that hold the answer of a call.
  Names<Unknown> pools_;
  std::map<std::string, std::vector<ir::Case>> names_;
};

}  // namespace

void Analyser::guess_types(const std::vector<const Node*>& machines) {
  Survey(*this).run(machines);
}

std::string Analyser::one_of(TypeId type) const {
  if (!types.is(type, Shape::sum)) return fmt::format("any `{}`", types.name(type));
  std::vector<std::string> names;
  for (const ir::Case& each : types[type].cases) names.push_back(each.name);
  return fmt::format("one of `{}`", joined(names, "`, `"));
}

std::string Analyser::declaration_of(TypeId type) const {
  std::string parts;
  for (const ir::Field& field : types[type].fields) {
    parts += fmt::format("{}: {}; ", field.name, types.name(field.type));
  }
  for (const ir::Case& each : types[type].cases) parts += fmt::format("case {}; ", each.name);
  return fmt::format("data {} {{ {}}}", types[type].name, parts);
}

}  // namespace lockstep::sema

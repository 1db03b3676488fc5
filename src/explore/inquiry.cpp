#include "explore/inquiry.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "core/guard.h"
#include "program/codec.h"

namespace lockstep::exploration {
namespace {

using CheckKind = ir::Check::Kind;

std::set<ir::CheckId> proved_checks(const Proofs& proofs) {
  std::set<ir::CheckId> proved;
  for (const Obligation& obligation : proofs.obligations) {
    if (obligation.check) proved.insert(*obligation.check);
  }
  for (const Obligation& obligation : proofs.obligations) {
    // What a property lets the prover assume need not hold once slots are left out.
    if (obligation.check &&
        (obligation.result != Obligation::Result::proved || obligation.rests_on_properties)) {
      proved.erase(*obligation.check);
    }
  }
  return proved;
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./:,+@").find(letter) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

Bounds bounds_of(const Options& options) {
  if (!options.prefix.empty()) throw Error("a prefix is for models in C and C++");
  if (options.nodes || options.network || options.crash_keeps || options.retries) {
    throw Error(
        "`nodes`, `network`, `crash_keeps` and `retries` are for a system of nodes, and "
        "this program has none");
  }
  Bounds bounds;
  for (const auto& [name, value] : options.settings) {
    if (name != "ids" && name != "growth") {
      throw Error(unknown_name("setting", name, std::vector<std::string>{"ids", "growth"}));
    }
    const bool is_ids = name == "ids";
    (is_ids ? bounds.ids : bounds.growth) = parse_integer(
        fmt::format("setting `{}`", name), std::to_string(value), is_ids, is_ids ? 26 : max_budget);
  }
  bounds.drops = options.drops.value_or(bounds.drops);
  bounds.dups = options.dups.value_or(bounds.dups);
  bounds.crashes = options.crashes.value_or(bounds.crashes);
  return bounds;
}

}  // namespace

Inquiry::Inquiry(const Target& target, const Request& request, std::optional<Walks> walks,
                 std::optional<Flow> given)
    : target(target),
      program(target.program),
      request(request),
      walks(walks),
      proved(proved_checks(target.proofs)),
      flow(given ? std::move(*given) : analyse_flow(program, proved)),
      bounds(bounds_of(request.options)),
      ledger(request.options.properties) {
  if (flow.ids_are_isolated && !is_set("ids")) bounds.ids = 1;
  watches_steps = std::ranges::any_of(program.properties, [&](const ir::Property& property) {
    return property.kind == ir::Property::Kind::every_step && ledger.wants(property.name);
  });
  std::map<std::string_view, size_t> uses;
  for (const ir::Function& function : program.functions) ++uses[function.name];
  for (const ir::FunctionId id : program.functions.ids()) {
    const std::string& name = program.functions[id].name;
    names_.add(uses[name] == 1 ? name : full_name(program, id));
  }
  ledger.outcome.model = program.name;
  ledger.outcome.mode = walks ? Mode::simulation : Mode::search;
  ledger.outcome.options = request.options;
  ledger.outcome.options.properties.clear();
}

std::optional<Found> Inquiry::search(Game& game, const std::vector<Goal>& goals,
                                     std::optional<uint64_t> cap, bool alone) const {
  Request limited = request;
  if (alone) limited.workers = 1;
  if (request.seconds) limited.seconds = std::max(*request.seconds - watch.seconds(), 1e-9);
  const bool is_capped = cap && !walks && *cap < request.max_states.value_or(UINT64_MAX);
  if (is_capped) limited.max_states = cap;
  Found found = exploration::search(game, goals, limited, walks);
  Outcome& outcome = found.outcome;
  if (outcome.verdict != Verdict::incomplete) return found;
  if (request.seconds && watch.seconds() >= *request.seconds) {
    outcome.reason = fmt::format("the time limit of {} s was reached", *request.seconds);
  }
  if (is_capped && outcome.states > *cap) return std::nullopt;
  return found;
}

bool Inquiry::is_bug(ir::FunctionId entry, ir::CheckId check) const {
  const CheckKind kind = program.checks[check].kind;
  if (kind == CheckKind::ignore || kind == CheckKind::assumption) return false;
  const ir::Function& function = program.functions[entry];
  return !is_catchable(kind) || function.kind == ir::Function::Kind::machine ||
         (function.kind == ir::Function::Kind::function && has_contract(function));
}

std::string Inquiry::property_of(ir::CheckId check) const {
  const ir::Check& found = program.checks[check];
  if (found.kind == CheckKind::monotonic) return found.name;
  return found.kind == CheckKind::termination ? "termination" : "contracts";
}

std::string Inquiry::failure_words(const Returned& returned) const {
  return fmt::format("{}{}{}, at {}", returned.kind, returned.detail.empty() ? "" : ": ",
                     returned.detail, target.sources.place_of(program.checks[returned.check].span));
}

std::vector<std::string> Inquiry::words_of(ir::TypeId record, std::string_view bytes) const {
  std::vector<std::string> words;
  for (const ir::Field& field : program.types[record].fields) {
    words.push_back(
        result_text(program.types, field.type, decode_front(program.types, field.type, bytes)));
  }
  return words;
}

std::string Inquiry::call_text(const std::string& name, ir::TypeId record,
                               std::string_view bytes) const {
  std::vector<std::string> parts;
  for (const ir::Field& field : program.types[record].fields) {
    parts.push_back(to_text(
        value_of(program.types, field.type, decode_front(program.types, field.type, bytes))));
  }
  return fmt::format("{}({})", name, joined(parts));
}

std::string Inquiry::value_text(ir::TypeId type, std::string_view bytes) const {
  return to_text(value_of(program.types, type, decode_front(program.types, type, bytes)));
}

std::string Inquiry::answer_word(ir::OutsideId outside, std::string_view bytes) const {
  const ir::TypeId type = program.outsides[outside].answer;
  return result_text(program.types, type, decode(program.types, type, bytes));
}

std::string Inquiry::answer_text(ir::OutsideId outside, std::string_view bytes) const {
  const ir::Outside& asked = program.outsides[outside];
  if (asked.kind == ir::Outside::Kind::think && bytes[0] == 0) return "`think` fails";
  if (asked.answer == ir::TypeId::unit) return fmt::format("`{}` returns", asked.name);
  const std::vector<ir::Field>& fields = program.types[asked.answer].fields;
  const bool is_plain = fields.size() == 1 && fields[0].name == "result";
  return fmt::format("`{}` gives {}", asked.name,
                     value_text(is_plain ? fields[0].type : asked.answer, bytes));
}

std::string Inquiry::call_text(ir::FunctionId function, std::string_view arguments) const {
  return call_text(name_of(function), program.functions[function].parameters, arguments);
}

Value Inquiry::store_value(const MemoryStore& store, bool lifecycles) const {
  Value state;
  for (const ir::Slot& slot : program.slots) {
    if ((slot.kind == ir::Slot::Kind::lifecycle) != lifecycles) continue;
    const std::string prefix = entry_prefix(slot);
    const std::string name =
        slot.name.substr(program.cells.size() == 1 ? slot.name.find('.') + 1 : 0);
    for (auto entry = store.entries.lower_bound(prefix);
         entry != store.entries.end() && entry->first.starts_with(prefix); ++entry) {
      const std::string key = value_text(slot.key, entry->first.substr(prefix.size()));
      state.add(
          slot.kind == ir::Slot::Kind::value ? name : fmt::format("{}[{}]", name, key),
          value_of(program.types, slot.value, decode(program.types, slot.value, entry->second)));
    }
  }
  return state;
}

std::string Inquiry::under(const ir::Property& property) const {
  std::vector<std::string> names;
  names.reserve(property.assumptions.size());
  for (const uint32_t index : property.assumptions) {
    names.push_back(program.assumptions[index].name);
  }
  return names.empty() ? "" : ", under " + quoted_list(names);
}

std::optional<std::pair<ir::FunctionId, std::string>> Inquiry::parse_call(
    const Value& action) const {
  const std::vector<std::string> name = texts_in(action, "name");
  const auto found = name.empty() ? names_.end() : std::ranges::find(names_, name[0]);
  if (found == names_.end()) return std::nullopt;
  const auto function = static_cast<ir::FunctionId>(found - names_.begin());
  const std::vector<ir::Field>& fields =
      program.types[program.functions[function].parameters].fields;
  const std::vector<std::string> words = texts_in(action, "arguments");
  if (words.size() != fields.size()) return std::nullopt;
  std::string arguments;
  try {
    for (size_t index = 0; index < words.size(); ++index) {
      const ir::TypeId type = fields[index].type;
      arguments += encode(program.types, type, parse_word(program.types, type, words[index], "it"));
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::pair(function, arguments);
}

std::optional<std::string> next_answer(const Candidate& candidate, ir::OutsideId outside,
                                       std::map<ir::OutsideId, size_t>& used) {
  const auto given = candidate.answers.find(outside);
  if (given == candidate.answers.end() || used[outside] == given->second.size()) {
    return std::nullopt;
  }
  return given->second[used[outside]++];
}

std::string Inquiry::run_command(const std::vector<std::string>& words) const {
  std::string command = "lockstep run";
  for (const auto* part : {&target.run_words, &words}) {
    for (const std::string& word : *part) (command += ' ') += shell_word(word);
  }
  return command;
}

std::vector<std::string> texts_in(const Value& action, std::string_view field) {
  const auto found = std::ranges::find(action.items, field, &Value::name);
  if (found == action.items.end()) return {};
  if (found->kind != Value::Kind::array) return {found->text};
  std::vector<std::string> texts;
  texts.reserve(found->items.size());
  for (const Value& item : found->items) texts.push_back(item.text);
  return texts;
}

Value strings(const std::vector<std::string>& words) {
  Value list = {Value::Kind::array};
  for (const std::string& word : words) list.items.push_back({Value::Kind::string, word});
  return list;
}

Returned CheckedInvoker::invoke(const Invocation& invocation, const std::function<void()>& rewind) {
  rewind();
  Returned returned = first_.invoke(invocation);
  rewind();
  const bool agree = returned == second_.invoke(invocation);
  // The compiled code counts its own turns, so it cannot hang.
  restart_hang_clock();
  if (!agree) throw Error("compiled code gave two results for one call, which is Lockstep's fault");
  return returned;
}

}  // namespace lockstep::exploration

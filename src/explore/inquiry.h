#pragma once

#include <map>
#include <optional>

#include "base/resources.h"
#include "explore/explore.h"
#include "explore/game.h"
#include "explore/ledger.h"
#include "flow/flow.h"

namespace lockstep::exploration {

// How much of a program's behaviour one search takes in.
struct Bounds {
  uint32_t ids = 2;
  uint32_t growth = 3;  // Calls that take growing data past the constants that it is compared with.
  // Growing integers move freely up to such constants, if those are no larger than this.
  ir::Integer reach = 32;
  uint32_t drops = 1;
  uint32_t dups = 1;
  uint32_t crashes = 1;
};

class Heritage;

// What all the checks of one program share.
class Inquiry {
 public:
  Inquiry(const Target& target, const Request& request, std::optional<Walks> walks,
          std::optional<Flow> given = {});

  // A search within what is left of the time. Past `cap` states it gives nothing.
  std::optional<Found> search(Game& game, const std::vector<Goal>& goals,
                              std::optional<uint64_t> cap, bool alone = false) const;

  bool is_set(const char* setting) const { return request.options.settings.contains(setting); }

  // Whether a failure fails verification, in a call of `entry` from outside.
  bool is_bug(ir::FunctionId entry, ir::CheckId check) const;

  // The property that such a bug breaks.
  std::string property_of(ir::CheckId check) const;

  // Its detail, and where it is.
  std::string failure_words(const Returned& returned) const;

  // The fields of an encoded record, each as a word of a command line.
  std::vector<std::string> words_of(ir::TypeId record, std::string_view bytes) const;
  std::string call_text(const std::string& name, ir::TypeId record, std::string_view bytes) const;
  std::string call_text(ir::FunctionId function, std::string_view arguments) const;
  std::string value_text(ir::TypeId type, std::string_view bytes) const;
  std::string answer_word(ir::OutsideId outside, std::string_view bytes) const;
  std::string answer_text(ir::OutsideId outside, std::string_view bytes) const;

  // Each entry of a store's lifecycles or of its other slots, under a name such as `days["a"]`.
  Value store_value(const MemoryStore& store, bool lifecycles) const;

  // ", under `name`", if the property names assumptions.
  std::string under(const ir::Property& property) const;

  // The function and the encoded arguments of a saved action, if they still fit the program.
  std::optional<std::pair<ir::FunctionId, std::string>> parse_call(const Value& action) const;

  // The shell's command for `lockstep run` with these words.
  std::string run_command(const std::vector<std::string>& words) const;

  // The name by which `lockstep run` knows a function.
  const std::string& name_of(ir::FunctionId function) const { return names_[function]; }

  const Target& target;
  const ir::Program& program;
  const Request& request;
  const std::optional<Walks> walks;
  const std::set<ir::CheckId> proved;  // Wherever they are owed.
  const Flow flow;
  bool watches_steps = false;          // An `every step` property is asked.
  Bounds bounds;                       // The user's, or else the defaults.
  bool keeps_commands = false;         // Even those that have neither an outcome nor a model.
  const Heritage* heritage = nullptr;  // If searches of the cells start from an upgrade.
  Ledger ledger;
  const Stopwatch watch;

  // Checks that have failed in a real run from outside, and that run in words.
  std::map<ir::CheckId, std::map<ir::FunctionId, std::string>> refuted;
  // By name: the handler of the last step, if there is one, and the reason.
  std::map<std::string, std::pair<std::string, std::string>> refuted_properties;

 private:
  ir::Table<ir::FunctionId, std::string> names_;
};

// The texts in a field of a saved action, which is a text or a list of them.
std::vector<std::string> texts_in(const Value& action, std::string_view field);

// A list of strings.
Value strings(const std::vector<std::string>& words);

inline bool has_contract(const ir::Function& function) {
  return !function.preconditions.empty() || !function.postconditions.empty();
}

// The solver's next answer to an outside call. `used` counts those that have been given.
std::optional<std::string> next_answer(const Candidate& candidate, ir::OutsideId outside,
                                       std::map<ir::OutsideId, size_t>& used);

// Compiled code that is run twice over different junk, and must give the same result.
class CheckedInvoker {
 public:
  explicit CheckedInvoker(const Target& target)
      : first_(target.program, target.entries, 0x5a),
        second_(target.program, target.entries, 0xa5) {}

  // `rewind` is called before each run.
  Returned invoke(const Invocation& invocation, const std::function<void()>& rewind = [] {});

 private:
  Invoker first_;
  Invoker second_;
};

}  // namespace lockstep::exploration

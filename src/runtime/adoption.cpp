// How a Runtime takes over a store that another source wrote.
#include <fmt/core.h>

#include "program/json.h"
#include "runtime/runtime.h"

namespace lockstep {
namespace {

// Each call of a rule, and each move, gets a row of history.
class JournalMigrant : public Migrant {
 public:
  JournalMigrant(const ir::Program& program, Runtime& runtime, Journal& journal)
      : program_(program), runtime_(runtime), journal_(journal) {}

  std::string name() const override { return journal_.name(); }
  std::optional<std::string> get(std::string_view key) override { return journal_.get(key); }
  std::vector<StoredEntry> entries(std::string_view prefix, std::string_view least,
                                   uint32_t limit) override {
    return journal_.entries(prefix, least, limit);
  }
  void write(const Writes& writes) override { journal_.write(writes); }
  std::vector<Pending> pending(int64_t after, uint32_t limit) override {
    return journal_.pending(after, limit);
  }
  void keep(const Pending& pending) override { journal_.keep(pending); }
  void settle(int64_t id) override { journal_.settle(id); }

  Returned apply(ir::FunctionId rule, const std::string& arguments) override {
    Submission call{rule, arguments, Answers(program_)};
    const Reply reply = runtime_.step(call);
    return {.status = reply.kind == Reply::Kind::done ? LOCKSTEP_DONE : LOCKSTEP_FAILED,
            .value = reply.value,
            .kind = reply.cause,
            .detail = reply.detail};
  }

  void note_move(const std::string& lifecycle, const std::string& id, const std::string& from,
                 const std::string& to) override {
    journal_.record({.time_ms = Answers(program_).time_ms,
                     .handler = "migrate",
                     .arguments = fmt::format(R"({{"id": {}}})", json_string(id)),
                     .ending = "done",
                     .result = "null",
                     .moves = fmt::format("[{}]", move_json(lifecycle, id, from, to)),
                     .compensations = "[]",
                     .answers = "[]"},
                    {{id, Mention::moved}});
  }

 private:
  const ir::Program& program_;
  Runtime& runtime_;
  Journal& journal_;
};

}  // namespace

Changes Runtime::adopt() try {
  const auto fingerprint = journal_.fact("fingerprint");
  if (fingerprint == fingerprint_) return {};
  const auto description = journal_.fact("shape");
  const bool is_sound = description ? fingerprint == fingerprint_of(*description)
                                    : !fingerprint && !journal_.next_key("", "");
  if (!is_sound) report_damage(journal_.name(), "the description of its types");
  journal_.set_fact("shape", description_);
  journal_.set_fact("fingerprint", fingerprint_);
  if (!description) return {};
  JournalMigrant store(program_, *this, journal_);
  return migrate(store, read_shape(*description), shape_, program_, invoker_);
} catch (const UpgradeRefused& refusal) {
  throw UpgradeRefused(
      fmt::format("the store `{}` no longer fits the source: {}\n  Nothing was changed. Mend the "
                  "source or put it back, or give the data up with --fresh.",
                  journal_.name(), refusal.what()));
}

}  // namespace lockstep

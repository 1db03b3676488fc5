// Raft's leader election. A vote leaves a node only once it is on disk. A winner replies with its
// term, which is how the outside world learns of it.
#pragma once

#include <lockstep/core.hpp>

namespace election {

using Term = uint16_t;

constexpr uint32_t max_nodes = 64;

// All that must survive a crash. Each write replaces the whole of it.
struct Ballot {
  Term term;
  bool has_voted;
  uint8_t candidate;  // Zero until the node has voted.

  static Ballot blank(Term term) { return {term, false, 0}; }
  static Ballot cast(Term term, uint32_t node) { return {term, true, static_cast<uint8_t>(node)}; }
  bool operator==(const Ballot&) const = default;
};

enum class MessageType : uint16_t { ask, vote, heartbeat };

struct Message {
  MessageType type;
  Term term;
};

enum class Role : uint16_t { follower, candidate, leader };

struct Settings {
  Term terms;  // Nobody starts an election after this term.
};

struct Voter {
  enum class Timer : uint8_t { election };
  using Settings = election::Settings;
  using Message = election::Message;
  using Reply = Term;
  using Record = Ballot;
  using Context = lockstep::Context<Voter>;

  static constexpr lockstep_setting settings[] = {LOCKSTEP_SETTING(Settings, terms, 1, 0, 60000)};

  Ballot ballot;  // Ahead of the disk while a write is pending.
  Role role;
  bool votes[max_nodes];  // Who has voted for this candidate.

  void on_start(Context context, Ballot disk);
  void on_timer(Context context, Timer timer);
  void on_written(Context context, Ballot written);
  void on_message(Context context, uint32_t from, Message message);

 private:
  void become(Role next_role, Ballot next_ballot);
  void watch(Context context) const;
  void save(Context context) const;
  void on_ask(Context context, uint32_t candidate, Term term);
  void on_heartbeat(Context context, Term term);
  void count_vote(Context context, uint32_t voter);
};

extern const lockstep_core core;

}  // namespace election

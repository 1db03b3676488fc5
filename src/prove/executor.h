// Runs code on terms. Paths that meet are merged, so the formulas grow with the code and not with
// its paths.
#pragma once

#include "prove/evaluator.h"

namespace lockstep::proving {

// Where a variable came from, for advice.
struct Origin {
  enum class Kind : uint8_t { parameter, slot, answer, call, loop, state };

  Kind kind = Kind::parameter;
  std::string name;
  Span span;
  bool is_integer = false;
};

// The head of a loop, or a state on a cycle. One turn from here stands for every turn, so all that
// the turns change is a new variable.
struct Cut {
  // A slot, or a leaf of a local.
  struct Changed {
    std::optional<ir::LocalId> local;
    size_t index = 0;
    Term variable = Term::no;
    std::optional<Term> entry;  // What it was before the first turn.
    ir::Type::Kind kind = ir::Type::Kind::integer;
  };
  struct Arrival {
    Term reach = Term::no;
    Terms::Bindings values;  // Of those variables.
  };

  Term reach = Term::no;
  Term first = Term::no;  // Earlier variables are the same in every turn.
  size_t first_test = 0;  // Which of the executor's `tests` the turn makes.
  size_t end_test = 0;
  const Term* facts = nullptr;  // Those of the function, or of the property that it is in.
  std::vector<Changed> changed;
  std::vector<Arrival> arrivals;  // From outside, and from the turn.
  Value hints;                    // The function's contract, as it would be here.
};

// The runs that get to a check.
struct Visits {
  Term failing = Term::no;
  Term passing = Term::no;
  Value conditions;
};

struct Asked {
  ir::OutsideId outside = {};
  Term reach = Term::no;
  Value answer;
};

// What it takes for a property to be false after the call.
struct Breach {
  Term term = Term::no;
  Term facts = Term::yes;
  Value arguments;
};

// Each method may throw TooLarge.
class Executor : public Evaluator {
 public:
  // With `turns`, loops go round at most that often and calls are always followed, so each run that
  // is found is real but some are missed. Without, every run is covered.
  Executor(const Survey& survey, std::optional<int> turns);

  // Calls a function from outside, with any arguments, on any store.
  void enter(ir::FunctionId function);
  // In place of that: the empty store.
  void begin_empty();
  // In place of that too: any values for the parameters of a state, and its `requires`.
  void enter_state(ir::FunctionId machine, uint32_t state);

  // These two come before `saturate`, which completes what they refer to.
  const Breach& breach_of(ir::FunctionId predicate);
  const Term& hypothesis_of(ir::FunctionId predicate);

  Value arguments;
  Value first_slots;
  std::map<ir::CheckId, Visits> visits;
  // After each `requires` of the function or state that was entered.
  std::vector<std::pair<ir::CheckId, Term>> admitted;
  std::vector<Asked> asked;
  Value tests;  // The conditions of branches and checks.
  std::deque<Cut> cuts;
  std::map<Term, Origin> origins;
  size_t approximations = 0;  // Cuts, and calls that were not followed.

 private:
  struct Loop {
    State left;
    State again;
  };
  struct Frame {
    ir::FunctionId id = {};
    const ir::Function& function;
    bool owes = false;  // Its checks are recorded.
    Frame* caller = nullptr;
    std::optional<Term> rank;
    State finished;
    std::map<uint32_t, State> waiting;  // The runs that have jumped to each state.
    std::optional<uint32_t> cycle;      // Of the state that is running.
    Loop* loop = nullptr;
    State* catcher = nullptr;  // Of the caller. An `attempt` ends at a jump.
    int depth = caller != nullptr ? caller->depth + 1 : 0;
  };
  // A place, with its indexes worked out.
  struct Location {
    const ir::Place* place = nullptr;
    std::map<const ir::Place*, Term> indexes;
  };
  // The states that can reach each other, in an order in which only jumps to `heads` go back.
  struct Cycle {
    std::vector<uint32_t> states;
    std::set<uint32_t> heads;
  };

  // statements.cpp
  void run(std::span<const ir::Statement> block);
  void run(const ir::Statement& statement);
  void compute(const ir::Statement& statement);
  void attempt(const ir::Statement& statement);
  void ask(const ir::Statement& statement);
  Location locate(const ir::Place& place);
  Value value_at(const Location& location, const ir::Place& part);
  void assign(const Location& location, const ir::Place& part, const Value& value);
  void assign(const std::optional<ir::Place>& place, const Value& value);
  void require(ir::CheckId check, Term holds);
  void require(const std::vector<ir::Formula>& formulas);
  void record(ir::CheckId check, Term holds);
  void may_not_end(Term runs);  // With a result.
  Term value_of(const ir::Formula& formula);
  // The runs for which `condition` is false are taken out.
  State split(Term condition);
  void merge(State& into, State from, std::optional<Term> is_from = {});
  void go_to(State& target) { merge(target, std::exchange(state_, {})); }
  // For code whose checks are known to pass.
  void silently(const std::function<void()>& action);
  void havoc(const Writes& writes, const Origin& origin, Cut* cut = nullptr);
  void note_origin(const Value& value, const Origin& origin);

  // loops.cpp
  void loop(const ir::Statement& statement);
  void count(const ir::Statement& statement);
  void count_any_turn(const ir::Statement& statement, Term first, Term end);
  void turn(const ir::Statement& statement);
  std::optional<Term> begin_turn(const ir::Statement& statement, std::optional<Term> last_rank);
  Writes carried_by(const ir::Statement& statement) const;
  Cut open_cut(const Writes& writes, const Origin& origin);
  static void arrive(Cut& cut, const State& state);
  void close_cut(Cut cut);
  void recall_turns(const ir::Statement& statement, const Writes& writes, Value lists, Term first,
                    Term index);
  void sum_turns(const Cut& cut, const Walk& walk, Term end);
  void bound_total(const Walk& walk, Term summand, Term is_never_negative);

  // states.cpp
  static std::vector<Cycle> cycles_of(const ir::Function& machine);
  void run_states();
  void run_state(uint32_t index);
  void run_cycle(const Cycle& cycle);
  Cut open_state(uint32_t index, Writes writes);
  void jump(const ir::Statement& statement);
  void keep_lasting(State& state) const;
  ir::LocalId result_local() const { return ir::LocalId(frame_->function.locals.size()); }
  ir::LocalId rank_local() const { return ir::LocalId(frame_->function.locals.size() + 1); }

  // calls.cpp
  void call(const ir::Statement& statement);
  // The result, and then each parameter as the call leaves it.
  std::vector<Value> invoke(ir::FunctionId id, const Value& given);
  void bind(const Value& given);
  void check_rank();
  bool follows(const Frame& frame) const;
  void run_body();
  void summarise(const Value& given);
  void give_up_on(const Frame& frame);
  Value result_of(ir::FunctionId id, const Value& given);
  void enter_with_any_arguments(ir::FunctionId id, bool is_first);
  void admit(const std::vector<ir::Formula>& formulas);
  Term holds(ir::FunctionId predicate, const Value& given);

  // slots.cpp
  void use_slot(const ir::Statement& statement);
  void move(const ir::Statement& statement);
  Value load(ir::SlotId id, Term handle, const Value& key);

  std::optional<int> turns_;
  Frame* frame_ = nullptr;
  State* catcher_ = nullptr;  // Where a refusal goes.
  bool is_silent_ = false;
  // In a property, calls are followed if at all possible, and these runs fail or may not end.
  std::optional<Term> aborted_;
  size_t followed_size_ = 0;
  std::vector<ir::FunctionId> unfollowed_;  // Handlers, whose checks are still to be seen.
  std::map<ir::Outside::Kind, Value> constant_answers_;
  std::map<std::pair<ir::TypeId, size_t>, Value> witnesses_;
  std::deque<Breach> breaches_;
  std::deque<Term> hypotheses_;
  std::set<Term> unassigned_;  // Variables for locals that have no value yet.
};

}  // namespace lockstep::proving

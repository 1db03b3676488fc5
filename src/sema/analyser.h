// The tables of one program, and the passes that fill them. Declarations come first, then the code
// of each routine, and last the rules about who may call whom.
#pragma once

#include <fmt/core.h>

#include "sema/declarations.h"
#include "sema/sema.h"

namespace lockstep::sema {

using Words = std::unordered_set<std::string_view>;

// Visits each node before its children.
void for_each_node(const Node& node, const std::function<void(const Node&)>& visit);

// Finds the known name that is nearest to a wrong one. All of them together do bounded work.
class Speller {
 public:
  Speller(std::string_view wrong, int64_t& budget) : wrong_(wrong), budget_(budget) {}

  Speller& consider(std::string_view known);
  template <class Range, class Name>
  Speller& among(const Range& range, const Name& name_of) {
    for (auto each = range.begin(); each != range.end() && budget_ > 0; ++each) {
      consider(std::invoke(name_of, *each));
    }
    return *this;
  }
  template <class Map>
  Speller& among(const Map& map) {
    return among(map, &Map::value_type::first);
  }
  std::string fix(std::string_view otherwise) const;
  // Lists the names if none is near and they are few.
  std::string fix_or_list(std::string_view otherwise) const;

 private:
  std::string_view wrong_;
  int64_t& budget_;
  std::string nearest_;
  size_t distance_ = SIZE_MAX;
  std::set<std::string> few_;
};

struct Analyser {
  Analyser(Analysis& analysis, const AnalysisOptions& options);

  // analyser.cpp
  void error(const char* code, Span span, std::string cause, std::string fix);
  void warning(const char* code, Span span, std::string cause, std::string fix) const;
  Speller spell(std::string_view wrong) { return {wrong, spelling_budget}; }
  std::string quote(Span span) const;  // The source, on one short line, in backticks.
  void spend(size_t terms);
  void excuse_errors(const Node& root);
  // Reports a second declaration of a name, and returns whether this is the first.
  bool is_first(bool inserted, const Node& name, std::string_view what);

  // Counts a level of recursion, and notes where the analysis is.
  class Level {
   public:
    Level(Analyser& analyser, Span span);
    ~Level() { --analyser_.depth; }

   private:
    Analyser& analyser_;
  };

  // items.cpp
  void declare(const std::vector<const Node*>& items);
  void name_item(const Node& item);
  void declare_function(const Node& node);
  void declare_drop(Routine& routine, TypeId owner);
  Routine& add_routine(Routine routine);
  void add_checker(Cell* cell, Span span, std::function<void(Body&)> define);
  std::vector<Parameter> parameters_of(const Node& list, TypeId self, bool may_be_open,
                                       const Node& body = {});
  std::optional<TypeId> matched_sum(const Node& parameter, const Node& body);
  TypeId record_of(const std::vector<Parameter>& parameters);
  Value constant(Definition& definition);
  Value evaluate(const Node& node, TypeId type);

  // type_syntax.cpp. Only `open_type` allows a bare `Map`, `List` or `Any`.
  TypeId type_of(const Node& node);
  Inferred open_type(const Node& node);
  TypeId resolve(const Node& node, const Node*& hole);
  TypeId named_type(const Node& node, const Node*& hole);
  TypeId unknown_type(const Node& node);
  TypeId range_type(const Node& node);
  TypeId array_type(const Node& node, const Node*& hole);
  TypeId defined_type(Definition& definition, Span use);
  TypeId data_type(const Node& node);
  std::vector<ir::Field> fields_of(std::span<const Node> nodes, Words& taken);
  std::optional<TypeId> find_type(const Node& name);

  // cells.cpp
  void declare_cell(Cell& cell);
  Slot& add_slot(Cell& cell, std::string_view name, Span span, Slot slot);
  void declare_slot(Cell& cell, const Node& node);
  void declare_invariant(Cell& cell, const Node& condition, const std::vector<Slot*>& section);
  void attach_invariant(Cell& cell, const Invariant& invariant, Slot& slot);
  Routine& add_handler(Cell& cell, const Node& node, std::string name, bool may_infer);
  void declare_event(Cell& cell, const std::vector<const Node*>& clauses, const Node* signal);
  void apply_signal(Routine& handler, const Node& signal);
  void declare_command(Cell& cell, const Node& node);
  void connect_command(Cell& cell, const Command& command);
  bool expect_parameters(const Routine& handler, const std::vector<Parameter>& parameters,
                         Span span, std::string_view whose);
  Stage* find_stage(Cell& cell, std::string_view name, Span span, bool only_warn = false);

  // lifecycles.cpp
  void declare_lifecycle(Cell& cell, const Node& node);

  // properties.cpp
  void declare_properties(const std::vector<std::pair<const Node*, Cell*>>& nodes);

  // fragments.cpp
  void guess_types(const std::vector<const Node*>& machines);
  std::string one_of(TypeId type) const;
  std::string declaration_of(TypeId type) const;

  // inference.cpp
  void lower_routines();
  void settle(Routine& first, std::vector<Routine*>& order);
  void lower_once(Routine& routine);
  void check_calls();
  void check_call(const Routine::Call& call);
  void finish();

  const Sources& sources;
  const AnalysisOptions& options;
  Diagnostics& diagnostics;
  Diagnostics* sink;  // Those of the routine that is being lowered, or else the program's.
  ir::Program& program;
  std::optional<ir::System>& system;
  TypeTable types;

  Names<Definition> constants, type_names, domains;
  Names<std::vector<TypeId>> sums_with_case;
  std::set<TypeId> state_types;  // Sums whose cases name states.
  std::deque<Routine> routines;
  Names<Routine*> functions;  // With machines and boundaries, by their whole names.
  std::map<std::pair<TypeId, std::string_view>, Routine*> methods;
  Words function_names;
  Words method_names, changing_names;  // The latter take their first argument as `&mut`.
  std::map<TypeId, Routine*> drops;
  Names<Cell> cells;
  std::deque<Slot> slots;
  Names<Command> commands;
  // For code that stands outside every cell.
  Names<std::vector<Slot*>> slots_named;
  Names<std::vector<Routine*>> handlers_named;
  Names<std::vector<Cell*>> cells_with_stage;
  std::vector<Cell*> cells_with_regions;

  Names<Unknown> guessed_selves;
  std::map<std::string, Unknown> guessed_calls;
  std::unordered_map<const Node*, const Unknown*> guessed_sites;
  std::map<const Unknown*, ir::Program::Guess> guessed_answers;
  Names<TypeId> guessed_sums;  // Of fields, by qualifier.
  std::set<TypeId> guessed_types;

  Words excused;  // Whatever an error of syntax may have declared.
  Span place;
  uint32_t depth = 0;
  int64_t term_budget = 4'000'000;
  int64_t spelling_budget = 50'000'000;
};

}  // namespace lockstep::sema

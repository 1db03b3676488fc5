#pragma once

#include "explore/cell_story.h"

namespace lockstep::exploration {

// A claim about the cells, and how a search judges it.
struct Trial {
  Claim claim;
  std::function<Goal(CellSearch&)> goal;
  std::function<Objection(CellSearch&, const Found&)> object;
  bool needs_whole_space = false;  // It cannot hold, or be vacuous, while growth is cut off.
};

struct Judgement {
  struct Result {
    Standing standing = Standing::undecided;
    Objection objection;
  };

  bool has_violation() const;

  std::vector<Result> results;            // Of each trial.
  std::map<std::string, Objection> bugs;  // By the property that they break.
  Outcome largest;                        // For its counts.
  bool is_whole = false;                  // Some search reached every world.
  std::string why_open;
};

// Searches again without each trial that fails, while that is cheap, so that all get a result. It
// gives nothing if the first search passes `cap`.
std::optional<Judgement> judge(CellSearch& search, Scenario scenario, std::span<const Trial> trials,
                               std::optional<uint64_t> cap = {});

void record(Inquiry& inquiry, const CellSearch& search, const Trial& trial, Judgement& judgement,
            size_t index);

// The source's selected properties of the cells, by the assumptions that they name.
std::map<std::vector<uint32_t>, std::vector<Trial>> property_trials(const Inquiry& inquiry);

// For a search that ended in a broken world.
Objection bug_objection(CellSearch& search, const Found& found);

// Why a result that needs the whole space is open.
std::string budget_words(const CellSearch& search);

}  // namespace lockstep::exploration

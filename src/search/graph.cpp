#include "search/graph.h"

#include <array>
#include <map>

#include "base/error.h"
#include "store/key_index.h"
#include "world/fairness.h"

namespace lockstep {

Graph::Graph(Engine& engine, Archive& archive, std::span<const Check> checks)
    : size_(archive.keys.size()) {
  archive.keys.widen(engine.space->words());
  evaluate(engine, archive, checks);
}

bool Graph::ever_holds(size_t check) const {
  const auto& bits = answers_[check];
  return std::any_of(bits.data(), bits.data() + bits.size(),
                     [](uint64_t word) { return word != 0; });
}

void Graph::evaluate(Engine& engine, const Archive& archive, std::span<const Check> checks) {
  for (size_t check = 0; check < checks.size(); ++check) answers_.emplace_back((size_ + 63) / 64);
  std::mutex mutex;
  std::map<size_t, Culprits> failures;  // By level.
  std::atomic<size_t> last_needed = size_;
  engine.for_pieces(size_, piece_worlds, [&](uint32_t worker, size_t first, size_t size) {
    if (first >= last_needed) return;
    std::array<uint64_t, piece_worlds> answers = {};
    std::vector<Finding> findings;
    engine.expander(worker).evaluate(archive.keys.range(first, size), checks, answers.data(),
                                     findings);
    for (size_t check = 0; check < checks.size(); ++check) {
      for (size_t start = 0; start < size; start += 64) {
        uint64_t bits = 0;
        for (size_t bit = 0; bit < 64; ++bit) bits |= (answers[start + bit] >> check & 1) << bit;
        answers_[check][(first + start) / 64] = bits;
      }
    }
    for (const auto& [index, rank] : findings) {
      const std::lock_guard lock(mutex);
      const size_t level = archive.level_of(first + index);
      failures[level].add(rank, archive.keys[first + index]);
      last_needed = std::min<size_t>(last_needed, rank.urgent ? 0 : archive.level_ends[level]);
    }
  });
  if (failures.empty()) return;
  culprit_level = failures.begin()->first;
  culprits = std::move(failures.begin()->second);
}

void Graph::link(Engine& engine, const Archive& archive, size_t goal_count, bool with_faults) {
  const KeyList& keys = archive.keys;
  KeyIndex index(keys);
  engine.for_pieces(size_, 16 * piece_worlds,
                    [&](uint32_t, size_t first, size_t size) { index.enter(first, size); });

  struct alignas(128) Work {
    KeyList worlds;
    KeyList successors;
    std::vector<uint32_t> numbers;
    std::vector<uint32_t> targets;
    Expansion expansion;
    PagedVector<Edge> edges;
  };
  std::vector<Work> works(engine.workers());
  std::vector<std::pair<uint32_t, size_t>> piece_starts((size_ + piece_worlds - 1) / piece_worlds);
  ends_.resize(size_);
  engine.for_pieces(size_, piece_worlds, [&](uint32_t worker, size_t first, size_t size) {
    auto& [worlds, successors, numbers, targets, expansion, edges] = works[worker];
    successors.resize(0);
    successors.widen(keys.words());
    numbers.clear();
    for (size_t start = first; start < first + size; start += 64) {
      uint64_t missed = 0;
      for (size_t goal = 0; goal < goal_count; ++goal) missed |= ~answers_[goal][start / 64];
      for (; missed != 0 && start + std::countr_zero(missed) < size_; missed &= missed - 1) {
        numbers.push_back(start + std::countr_zero(missed));
      }
    }
    worlds.gather(keys, numbers);
    expansion.clear();
    expansion.checks = false;
    expansion.with_edges = true;
    expansion.with_faults = with_faults;
    engine.expander(worker).expand(worlds.all(), successors, expansion);
    targets.resize(successors.size());
    index.find(successors.all(), targets.data());
    if (!expansion.findings.empty() || std::ranges::count(targets, KeyIndex::absent) != 0) {
      throw not_repeatable();
    }

    const size_t start = edges.size();
    piece_starts[first / piece_worlds] = {worker, start};
    edges.resize(start + targets.size());
    for (size_t edge = 0; edge < targets.size(); ++edge) {
      edges[start + edge] = {targets[edge], static_cast<uint16_t>(expansion.labels[edge].code)};
    }
    for (size_t world = 0; world < numbers.size(); ++world) {
      ends_[numbers[world]] = expansion.ends[world];
    }
    for (size_t world = first + 1; world < first + size; ++world) {
      ends_[world] = std::max(ends_[world], ends_[world - 1]);
    }
  });
  engine.space->tidy();
  for (Work& work : works) edges_.push_back(std::move(work.edges));
  for (const auto& [worker, start] : piece_starts) {
    piece_edges_.push_back(edges_[worker].data() + start);
  }
  read_labels(engine.system);
}

void Graph::read_labels(const System& system) {
  const Parts& parts = system.parts;
  const uint32_t duties = parts.duties.size();
  if (duties > 1 << 15) {
    throw Exhausted("fairness tells apart more than 32,768 kinds of move, which is the limit");
  }
  const auto before = [&](ActionId a, ActionId b) { return owed_before(system, a, b); };
  std::map<ActionId, uint32_t, decltype(before)> numbers(before);
  for (uint32_t id = 0; id < duties; ++id) {
    const ActionId obligation = parts.duties[DutyId{id}].obligation;
    if (obligation != ActionId::none) numbers[obligation] = 0;
  }
  for (auto& [obligation, number] : numbers) {
    number = strong_.size();
    strong_.push_back(lockstep::is_strong(system, obligation));
  }
  for (uint32_t code = 0; code < 2 * duties; ++code) {
    const Label label = {code};
    const Duty& duty = parts.duties[label.duty()];
    Meaning& meaning = meanings_.emplace_back();
    meaning.fault = duty.pace == Pace::fault;
    if (label.changes() && duty.obligation != ActionId::none) {
      meaning.owed = numbers.at(duty.obligation);
    }
    for (const ActionId timer : parts.items<ActionId>(duty.rearmed)) {
      if (numbers.contains(timer)) meaning.postponed.push_back(numbers.at(timer));
    }
  }
}

}  // namespace lockstep

#include "search/node_expander.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "search/answer_cache.h"
#include "search/sites.h"

namespace lockstep {
namespace {

// Worlds that go through each pass together.
constexpr size_t chunk_worlds = 64;

// Moves and posts that are copied from a site whether or not it has that many.
constexpr size_t blind_moves = 4;
constexpr size_t blind_posts = 4;

// The inner loop of the whole checker. A chunk of worlds goes through a few passes, each a tight
// loop with no branch on the data, so that its look-ups overlap: read the ids, ask the invariants,
// copy each node's moves from its site, deliver the mail. The passes are compiled for each usual
// key width; zero means any.
template <bool Native>
class NodeExpander : public Expander {
 public:
  NodeExpander(const PartSpace& space, MoveTables& tables, Machine& machine)
      : space_(space),
        tables_(tables),
        machine_(machine),
        system_(machine.system),
        nodes_(system_.model.nodes),
        fields_(local_field(nodes_)),
        has_liveness_(system_.has_liveness()),
        sites_(space, tables, machine, Native),
        world_answers_(system_.parts, tables.hash_factor()),
        edge_answers_(system_.parts, tables.hash_factor()),
        goal_answers_(system_.parts, tables.hash_factor()),
        ids_(chunk_worlds * fields_),
        after_(fields_),
        offsets_(chunk_worlds * nodes_) {}

  void expand(std::span<const uint64_t> keys, KeyList& successors, Expansion& expansion) override {
    if (world_check_count_ != system_.world_checks.size()) world_answers_.forget();
    world_check_count_ = system_.world_checks.size();
    expansion_ = &expansion;
    successors_ = &successors;
    for_chunks(keys, expansion.findings, [&]<size_t Words>() { expand_chunk<Words>(); });
    std::ranges::stable_sort(expansion.findings, {}, [](const Finding& found) {
      return std::pair(found.rank.urgent, found.index);
    });
  }

  void evaluate(std::span<const uint64_t> keys, std::span<const Check> checks, uint64_t* answers,
                std::vector<Finding>& findings) override {
    if (!std::ranges::equal(checks, goals_)) goal_answers_.forget();
    goals_.assign(checks.begin(), checks.end());
    for_chunks(keys, findings, [&]<size_t Words>() {
      read_ids<Words>();
      answer(goal_answers_, answers + first_, [&](const PartId* ids, uint64_t& answer) {
        return machine_.judge.evaluate(checks, ids, answer);
      });
    });
  }

 private:
  template <class Pass>
  void for_chunks(std::span<const uint64_t> keys, std::vector<Finding>& findings,
                  const Pass& pass) {
    const size_t words = space_.words();
    findings_ = &findings;
    urgent_ = false;
    for (first_ = 0; first_ < keys.size() / words && !urgent_; first_ += count_) {
      keys_ = &keys[first_ * words];
      for (size_t word = 0; word < chunk_worlds * words; word += 8) {
        __builtin_prefetch(keys_ + (chunk_worlds * words) + word);
      }
      count_ = std::min(chunk_worlds, (keys.size() / words) - first_);
      if constexpr (Native) {
        if (words == 1) pass.template operator()<1>();
        if (words == 2) pass.template operator()<2>();
        if (words == 3) pass.template operator()<3>();
        if (words <= 3) continue;
      }
      pass.template operator()<0>();
    }
  }

  template <size_t Words>
  size_t width() const {
    return Words != 0 ? Words : space_.words();
  }

  template <size_t Words>
  void expand_chunk() {
    const Expansion& expansion = *expansion_;
    const bool watches_edges = system_.has_history || expansion.with_edges ||
                               (expansion.checks && !system_.edge_checks.empty());
    const bool watches_rest =
        expansion.checks && (has_liveness_ || !system_.quiescence_checks.empty());
    sites_.prepare({space_.bits(), watches_edges || watches_rest, expansion.with_edges,
                    expansion.with_faults});
    read_ids<Words>();
    if (expansion.checks && !system_.world_checks.empty()) {
      std::array<uint64_t, chunk_worlds> unused;
      answer(world_answers_, unused.data(), [&](const PartId* ids, uint64_t&) {
        return machine_.judge.check(system_.world_checks, ids);
      });
    }
    if (urgent_ || !find_sites()) return;
    uint64_t* const out = copy_moves<Words>();
    deliver<Words>(out);
    // An id that did not fit has left some of the keys meaningless.
    if ((!watches_edges && !watches_rest) || (expansion.checks && space_.outgrown())) return;
    if (expansion.checks && !system_.edge_checks.empty()) edge_answers_.leave(ids_.data(), count_);
    for (uint32_t world = 0; world < count_ && !urgent_; ++world) {
      if (watches_rest && is_quiescent<Words>(world, out)) {
        expansion_->saw_quiescence = true;
        if (has_liveness_) expansion_->quiescent.push_back(first_ + world);
        passes(world, system_.quiescence_checks, ids_of(world), nullptr);
      }
      if (watches_edges) watch_edges<Words>(world, out);
    }
  }

  PartId* ids_of(size_t world) { return &ids_[world * fields_]; }
  const Site& site_of(size_t world, uint32_t node) const {
    return sites_.at(offsets_[(world * nodes_) + node]);
  }

  void report(size_t world, Rank rank) {
    findings_->push_back({static_cast<uint32_t>(first_ + world), rank});
    urgent_ |= rank.urgent;
  }

  template <size_t Words>
  void read_ids() {
    const size_t words = width<Words>();
    const size_t fields = fields_;
    const std::span keys(keys_, count_ * words);
    for (size_t field = system_.has_history ? history_field : budget_field; field < fields;
         ++field) {
      const PartSpace::Slice* const slices = space_.slices() + (field * words);
      PartId* id = &ids_[field];
      for (size_t at = 0; at < keys.size(); at += words, id += fields) {
        *id = read_field<Native>(slices, &keys[at], words);
      }
    }
  }

  // Gets an answer for each world, from the cache or else from `ask`.
  template <class Ask>
  void answer(AnswerCache& cache, uint64_t* answers, const Ask& ask) {
    for (uint64_t missing = cache.find(ids_.data(), count_, answers); missing != 0 && !urgent_;
         missing &= missing - 1) {
      const size_t world = std::countr_zero(missing);
      if (cache.find(ids_of(world), 1, &answers[world]) == 0) continue;
      answers[world] = 0;
      if (const auto failure = ask(ids_of(world), answers[world])) {
        report(world, failure->rank);
      } else {
        cache.store(ids_of(world), machine_.judge.parts_read(), answers[world]);
      }
    }
  }

  // Returns false if it has met an urgent failure.
  bool find_sites() {
    totals_ = sites_.find({ids_.data(), count_ * fields_}, offsets_.data(),
                          [&](size_t world, Rank rank) { report(world, rank); });
    expansion_->transitions += totals_.transitions;
    return !urgent_;
  }

  // Returns the chunk's first successor.
  template <size_t Words>
  uint64_t* copy_moves() {
    static_assert(Words * blind_moves <= Sites::slack_words && blind_posts <= Sites::slack_words);
    const size_t words = width<Words>();
    uint64_t* const out = successors_->make_room(totals_.moves + blind_moves);
    successors_->resize(successors_->size() + totals_.moves);
    if (posts_.size() < totals_.posts + blind_posts) {
      posts_.resize(2 * (totals_.posts + blind_posts));
    }
    Post* post = posts_.data();
    uint32_t moves = 0;
    const uint32_t* offset = offsets_.data();
    const uint32_t nodes = nodes_;
    const auto* const arena = reinterpret_cast<const uint64_t*>(&sites_.at(0));
    for (size_t world = 0, count = count_; world < count; ++world) {
      for (uint32_t node = 0; node < nodes; ++node) {
        const Site& site = *reinterpret_cast<const Site*>(arena + *offset++);
        const uint32_t own_moves = site.moves;
        const uint32_t own_posts = site.posts;
        const Post* const posts = site.first_post(words);
        apply_changes<Words>(keys_ + (world * words), site.changes(), own_moves,
                             out + (moves * words));
        size_t done = 0;
        do {
          shift_posts(posts + done, moves * max_nodes, post + done);
        } while ((done += blind_posts) < own_posts);
        moves += own_moves;
        post += own_posts;
      }
      ends_[world + 1] = moves;
    }
    return out;
  }

  template <size_t Words>
  void apply_changes(const uint64_t* __restrict key, const uint64_t* __restrict changes,
                     size_t count, uint64_t* __restrict out) const {
    constexpr size_t step = Words != 0 ? blind_moves : 1;
    const size_t words = width<Words>();
    for (size_t move = 0; (Words != 0 && move == 0) || move < count; move += step) {
      for (size_t index = move; index < move + step; ++index) {
        for (size_t word = 0; word < words; ++word) {
          out[(index * words) + word] = key[word] ^ changes[(index * words) + word];
        }
      }
    }
  }

  static void shift_posts(const Post* __restrict from, uint32_t shift, Post* __restrict to) {
    using TwoPosts [[gnu::vector_size(2 * sizeof(Post))]] = uint32_t;
    for (size_t index = 0; index < blind_posts; index += 2) {
      TwoPosts posts;
      std::memcpy(&posts, from + index, sizeof posts);
      posts += TwoPosts{shift, 0, shift, 0};
      std::memcpy(static_cast<void*>(to + index), &posts, sizeof posts);
    }
  }

  template <size_t Words>
  void deliver(uint64_t* out) {
    const size_t words = width<Words>();
    const PartSpace::Slice* const all_slices = space_.slices();
    auto known = tables_.inboxes.reader();
    const auto key_of = [&](uint32_t place) { return out + (place / max_nodes * words); };
    const auto slices_of = [&](uint32_t place) {
      return all_slices + (inbox_field(place % max_nodes) * words);
    };
    inboxes_.resize(posts_.size());
    PartId* inbox = inboxes_.data();
    for (const auto [place, mail] : std::span(posts_.data(), totals_.posts)) {
      *inbox = read_field<Native>(slices_of(place), key_of(place), words);
      known.prefetch(static_cast<uint32_t>(mail), *inbox++);
    }
    inbox = inboxes_.data();
    for (const auto [place, mail] : std::span(posts_.data(), totals_.posts)) {
      uint64_t* const key = key_of(place);
      const PartId before = *inbox++;
      const PartId* const found = known.find(static_cast<uint32_t>(mail), before);
      PartId after = found != nullptr ? *found : MoveTables::overflowed;
      if (after == MoveTables::overflowed) [[unlikely]] {
        after = tables_.inbox_after(mail, before);
        known = tables_.inboxes.reader();
        if (after == MoveTables::overflowed) {
          report(std::upper_bound(ends_.data(), ends_.data() + count_ + 1, place / max_nodes) -
                     ends_.data() - 1,
                 {});
          key[0] &= ~uint64_t{1};  // No longer the key of a world.
          continue;
        }
      }
      change_field<Native>(slices_of(place), key, words, before ^ after);
    }
  }

  // Calls `visit` with each move of a world, and says whether it changes the world.
  template <size_t Words, class Visit>
  void for_moves(size_t world, uint64_t* out, const Visit& visit) {
    const size_t words = width<Words>();
    uint64_t* key = out + (ends_[world] * words);
    for (uint32_t node = 0; node < nodes_; ++node) {
      const Site& site = site_of(world, node);
      for (const MoveDetail& move : std::span(site.details(words), site.moves)) {
        visit(node, move, key, !same_key(key, keys_ + (world * words), words));
        key += words;
      }
    }
  }

  template <size_t Words>
  bool is_quiescent(size_t world, uint64_t* out) {
    bool moves = false;
    for (uint32_t node = 0; node < nodes_; ++node) moves |= site_of(world, node).surely_moves;
    if (moves) return false;
    for_moves<Words>(world, out, [&](uint32_t, const MoveDetail& move, uint64_t*, bool changes) {
      moves |= changes && move.progress;
    });
    return !moves;
  }

  template <size_t Words>
  void watch_edges(size_t world, uint64_t* out) {
    Expansion& expansion = *expansion_;
    const size_t words = width<Words>();
    const PartId* const ids = ids_of(world);
    const bool checks = expansion.checks && !system_.edge_checks.empty();
    for_moves<Words>(
        world, out, [&](uint32_t node, const MoveDetail& move, uint64_t* key, bool changes) {
          if (expansion.with_edges) expansion.labels.push_back(Label::of(move.duty, changes));
          if ((key[0] & 1) == 0) return;
          PartId history = ids[history_field];
          if (move.observation != ObservationId::none && !urgent_) {
            const CachedHistory next = tables_.history_after(machine_, move.observation, history);
            if (next.failure) report(world, *next.failure);
            change_field<Native>(space_.slices() + (history_field * words), key, words,
                                 history ^ next.history);
            history = next.history;
          }
          if (!checks || !changes) return;
          expansion.saw_change = true;
          if (!edge_answers_.has_passed(world, node, move.local)) {
            check_edge(world, node, key, history);
          }
        });
    if (expansion.with_edges) expansion.ends.push_back(expansion.labels.size());
  }

  [[gnu::noinline]] void check_edge(size_t world, uint32_t node, const uint64_t* key,
                                    PartId history) {
    const size_t words = space_.words();
    after_[history_field] = history;
    for (size_t field = budget_field; field < fields_; ++field) {
      after_[field] = read_field<Native>(space_.slices() + (field * words), key, words);
    }
    if (!passes(world, system_.edge_checks, ids_of(world), after_.data())) return;
    edge_answers_.note_pass(ids_of(world), world, node, after_[local_field(node)],
                            machine_.judge.parts_read());
  }

  bool passes(size_t world, std::span<const Check> checks, const PartId* before,
              const PartId* after) {
    if (urgent_) return false;
    const auto failure = machine_.judge.check(checks, before, after);
    if (failure) report(world, failure->rank);
    return !failure;
  }

  const PartSpace& space_;
  MoveTables& tables_;
  Machine& machine_;
  const System& system_;
  uint32_t nodes_;
  size_t fields_;
  bool has_liveness_;
  Sites sites_;
  AnswerCache world_answers_;
  EdgeCache edge_answers_;
  AnswerCache goal_answers_;
  size_t world_check_count_ = 0;
  std::vector<Check> goals_;

  // Of the batch under way.
  Expansion* expansion_ = nullptr;
  KeyList* successors_ = nullptr;
  std::vector<Finding>* findings_ = nullptr;
  bool urgent_ = false;

  // Of the chunk under way.
  const uint64_t* keys_ = nullptr;
  size_t first_ = 0;
  size_t count_ = 0;
  Sites::Totals totals_;
  std::vector<PartId> ids_;
  std::vector<PartId> after_;  // The world that an edge reaches.
  std::vector<uint32_t> offsets_;
  std::vector<Post> posts_;
  std::vector<PartId> inboxes_;                       // That each post is for.
  std::array<uint32_t, chunk_worlds + 1> ends_ = {};  // Successors before each world.
};

}  // namespace

std::unique_ptr<Expander> make_node_expander(const PartSpace& space, MoveTables& tables,
                                             Machine& machine, bool native) {
  if (native) return std::make_unique<NodeExpander<true>>(space, tables, machine);
  return std::make_unique<NodeExpander<false>>(space, tables, machine);
}

}  // namespace lockstep

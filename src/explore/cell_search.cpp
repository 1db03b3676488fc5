#include "explore/cell_search.h"

#include <algorithm>

#include "explore/heritage.h"
#include "explore/leaves.h"

namespace lockstep::exploration {
namespace {

// Of the computed values of one kinship that become arguments.
constexpr size_t most_offered = 4;

}  // namespace

CellSearch::CellSearch(const Inquiry& inquiry, Bounds bounds, Sampling sampling)
    : inquiry(inquiry),
      bounds(bounds),
      menu(inquiry, (sampling.ids = bounds.ids, std::move(sampling))),
      cache(inquiry, menu, bounds) {
  refresh();
}

void CellSearch::refresh() { repertoire = std::make_unique<Repertoire>(inquiry, menu, cache); }

CellGame& CellSearch::set_up(const Scenario& scenario) {
  // Finds the instances that the calls name, and most other places with them.
  const std::vector<uint32_t> start(header_words);
  repertoire->for_each(start, [&](const Repertoire::Entry& entry) {
    cache.endings(*entry.call, start);
    return true;
  });
  for (const ir::LifecycleId id : inquiry.program.lifecycles.ids()) {
    if (instances(id).empty()) {
      cache.instance(id, encode(inquiry.program.types, ir::TypeId::text, {.text = "a"}));
    }
  }
  words_ = std::max<size_t>(words_, std::min((cache.places.end() + 7) / 4 * 4, Places::most));
  game = std::make_unique<CellGame>(inquiry, menu, cache, *repertoire, bounds, scenario, words_);
  return *game;
}

std::optional<Found> CellSearch::run(const Scenario& scenario, const Goals& goals,
                                     std::optional<uint64_t> cap) {
  cache.most_runs = inquiry.walks ? std::nullopt : cap;
  while (true) {
    try {
      set_up(scenario);
      const size_t known_instances = instance_count();
      std::vector<Goal> all = goals(*game);
      all.insert(all.begin(), soundness_goal());
      std::optional<Found> found = inquiry.heritage != nullptr
                                       ? search_from_estates(inquiry, *game, all, cap)
                                       : inquiry.search(*game, all, cap);
      cache.most_runs.reset();
      if (found && found->outcome.verdict != Verdict::incomplete &&
          (offer_computed_values() || instance_count() != known_instances)) {
        cache.most_runs = inquiry.walks ? std::nullopt : cap;
        continue;
      }
      was_cut = game->was_cut;
      was_steering_cut = game->was_steering_cut;
      return found;
    } catch (const Outgrown&) {
      words_ = std::min<size_t>(words_ + (words_ / 8 * 4), Places::most);
    } catch (const Overworked&) {
      cache.most_runs.reset();
      return std::nullopt;
    } catch (const Exhausted& limit) {
      return Found{outcome_of(limit)};
    }
  }
}

std::vector<const Place*> CellSearch::instances(ir::LifecycleId lifecycle) const {
  std::vector<const Place*> found;
  for (uint32_t index = header_words; index < cache.places.end(); ++index) {
    if (cache.places[index].lifecycle == lifecycle) found.push_back(&cache.places[index]);
  }
  std::ranges::sort(found, {}, &Place::key);
  return found;
}

size_t CellSearch::instance_count() const {
  size_t count = 0;
  for (uint32_t index = header_words; index < cache.places.end(); ++index) {
    count += cache.places[index].lifecycle ? 1 : 0;
  }
  return count;
}

// A caller can pass back what the program has made: a new id, a token, a total. Returns whether
// that gives any new call.
bool CellSearch::offer_computed_values() {
  if (offers_left_ == 0) return false;
  const ir::Types& types = inquiry.program.types;
  std::map<uint32_t, std::set<std::string>> texts;
  std::map<uint32_t, std::set<ir::Integer>> numbers;
  const auto gather = [&](ir::TypeId type, std::string_view bytes, const Spread& spread,
                          bool grows) {
    for_each_leaf(types, type, decode(types, type, bytes), &spread, [&](const Leaf& leaf) {
      const Kinship& kinship = inquiry.flow.kinships[leaf.kinship];
      if (!kinship.is_id && (!kinship.is_paired || grows)) return;
      if (leaf.is_text()) texts[leaf.kinship].insert(leaf.datum.text);
      if (leaf.is_integer()) numbers[leaf.kinship].insert(leaf.datum.number);
    });
  };
  for (uint32_t index = header_words; index < cache.places.end(); ++index) {
    const Place& place = cache.places[index];
    if (place.kind != Place::Kind::entry || !place.written) continue;
    const ir::Slot& slot = inquiry.program.slots[place.slot];
    const SlotFlow& flow = inquiry.flow.slots[place.slot];
    gather(slot.key, place.arguments, flow.key, false);
    for (const std::string_view value : place.values) {
      gather(slot.value, value, flow.value, flow.grows);
    }
  }
  // Values that the sampling has anyway take none of the room.
  const auto offer = [&](const auto& found, auto& more, ir::TypeId type, auto Datum::* member) {
    for (const auto& [kinship, values] : found) {
      const auto known = samples(inquiry.program, inquiry.flow, menu.sampling, type, {{kinship}});
      for (const auto& value : values) {
        if (more[kinship].size() < std::max<size_t>(most_offered, bounds.ids) &&
            std::ranges::find(known, value, member) == known.end()) {
          more[kinship].insert(value);
        }
      }
    }
  };
  offer(texts, menu.sampling.more_texts, ir::TypeId::text, &Datum::text);
  offer(numbers, menu.sampling.more_numbers, ir::TypeId::integer, &Datum::number);
  auto wider = std::make_unique<Repertoire>(inquiry, menu, cache);
  if (wider->size == repertoire->size) return false;
  --offers_left_;
  repertoire = std::move(wider);
  return true;
}

}  // namespace lockstep::exploration

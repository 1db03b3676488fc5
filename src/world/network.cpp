#include "world/network.h"

#include <algorithm>

namespace lockstep {
namespace {

using Letters = std::vector<Letter>;

bool is_reset(const Letter& letter) { return letter.body == reset_mark; }

uint64_t resets_in(std::span<const Letter> letters) {
  uint64_t peers = 0;
  for (const Letter& letter : letters) peers |= uint64_t{is_reset(letter)} << letter.from;
  return peers;
}

// On tcp a reset queues behind the data. On fifo it takes the data with it, and stands first.
void accept(const System& system, Letters& inbox, const Letter& letter) {
  const Network network = system.environment.network;
  const auto [first, last] = std::ranges::equal_range(inbox, letter.from, {}, &Letter::from);
  if (network == Network::fifo && is_reset(letter)) {
    inbox.insert(inbox.erase(first, last), letter);
  } else if (system.environment.has_links()) {
    inbox.insert(last, letter);
  } else {
    const auto bytes = [&](const Letter& other) { return system.parts[other.body]; };
    const auto place = std::ranges::lower_bound(first, last, bytes(letter), {}, bytes);
    if (network == Network::bag || place == last || place->body != letter.body) {
      inbox.insert(place, letter);
    }
  }
}

class OfferList {
 public:
  OfferList(System& system, uint32_t node, PartId inbox)
      : system_(system), node_(node), letters_(system.parts.inbox(node, inbox)) {}

  void add_arrivals() {
    if (!system_.environment.has_links()) {
      add_each_datagram(ActionKind::deliver, system_.environment.network == Network::bag);
      return;
    }
    const bool tcp = system_.environment.network == Network::tcp;
    for (size_t first = 0, last = 0; first < letters_.size(); first = last) {
      const uint32_t peer = letters_[first].from;
      while (last < letters_.size() && letters_[last].from == peer) ++last;
      const auto link = letters_.subspan(first, last - first);
      // On tcp nothing passes a reset. On fifo the next connection's data may.
      const size_t head = first + (!tcp && is_reset(link.front()) ? 1 : 0);
      if (head < last && !is_reset(letters_[head])) {
        add({ActionKind::deliver, node_, peer, 0, letters_[head].body}, without(head, head + 1));
      }
      if (const auto reset = std::ranges::find_if(link, is_reset); reset != link.end()) {
        add({ActionKind::see_reset, node_, peer},
            without(first, first + (reset - link.begin()) + 1));
      }
    }
  }

  void add_each_datagram(ActionKind kind, bool consumes) {
    for (size_t index = 0; index < letters_.size(); ++index) {
      const auto [from, body] = letters_[index];
      if (index > 0 && letters_[index - 1].from == from && letters_[index - 1].body == body) {
        continue;
      }
      add({kind, node_, from, 0, body}, without(index, index + (consumes ? 1 : 0)));
    }
  }

  // The lower node of each pair makes the offer. Its move carries the reset to the other.
  void add_cuts() {
    for (uint32_t peer = node_ + 1; peer < system_.model.nodes; ++peer) {
      Letters inbox = without(0, 0);
      accept(system_, inbox, {peer, reset_mark});
      add({ActionKind::cut, node_, peer}, inbox);
      offers.back().blocked = 0;
    }
  }

  void add_crash() {
    add({ActionKind::crash, node_},
        without(0, system_.environment.has_links() ? letters_.size() : 0));
  }

  std::vector<Offer> offers;

 private:
  Letters without(size_t first, size_t last) const {
    Letters rest(letters_.begin(), letters_.end());
    rest.erase(rest.begin() + static_cast<ptrdiff_t>(first),
               rest.begin() + static_cast<ptrdiff_t>(last));
    return rest;
  }

  void add(const Action& action, const Letters& inbox) {
    offers.push_back({system_.parts.actions.add(action), system_.parts.add_inbox(node_, inbox),
                      resets_in(inbox)});
  }

  System& system_;
  uint32_t node_;
  std::span<const Letter> letters_;
};

}  // namespace

std::vector<Offer> inbox_offers(System& system, uint32_t node, PartId inbox, Spend spend) {
  OfferList list(system, node, inbox);
  switch (spend) {
    case Spend::nothing: list.add_arrivals(); break;
    case Spend::dup: list.add_each_datagram(ActionKind::duplicate, false); break;
    case Spend::crash: list.add_crash(); break;
    case Spend::drop:
      if (system.environment.has_links()) {
        list.add_cuts();
      } else {
        list.add_each_datagram(ActionKind::lose, true);
      }
  }
  return std::move(list.offers);
}

uint64_t blocked_peers(const System& system, uint32_t node, PartId inbox) {
  return resets_in(system.parts.inbox(node, inbox));
}

std::optional<PartId> receive(System& system, MailId mail, PartId inbox) {
  const auto [to, letters] = system.parts.mail[mail];
  const auto before = system.parts.inbox(to, inbox);
  const auto arriving = system.parts.items<Letter>(letters);
  Letters after(before.begin(), before.end());
  for (const Letter& letter : arriving) {
    accept(system, after, letter);
    if (after.size() > max_queue_length) return std::nullopt;
  }
  return system.parts.add_inbox(to, after);
}

std::optional<PartId> budget_after(System& system, PartId budget, Spend spend) {
  if (spend == Spend::nothing) return budget;
  Budget after = system.parts.budget(budget);
  uint32_t& left = spend == Spend::drop  ? after.drops
                   : spend == Spend::dup ? after.dups
                                         : after.crashes;
  if (left == 0) return std::nullopt;
  --left;
  return system.parts.add_budget(after);
}

std::vector<RequestOffer> request_offers(System& system, PartId budget, bool retries) {
  Parts& parts = system.parts;
  const Budget& before = parts.budget(budget);
  std::vector<RequestOffer> offers;
  if (retries && before.retries == 0) return offers;
  for (uint32_t index = 0; index < system.requests.size(); ++index) {
    if (std::ranges::binary_search(parts.items<uint32_t>(before.asked), index) != retries) continue;
    const auto [node, body] = system.requests[index];
    Action action = {retries ? ActionKind::retry : ActionKind::request, node, 0, index, body};
    Budget after = before;
    if (retries) {
      action.attempt = system.environment.budget.retries - --after.retries;
    } else {
      auto asked = parts.copy<uint32_t>(before.asked);
      asked.insert(std::ranges::lower_bound(asked, index), index);
      after.asked = parts.list(asked);
    }
    offers.push_back({parts.actions.add(action), node, parts.add_budget(after)});
  }
  return offers;
}

}  // namespace lockstep

// tests/calibration/tla/Env.tla, operator by operator and under the same names.
#include <algorithm>

#include "reference/world.h"

namespace reference {
namespace {

using lockstep::Network;
using Kind = Obligation::Kind;

bool is_break(const std::optional<Blob>& element) { return !element; }
bool broken(const Link& link) { return std::ranges::any_of(link, is_break); }

lockstep_event with_data(lockstep_event event, const Blob& data) {
  event.data = data.data();
  event.size = static_cast<uint32_t>(data.size());
  return event;
}

// Collects the moves out of the world `w`.
class Env {
 public:
  Env(const System& system, const World& w)
      : system_(system), network_(*system.options.network), nodes_(system.machine.nodes), w_(w) {}

  std::vector<Move> boot_one(Move move, uint32_t node) && {
    move.world.visible.nodes[node].disk.assign(role(node).disk.size, '\0');
    boot(std::move(move), node);
    return std::move(moves_);
  }

  std::vector<Move> next() && {
    for (uint32_t node = 0; node < nodes_; ++node) {
      flush(node);
      for (const uint32_t timer : now().nodes[node].timers) fire(node, timer);
      for (uint32_t peer = 0; peer < nodes_; ++peer) {
        deliver(peer, node);
        see_reset(node, peer);
        drop(peer, node);
        duplicate(peer, node);
      }
      crash(node);
    }
    for (uint32_t index = 0; index < system_.offers.size(); ++index) ask_or_retry(index);
    return std::move(moves_);
  }

 private:
  const Visible& now() const { return w_.visible; }
  bool ordered() const { return network_ == Network::tcp || network_ == Network::fifo; }

  const lockstep_role& role(uint32_t node) const {
    const auto roles = items_of<lockstep_role>(system_.core.roles);
    const lockstep_context context = system_.machine.context(node);
    if (system_.core.role_of) return roles[system_.core.role_of(&context)];
    return roles[std::min<size_t>(node, roles.size() - 1)];
  }

  Obligation obligation(uint32_t node, Kind kind, uint32_t number, Blob message = {}) const {
    const bool strong = system_.options.fairness == lockstep::Fairness::strong;
    return {node, kind, {static_cast<int32_t>(number)}, std::move(message), strong};
  }

  Move progress(uint32_t node, Kind kind, uint32_t number, Blob message = {}) const {
    return {w_, Cause::progress, obligation(node, kind, number, std::move(message))};
  }

  Move fault(uint32_t Visible::* budget) const {
    Move move{w_, Cause::fault};
    --(move.world.visible.*budget);
    return move;
  }

  // The positions of the messages that may arrive next, equal ones counted once.
  std::vector<size_t> available(const Link& link) const {
    std::vector<size_t> positions;
    for (size_t i = 0; i < link.size(); ++i) {
      if (link[i] && (i == 0 || (!ordered() && link[i] != link[i - 1]))) positions.push_back(i);
    }
    return positions;
  }

  Blob apply(uint32_t node, const Blob& disk, const Blob& record) const {
    if (!role(node).apply) return record;
    const auto runs = system_.machine.runs(node, {disk, {}}, [&](auto* context, void* bytes) {
      role(node).apply(context, bytes, record.data(), static_cast<uint32_t>(record.size()));
    });
    return runs.front().memory.state;
  }

  void transmit(Visible& v, uint32_t from, uint32_t to, const Blob& body) const {
    Link& link = v.link(from, to);
    if (network_ == Network::tcp && broken(v.link(to, from))) return;
    if (network_ == Network::fifo && v.nodes[from].resets.contains(to)) return;
    if (network_ == Network::set && std::ranges::count(link, std::optional(body)) > 0) return;
    link.emplace_back(body);
    if (!ordered()) std::ranges::sort(link);
  }

  void effect(Move& move, uint32_t id, const Effect& e) const {
    Node& node = move.world.visible.nodes[id];
    switch (e.fields.kind) {
      case LOCKSTEP_SEND: transmit(move.world.visible, id, e.fields.peer, e.data); break;
      case LOCKSTEP_CANCEL: node.timers.erase(e.fields.timer); break;
      case LOCKSTEP_PERSIST: node.pending.push_back(e.data); break;
      case LOCKSTEP_REPLY: node.replies.insert(e.data); break;
      case LOCKSTEP_ARM:
        node.timers.insert(e.fields.timer);
        move.postponed.push_back(obligation(id, Kind::timer, e.fields.timer));
        break;
    }
  }

  void handle(const Move& begun, uint32_t node, const lockstep_event& event) {
    const Memory& before = begun.world.visible.nodes[node].memory;
    const auto step = [&](auto* context, void* state) { role(node).step(context, state, &event); };
    for (const Run& run : system_.machine.runs(node, before, step)) {
      Move& move = moves_.emplace_back(begun);
      move.threw |= run.threw;
      if (run.threw) continue;
      move.world.visible.nodes[node].memory = run.memory;
      std::vector<lockstep_effect> effects;
      for (const Effect& e : run.effects) {
        effect(move, node, e);
        effects.emplace_back(e.fields).data = e.data.data();
      }
      system_.observe({.node = node,
                       .event = &event,
                       .effects = effects.data(),
                       .effect_count = effects.size(),
                       .before = {before.state.data(), before.state.size()},
                       .after = {run.memory.state.data(), run.memory.state.size()}},
                      move);
    }
  }

  void boot(Move move, uint32_t id) {
    Node& node = move.world.visible.nodes[id];
    node.memory = {Blob(role(id).state.size, '\0'), {}};
    handle(move, id, with_data({.kind = LOCKSTEP_START}, node.disk));
  }

  void receive(const Move& move, uint32_t from, uint32_t to, const Blob& body) {
    handle(move, to, with_data({.kind = LOCKSTEP_MESSAGE, .peer = from}, body));
  }

  static void remove(Move& move, uint32_t from, uint32_t to, size_t position) {
    Link& link = move.world.visible.link(from, to);
    link.erase(link.begin() + position);
  }

  void deliver(uint32_t from, uint32_t to) {
    const Link& link = now().link(from, to);
    for (const size_t position : available(link)) {
      const Blob& body = *link[position];
      Move move = progress(to, Kind::delivery, from, ordered() ? Blob() : body);
      if (network_ != Network::set) remove(move, from, to, position);
      receive(move, from, to, body);
    }
  }

  void fire(uint32_t node, uint32_t timer) {
    Move move = progress(node, Kind::timer, timer);
    move.world.visible.nodes[node].timers.erase(timer);
    handle(move, node, {.kind = LOCKSTEP_TIMER, .timer = timer});
  }

  void flush(uint32_t id) {
    if (now().nodes[id].pending.empty()) return;
    const Blob& record = now().nodes[id].pending.front();
    Move move = progress(id, Kind::flush, 0);
    Node& node = move.world.visible.nodes[id];
    node.pending.erase(node.pending.begin());
    node.disk = apply(id, node.disk, record);
    handle(move, id, with_data({.kind = LOCKSTEP_WRITTEN}, record));
  }

  void see_reset(uint32_t node, uint32_t peer) {
    if (!broken(now().link(peer, node)) && !now().nodes[node].resets.contains(peer)) return;
    Move move = progress(node, Kind::reset, peer);
    if (network_ == Network::tcp) {
      Link& link = move.world.visible.link(peer, node);
      link.erase(link.begin(), std::ranges::find_if(link, is_break) + 1);
    } else {
      move.world.visible.nodes[node].resets.erase(peer);
    }
    handle(move, node, {.kind = LOCKSTEP_RESET, .peer = peer});
  }

  void ask_or_retry(uint32_t index) {
    const bool first = now().unasked.contains(index);
    if (!first && now().retries == 0) return;
    Move move = first ? Move{w_, Cause::request} : fault(&Visible::retries);
    move.world.visible.unasked.erase(index);
    const uint64_t retry = first ? 0 : *system_.options.retries - move.world.visible.retries;
    const uint64_t token = index + 1 + retry * system_.offers.size();
    const Offer& offer = system_.offers[index];
    handle(move, offer.node, with_data({.kind = LOCKSTEP_REQUEST, .token = token}, offer.request));
  }

  void drop(uint32_t a, uint32_t b) {
    if (now().drops == 0) return;
    if (network_ == Network::bag) {
      for (const size_t position : available(now().link(a, b))) {
        remove(moves_.emplace_back(fault(&Visible::drops)), a, b, position);
      }
    } else if (ordered() && a < b) {
      Visible& v = moves_.emplace_back(fault(&Visible::drops)).world.visible;
      cut(v, a, b);
      cut(v, b, a);
    }
  }

  // Breaks one direction of a connection, so that `to` will see a reset.
  void cut(Visible& v, uint32_t from, uint32_t to) const {
    if (network_ == Network::tcp) {
      v.link(from, to).emplace_back(std::nullopt);
    } else {
      v.link(from, to).clear();
      v.nodes[to].resets.insert(from);
    }
  }

  void duplicate(uint32_t from, uint32_t to) {
    if (now().dups == 0 || network_ != Network::bag) return;
    const Link& link = now().link(from, to);
    for (const size_t position : available(link)) {
      receive(fault(&Visible::dups), from, to, *link[position]);
    }
  }

  void disconnect(Visible& v, uint32_t node) const {
    if (!ordered()) return;
    for (uint32_t peer = 0; peer < nodes_; ++peer) {
      v.link(peer, node).clear();
      if (peer != node) cut(v, node, peer);
    }
    v.nodes[node].resets.clear();
  }

  void crash(uint32_t id) {
    if (now().crashes == 0) return;
    const std::vector<Blob>& pending = now().nodes[id].pending;
    for (uint64_t kept = 0; kept < uint64_t{1} << pending.size(); ++kept) {
      const bool is_prefix = (kept & (kept + 1)) == 0;
      if (system_.options.crash_keeps == lockstep::CrashKeeps::prefix && !is_prefix) continue;
      Move move = fault(&Visible::crashes);
      Node& node = move.world.visible.nodes[id];
      node.pending.clear();
      node.timers.clear();
      for (size_t i = 0; i < pending.size(); ++i) {
        if (kept >> i & 1) node.disk = apply(id, node.disk, pending[i]);
      }
      disconnect(move.world.visible, id);
      boot(std::move(move), id);
    }
  }

  const System& system_;
  Network network_;
  uint32_t nodes_;
  const World& w_;
  std::vector<Move> moves_;
};

}  // namespace

std::vector<Move> boot_nodes(const System& system) {
  World world = system.blank_world();
  world.visible.drops = system.options.drops.value();
  world.visible.dups = system.options.dups.value();
  world.visible.retries = system.options.retries.value();
  world.visible.crashes = system.options.crashes.value();
  for (uint32_t index = 0; index < system.offers.size(); ++index) {
    world.visible.unasked.insert(index);
  }
  std::vector<Move> moves = {Move{world}};
  for (uint32_t node = 0; node < system.machine.nodes; ++node) {
    std::vector<Move> booted;
    for (const Move& move : moves) {
      std::ranges::move(Env(system, world).boot_one(move, node), std::back_inserter(booted));
    }
    moves = std::move(booted);
  }
  return moves;
}

std::vector<Move> node_moves(const System& system, const World& world) {
  return Env(system, world).next();
}

}  // namespace reference

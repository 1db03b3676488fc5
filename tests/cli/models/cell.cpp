// One node that acknowledges a value once it is durable.
#include <lockstep/model.hpp>

namespace {

struct Cell {
  using Request = uint32_t;
  using Record = uint32_t;
  using Reply = uint32_t;
  using Context = lockstep::Context<Cell>;

  static constexpr uint32_t default_nodes = 1;

  static void requests(lockstep::Clients<Cell> clients) { clients.offer(0, 7); }
  static void on_request(Context context, Request value) { context.persist(value); }
  static void on_written(Context context, Record value) { context.reply(value); }
};

bool durable(lockstep::World<Cell> world) { return world.replies(0).empty() || world.disk(0) == 7; }

constexpr lockstep_core core = lockstep::nodes_core<Cell>("cell");

}  // namespace

LOCKSTEP_MODEL(cell, core, lockstep::invariant<durable>("durable"));

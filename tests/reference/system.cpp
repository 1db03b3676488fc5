// Sets a model up, and shows worlds to its properties.
#include <algorithm>
#include <cstring>

#include "reference/world.h"

namespace reference {
namespace {

lockstep_item item_of(const Blob& blob, uint32_t number = 0) {
  return {blob.data(), static_cast<uint32_t>(blob.size()), number};
}

struct View : lockstep_world {
  // A null `seen` gives a view that has only settings.
  View(const System& of, const World* seen, size_t asker = 0, uint32_t about = 0)
      : lockstep_world{.settings = of.machine.settings.data(),
                       .nodes = of.machine.nodes,
                       .subject = about,
                       .read = read_item,
                       .explain = [](const lockstep_world*, const char*, va_list) {}},
        system(&of),
        world(seen),
        property(asker) {
    if (seen && of.has_actions()) shared = seen->visible.nodes[0].memory.state.data();
  }

  static lockstep_item read_item(const lockstep_world* world, uint32_t part, uint32_t node,
                                 uint32_t index) {
    const auto items = static_cast<const View*>(world)->list(part, node);
    return index < items.size() ? items[index] : lockstep_item{};
  }

  std::vector<lockstep_item> list(uint32_t part, uint32_t id) const {
    const Node& node = world->visible.nodes.at(id);
    std::vector<lockstep_item> items;
    switch (part) {
      case LOCKSTEP_PART_STATE: return {item_of(node.memory.state)};
      case LOCKSTEP_PART_DISK: return {item_of(node.disk)};
      case LOCKSTEP_PART_HISTORY: return {item_of(world->histories[property])};
      case LOCKSTEP_PART_INBOX: return inbox(id);
      case LOCKSTEP_PART_ASKED: return asked(id);
      case LOCKSTEP_PART_PENDING:
        for (const Blob& record : node.pending) items.push_back(item_of(record));
        break;
      case LOCKSTEP_PART_TIMERS:
        for (const uint32_t timer : node.timers) items.push_back({&node, 0, timer});
        break;
      case LOCKSTEP_PART_REPLIES:
        for (const Blob& reply : node.replies) items.push_back(item_of(reply));
        break;
      case LOCKSTEP_PART_KEYS:
        for (const auto& entry : node.memory.map) items.push_back(item_of(entry.first));
        break;
      case LOCKSTEP_PART_VALUES:
        for (const auto& entry : node.memory.map) items.push_back(item_of(entry.second));
        break;
    }
    return items;
  }

  std::vector<lockstep_item> inbox(uint32_t node) const {
    std::vector<lockstep_item> items;
    for (uint32_t from = 0; from < nodes; ++from) {
      for (const auto& message : world->visible.link(from, node)) {
        if (message) items.push_back(item_of(*message, from));
      }
    }
    return items;
  }

  std::vector<lockstep_item> asked(uint32_t node) const {
    std::vector<lockstep_item> items;
    for (uint32_t index = 0; index < system->offers.size(); ++index) {
      const Offer& offer = system->offers[index];
      if (offer.node == node && !world->visible.unasked.contains(index)) {
        items.push_back(item_of(offer.request, index));
      }
    }
    return items;
  }

  const System* system;
  const World* world;
  size_t property;
};

Blob fill_settings(const lockstep_core& core, const lockstep::Options& options) {
  Blob bytes;
  for (const lockstep_setting& setting : items_of<lockstep_setting>(core.settings)) {
    const auto given = options.settings.find(setting.name);
    const int64_t value = given == options.settings.end() ? setting.fallback : given->second;
    bytes.resize(std::max<size_t>(bytes.size(), setting.offset + setting.size));
    std::memcpy(&bytes[setting.offset], &value, setting.size);
  }
  return bytes;
}

}  // namespace

System::System(const lockstep_model& model, lockstep::Options chosen)
    : core(*model.core),
      options(std::move(chosen)),
      machine{fill_settings(core, options), options.nodes.value_or(1)} {
  for (const lockstep_property& property : items_of<lockstep_property>(model.properties)) {
    if (options.properties.empty() || std::ranges::count(options.properties, property.name) > 0) {
      properties.push_back(property);
    }
  }
  if (!core.requests) return;
  const auto runs = machine.runs(0, {}, [&](auto* context, void*) { core.requests(context); });
  for (const Effect& offer : runs.front().effects) {
    offers.push_back({offer.fields.peer, offer.data});
  }
}

World System::blank_world() const {
  World world;
  world.visible.nodes.resize(machine.nodes);
  world.visible.links.resize(machine.nodes * machine.nodes);
  for (const lockstep_property& property : properties) {
    world.histories.emplace_back(property.history.size, '\0');
  }
  return world;
}

void System::observe(lockstep_step step, Move& move) const {
  const View view(*this, nullptr);
  step.world = &view;
  for (size_t property = 0; property < properties.size(); ++property) {
    const auto observer = properties[property].observe;
    if (observer && !observer(move.world.histories[property].data(), &step)) {
      move.rejected_by.insert(property);
    }
  }
}

uint32_t System::subjects(size_t property) const {
  const View view(*this, nullptr);
  return properties[property].subjects ? properties[property].subjects(&view) : 1;
}

bool System::ask(bool (*predicate)(const lockstep_world*), size_t property, uint32_t subject,
                 const World& world) const {
  const View view(*this, &world, property, subject);
  return predicate(&view);
}

bool System::allows(size_t property, uint32_t subject, const World& before,
                    const World& after) const {
  const View earlier(*this, &before, property, subject);
  const View later(*this, &after, property, subject);
  return properties[property].allows(&earlier, &later);
}

}  // namespace reference

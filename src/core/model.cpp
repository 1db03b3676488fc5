#include "core/model.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "core/given_types.h"

namespace lockstep {
namespace {

constexpr std::array<lockstep_setting, 2> hosted_settings = {
    {LOCKSTEP_SETTING(HostedSettings, allocation_failures, 0, 0, max_budget),
     LOCKSTEP_SETTING(HostedSettings, random_outcomes, 2, 1, 65'536)}};

void require(bool condition, std::string_view problem) {
  if (!condition) throw Error(std::string(problem));
}

void check_abi(const lockstep_abi& abi, size_t size, std::string_view what,
               std::string_view macro) {
  require(abi.version != 0,
          fmt::format("the {} states no ABI version; set `.abi = {}`", what, macro));
  require(abi.version == LOCKSTEP_ABI_VERSION && abi.size == size,
          fmt::format("ABI mismatch: the {} has version {} and {} bytes, but this Lockstep reads "
                      "version {} and {} bytes; rebuild it with this Lockstep's headers",
                      what, abi.version, abi.size, LOCKSTEP_ABI_VERSION, size));
}

const lockstep_core& core_of(const lockstep_model& model) {
  check_abi(model.abi, sizeof model, "model", "LOCKSTEP_MODEL_ABI");
  require(model.core != nullptr, "the model names no core");
  check_abi(model.core->abi, sizeof(lockstep_core), "core", "LOCKSTEP_CORE_ABI");
  return *model.core;
}

template <class T>
std::span<const T> items_of(const lockstep_list& list, std::string_view what) {
  require(list.count == 0 || (list.items != nullptr && list.item_size == sizeof(T)),
          fmt::format("ABI mismatch: the list of {} has items of {} bytes, not {}", what,
                      list.item_size, sizeof(T)));
  return {static_cast<const T*>(list.items), list.count};
}

template <class T>
std::span<const T> named_items_of(const lockstep_list& list, std::string_view what) {
  std::set<std::string_view> seen;
  for (const T& item : items_of<T>(list, what)) {
    require(item.name != nullptr && *item.name != 0,
            fmt::format("one of the {} has no name", what));
    require(seen.insert(item.name).second, fmt::format("two {} are named `{}`", what, item.name));
  }
  return items_of<T>(list, what);
}

// The field that a property's kind needs and that it lacks, if any.
const char* missing_field(const lockstep_property& property) {
  switch (property.kind) {
    case LOCKSTEP_KIND_ACTION: return property.allows == nullptr ? "allows" : nullptr;
    case LOCKSTEP_KIND_STEP: return property.observe == nullptr ? "observe" : nullptr;
    case LOCKSTEP_KIND_LINEARIZABLE:
      return property.sequential == nullptr || property.sequential->perform == nullptr
                 ? "sequential"
                 : nullptr;
    case LOCKSTEP_KIND_LEADS_TO:
      if (property.premise == nullptr) return "premise";
      [[fallthrough]];
    default: return property.holds == nullptr ? "holds" : nullptr;
  }
}

}  // namespace

Model::Model(const lockstep_model& descriptor, const Options& options)
    : descriptor(descriptor),
      core(core_of(descriptor)),
      hosted(HostedObject::of(descriptor)),
      debug(&descriptor),
      name(core.name != nullptr ? core.name : "model") {
  read_shape();
  read_properties();
  fill_settings(options);
  if (has_nodes()) nodes = options.nodes.value_or(core.nodes != 0 ? core.nodes : 3);
  require(nodes <= max_nodes,
          fmt::format("{} nodes are too many; the limit is {}", nodes, max_nodes));
  for (uint32_t node = 0; node < nodes; ++node) role_indices_.push_back(ask_role(node));
}

TypeRef Model::type_of(const lockstep_type& type, const char* what) const {
  require(type.size <= max_value_bytes, fmt::format("the {} takes {} bytes; the limit is {}", what,
                                                    grouped(type.size), grouped(max_value_bytes)));
  if (TypeRef given = given_type(type)) return given;
  return type.size == 0 ? nullptr : debug.type_of(type, descriptor.core);
}

void Model::read_shape() {
  require((core.roles.count == 0) != (core.actions.count == 0),
          "a core must list either `roles` or `actions`");
  require(hosted == nullptr || core.actions.count == 0, "a hosted core must list `roles`");
  for (const auto& action : named_items_of<lockstep_action>(core.actions, "actions")) {
    require(action.next != nullptr, fmt::format("action `{}` has no `next` function", action.name));
    require(action.fairness <= LOCKSTEP_FAULT && action.details <= 4,
            fmt::format("action `{}` has an unknown fairness", action.name));
    actions.push_back(action);
  }
  if (!has_nodes()) roles.push_back({{.name = "state", .state = core.state}});
  for (const auto& role : items_of<lockstep_role>(core.roles, "roles")) {
    require(role.step != nullptr, "a role has no `step` function");
    roles.push_back({role});
  }
  for (Role& role : roles) {
    if (role.name == nullptr) role.name = "node";
    if (role.apply == nullptr && role.disk.size == 0) role.disk = role.record;
    if (role.apply == nullptr && role.record.size == 0) role.record = role.disk;
    role.state_type = type_of(role.state, "state");
    role.disk_type = type_of(role.disk, "disk");
    role.record_type = type_of(role.record, "record");
    role.timer_type = type_of(role.timer, "timer");
  }
  message_type = type_of(core.message, "message");
  request_type = type_of(core.request, "request");
  reply_type = type_of(core.reply, "reply");
}

void Model::read_properties() {
  for (const auto& property :
       named_items_of<lockstep_property>(descriptor.properties, "properties")) {
    const auto insist = [&](bool condition, std::string_view problem) {
      require(condition, fmt::format("property `{}` {}", property.name, problem));
    };
    insist(
        property.kind >= LOCKSTEP_KIND_INVARIANT && property.kind <= LOCKSTEP_KIND_REACHES_WITHIN,
        "has an unknown kind");
    if (const char* field = missing_field(property)) {
      insist(false, fmt::format("needs `{}`", field));
    }
    insist(property.history.size == 0 || property.observe != nullptr,
           "has a history but no `observe` to keep it");
    insist(property.history.size <= max_value_bytes, "has a history that is too large");
    insist(property.steps <= 100'000, "allows more than 100,000 steps, which is the limit");
    const bool linearizable = property.kind == LOCKSTEP_KIND_LINEARIZABLE;
    insist(property.subjects == nullptr || (!linearizable && property.kind != LOCKSTEP_KIND_STEP),
           "is of a kind that takes no `subjects`");
    insist(!linearizable || (has_nodes() && core.reply.size != 0 && property.observe == nullptr),
           "needs a core with nodes and a reply type, and takes no `observe`");
    properties.push_back({property, property.history.size == 0
                                        ? nullptr
                                        : debug.type_of(property.history, &descriptor)});
    Property& own = properties.back();
    const auto seal = [&](auto*&... fields) { ((fields = sealed(fields)), ...); };
    seal(own.holds, own.premise, own.allows, own.subjects, own.observe, own.sequential);
  }
}

void Model::fill_settings(const Options& options) {
  const auto own = named_items_of<lockstep_setting>(core.settings, "settings");
  std::vector<lockstep_setting> declared(own.begin(), own.end());
  if (hosted != nullptr) {
    for (lockstep_setting setting : hosted_settings) {
      setting.offset += HostedSettings::offset;
      declared.push_back(setting);
    }
    named_items_of<lockstep_setting>(
        {declared.data(), static_cast<uint32_t>(declared.size()), sizeof declared[0]}, "settings");
  }
  std::vector<std::string> names;
  names.reserve(declared.size());
  for (const auto& setting : declared) names.emplace_back(setting.name);
  for (const auto& [given, value] : options.settings) {
    require(std::ranges::count(names, given) != 0, unknown_name("setting", given, names));
  }
  settings_ = Pages(1);
  for (const auto& setting : declared) {
    const auto given = options.settings.find(setting.name);
    const int64_t value = given != options.settings.end() ? given->second : setting.fallback;
    require(value >= setting.least && value <= setting.most,
            fmt::format("setting `{}` must be from {} to {}, not {}", setting.name, setting.least,
                        setting.most, value));
    require(std::has_single_bit(setting.size) && setting.size <= 8 &&
                size_t{setting.offset} + setting.size <= settings_.bytes(),
            fmt::format("setting `{}` is not an integer field", setting.name));
    const uint32_t bits = 8 * setting.size;
    require(bits == 64 ||
                (setting.least < 0 ? (value >> (bits - 1)) == (value >> 63) : (value >> bits) == 0),
            fmt::format("setting `{}` has {} bits, too few for {}", setting.name, bits, value));
    static_assert(std::endian::native == std::endian::little);
    std::memcpy(settings_.as<char>() + setting.offset, &value, setting.size);
    setting_values[setting.name] = value;
  }
  CHECK(mprotect(settings_.as<void>(), settings_.bytes(), PROT_READ) == 0);
}

uint32_t Model::ask_role(uint32_t node) const {
  auto index = std::min<uint32_t>(node, roles.size() - 1);
  if (has_nodes() && core.role_of != nullptr) {
    const lockstep_context asking = context(nullptr, node);
    if (const auto fault = guarded([&] { index = sealed(core.role_of)(&asking); })) {
      throw Error("`role_of` " + describe(*fault));
    }
  }
  require(index < roles.size(), fmt::format("`role_of` gives node {} role {}, but the core has {}",
                                            node, index, counted(roles.size(), "role")));
  return index;
}

Fault Model::explained(Fault fault) const {
  if (hosted != nullptr) hosted->explain(fault);
  return fault;
}

std::string Model::describe(const Fault& raw) const {
  const Fault fault = explained(raw);
  // Where a loop happens to be when its time is up differs from run to run.
  if (fault.kind == Fault::Kind::hang) return fault.what;
  // A failure in a compiled system names its own place.
  if (given_type(core.message)) return fault.what;
  for (const void* frame : fault.frames) {
    if (const std::string place = debug.describe_code(frame); !place.empty()) {
      return fmt::format("{}, in {}", fault.what, place);
    }
  }
  return fault.what;
}

}  // namespace lockstep

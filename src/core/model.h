#pragma once

#include <lockstep/model.h>

#include <bit>
#include <map>
#include <string>
#include <vector>

#include "base/options.h"
#include "base/pages.h"
#include "core/guard.h"
#include "core/hosted_object.h"
#include "object/debug_info.h"
#include "schema/type.h"

namespace lockstep {

// Of a state, a disk, a key-value map, or all that one call emits.
inline constexpr uint64_t max_value_bytes = uint64_t{16} << 20;

struct Role : lockstep_role {
  TypeRef state_type;
  TypeRef disk_type;
  TypeRef record_type;
  TypeRef timer_type;
};

struct Property : lockstep_property {
  TypeRef history_type;
};

// A user's descriptors, checked and copied, with the number of nodes and the settings filled in.
// An actions model has one node, whose role describes the shared state.
class Model {
 public:
  // Throws an Error for a bad descriptor or setting. Needs a Containment.
  Model(const lockstep_model& descriptor, const Options& options);

  bool has_nodes() const { return actions.empty(); }
  const Role& role_of(uint32_t node) const { return roles[role_indices_[node]]; }
  uint32_t role_index(uint32_t node) const { return role_indices_[node]; }
  const void* settings() const { return settings_.as<void>(); }
  lockstep_context context(const lockstep_host* host, uint32_t node) const {
    return {host, settings(), node, nodes};
  }

  // Asks the core, where `role_index` remembers.
  uint32_t ask_role(uint32_t node) const;

  // The same code or constant where no global variable can be reached.
  template <class T>
  T* sealed(T* address) const {
    if (hosted == nullptr || address == nullptr) return address;
    return std::bit_cast<T*>(std::bit_cast<uintptr_t>(address) + hosted->seal_offset);
  }

  // With all that the model knows of the address at which it happened.
  Fault explained(Fault fault) const;

  // The fault's words, and where in the user's source it happened.
  std::string describe(const Fault& raw) const;

  const lockstep_model& descriptor;
  lockstep_core core;
  const HostedObject* hosted;  // Null for a pure core.
  DebugInfo debug;
  std::string name;
  uint32_t nodes = 1;
  std::vector<Role> roles;
  std::vector<lockstep_action> actions;
  std::vector<Property> properties;
  std::map<std::string, int64_t> setting_values;
  TypeRef message_type;
  TypeRef request_type;
  TypeRef reply_type;

 private:
  TypeRef type_of(const lockstep_type& type, const char* what) const;
  void read_shape();
  void read_properties();
  void fill_settings(const Options& options);

  Pages settings_;  // Read-only, so that a write to it faults.
  std::vector<uint32_t> role_indices_;
};

}  // namespace lockstep

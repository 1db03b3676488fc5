#include "core/given_types.h"

#include <map>
#include <mutex>

namespace lockstep {
namespace {

std::mutex given_types_mutex;
std::map<const void*, TypeRef> given_types;

}  // namespace

void give_type(const lockstep_type& descriptor, TypeRef type) {
  const std::scoped_lock lock(given_types_mutex);
  given_types[descriptor.name] = std::move(type);
}

TypeRef given_type(const lockstep_type& descriptor) {
  const std::scoped_lock lock(given_types_mutex);
  const auto found = given_types.find(descriptor.name);
  return found == given_types.end() ? nullptr : found->second;
}

}  // namespace lockstep

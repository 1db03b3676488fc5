#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "search/outcome.h"

// The pieces that a saved trace and a JSON report have in common.
namespace lockstep {

using Json = nlohmann::ordered_json;

// ITF wraps every integer, since JSON readers may round large ones.
Json json_of(const Value& value, bool itf = false);

Json steps_json(const Trace& trace);

// Adds the keys that say what was searched: the model, its build, environment and settings.
void add_setup(const Outcome& outcome, Json& object);

// Bytes that are not UTF-8 become U+FFFD.
std::string dump(const Json& json, int indent = -1);

}  // namespace lockstep

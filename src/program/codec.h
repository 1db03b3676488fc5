// Values of the language, outside compiled code. lockstep/program.h defines the encoding.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/program.h"
#include "schema/value.h"

namespace lockstep {

// A value, to be read with its type.
struct Datum {
  ir::Integer number = 0;  // An integer, a bool, or a sum's case.
  std::string text;
  // Fields (a sum's shared ones first) or elements; none or one in an optional; in a map, each key
  // and then its value.
  std::vector<Datum> items;
  bool operator==(const Datum&) const = default;
};

Datum zero_of(const ir::Types& types, ir::TypeId type);

// A map's entries may come in any order.
std::string encode(const ir::Types& types, ir::TypeId type, const Datum& datum);

// Reads one value off the front. Both throw an Error unless the bytes are a value of the type.
Datum decode_front(const ir::Types& types, ir::TypeId type, std::string_view& bytes);
Datum decode(const ir::Types& types, ir::TypeId type, std::string_view bytes);

// As `run` prints it: text bare, and the rest as JSON on one line.
std::string result_text(const ir::Types& types, ir::TypeId type, const Datum& datum);

// The reverse, for a word of a command line or an outside answer. Throws an Error that names
// `what`.
Datum parse_word(const ir::Types& types, ir::TypeId type, std::string_view word,
                 std::string_view what);

// Always JSON, on one line.
std::string json_text(const ir::Types& types, ir::TypeId type, const Datum& datum);

// The reverse. An Error names the field, under `what`. With the record of a function's parameters
// and no `what`, it reads an object of arguments. An optional field may be left out.
Datum parse_json(const ir::Types& types, ir::TypeId type, std::string_view json,
                 std::string_view what = {});

struct JsonNode;
Datum parse_json(const ir::Types& types, ir::TypeId type, const JsonNode& node,
                 std::string_view what);

// The fields that the items of a record, or of a sum in case `which`, belong to.
std::vector<ir::Field> fields_of(const ir::Type& type, ir::Integer which = 0);

inline bool is_positional(const std::vector<ir::Field>& fields) {
  return !fields.empty() && fields[0].name == "0";
}

// For traces.
Value value_of(const ir::Types& types, ir::TypeId type, const Datum& datum);

// What the stored keys of a slot's entries begin with, and the key of its length.
inline std::string entry_prefix(const ir::Slot& slot) { return slot.name + '\0'; }
inline std::string length_key(const ir::Slot& slot) { return slot.name + '\1'; }

}  // namespace lockstep

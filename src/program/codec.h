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

// The reverse, for a word of a command line or an outside answer. Throws an Error that names `what`.
Datum parse_word(const ir::Types& types, ir::TypeId type, std::string_view word,
                 std::string_view what);

// For traces.
Value value_of(const ir::Types& types, ir::TypeId type, const Datum& datum);

// What the stored keys of a slot's entries begin with, and the key of its length.
inline std::string entry_prefix(const ir::Slot& slot) { return slot.name + '\0'; }
inline std::string length_key(const ir::Slot& slot) { return slot.name + '\1'; }

}  // namespace lockstep

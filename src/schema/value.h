#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lockstep {

// A tree that people can read, made from a state or a message. Text, JSON and ITF all start here.
struct Value {
  enum class Kind : uint8_t {
    integer,  // `text` is decimal.
    boolean,  // "true" or "false".
    symbol,   // An enumerator, a float or hexadecimal bytes: printed bare.
    string,   // Valid UTF-8: printed in quotes.
    array,    // Fixed positions, compared one by one.
    queue,    // Items that come and go, compared as a whole.
    record,   // `items` have names.
  };

  Kind kind = Kind::record;
  std::string text;
  std::string name;  // Within the parent record.
  std::vector<Value> items;

  static Value integer(int64_t number) { return {Kind::integer, std::to_string(number), {}, {}}; }
  static Value symbol(std::string word) { return {Kind::symbol, std::move(word), {}, {}}; }
  static Value queue() { return {Kind::queue, {}, {}, {}}; }

  Value& add(std::string field, Value value) {
    value.name = std::move(field);
    items.push_back(std::move(value));
    return *this;
  }

  bool operator==(const Value&) const = default;
};

// On one line, such as `{type: PREPARE, ballot: 2, log: [1, 2, 0 x 14]}`. Control characters are
// escaped.
std::string to_text(const Value& value);

struct Change {
  std::string path;  // "state.log[2].term"
  std::string before;
  std::string after;
};

// The smallest parts that differ, in order. A field that only one side has is "" on the other.
std::vector<Change> changes(const Value& before, const Value& after);

}  // namespace lockstep

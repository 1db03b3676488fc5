#pragma once

#include <cstdint>
#include <deque>
#include <ranges>
#include <string>
#include <vector>

namespace lockstep::ir {

__extension__ using Integer = __int128;

// Items addressed by a typed id. They never move.
template <class Id, class Item>
struct Table : std::deque<Item> {
  Item& operator[](Id id) { return std::deque<Item>::operator[](static_cast<size_t>(id)); }
  const Item& operator[](Id id) const {
    return std::deque<Item>::operator[](static_cast<size_t>(id));
  }
  Id add(Item item) {
    this->push_back(std::move(item));
    return static_cast<Id>(this->size() - 1);
  }
  std::vector<Id> ids() const {
    std::vector<Id> all(this->size());
    for (size_t index = 0; index < all.size(); ++index) all[index] = static_cast<Id>(index);
    return all;
  }
};

// Equal types have equal ids, and a type's parts have lower ids, so no type contains itself. The
// first four are in every program. `unit` is the record with no fields, and `integer` is `Int`.
enum class TypeId : uint32_t { unit, boolean, integer, text };

struct Field {
  std::string name;  // "0", "1" and so on where fields go by position.
  TypeId type = TypeId::unit;
  bool omissible = false;  // An optional that is left out of text and JSON while it is absent.
  auto operator<=>(const Field&) const = default;
};

struct Case {
  std::string name;
  std::vector<Field> fields;
  auto operator<=>(const Case&) const = default;
};

struct Type {
  enum class Kind : uint8_t {
    boolean,
    integer,   // `least` to `most`, held in `bits` bits; signed if `is_signed`.
    text,      // UTF-8. With a `name` it is opaque.
    optional,  // Of `element`, which is not itself optional.
    record,    // `fields`. A tuple is a record whose fields go by position.
    sum,       // `fields` that every case has, and one of `cases`.
    array,     // `length` times `element`.
    list,      // Of `element`.
    map,       // From `key` to `element`, sorted by key.
  };

  Kind kind = Kind::record;
  std::string name;  // Empty unless it was declared or is built in.
  Integer least = 0;
  Integer most = 0;
  uint8_t bits = 0;  // 8 to 64, or 128 for what is computed inside a contract.
  bool is_signed = false;
  // A sum that inference made, to cover several types. Each case has one field, and is shown as it.
  bool bare = false;
  uint32_t length = 0;
  TypeId element = TypeId::unit;
  TypeId key = TypeId::unit;
  std::vector<Field> fields;
  std::vector<Case> cases;
  auto operator<=>(const Type&) const = default;
};

using Types = Table<TypeId, Type>;

// The first four.
Types basic_types();

// As source would write it.
std::string name_of(const Types& types, TypeId type);

}  // namespace lockstep::ir

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schema/type.h"

namespace lockstep {

struct Field {
  // Empty for a base class or an anonymous member, whose fields count as the parent's own. A record
  // whose only field has no name is a wrapper, and reads as that field.
  std::string name;
  TypeRef type;
  size_t offset_bits = 0;  // From the least significant bit of the record's first byte.
  size_t width_bits = 0;   // Zero unless it is a bit-field.

  size_t offset() const { return offset_bits / 8; }
  size_t end_bits() const;
};

struct Enumerator {
  std::string name;
  uint64_t bits = 0;  // Only as many count as the enum has.
  bool operator==(const Enumerator&) const = default;
};

// How little-endian bytes are to be read. Types come from the `make_*` functions below.
struct Type {
  enum class Kind : uint8_t {
    bytes,
    integer,
    character,  // An integer, of which an array may be text.
    boolean,
    floating,
    enumeration,
    pointer,
    array,
    record,
    overlay,   // A union.
    optional,  // Two fields: the payload, and the flag that says whether it is there.
  };

  // Items that run from `offset` to the end of the bytes, however long those are.
  struct Tail {
    size_t offset = 0;
    TypeRef item;
  };

  Kind kind = Kind::bytes;
  size_t size = 0;
  bool is_signed = false;
  std::vector<Enumerator> enumerators;
  std::vector<Field> fields;
  TypeRef item;  // Of an array.
  std::optional<Tail> tail;

  // The bits before the tail that are padding or part of a pointer. Empty if there are none.
  std::string stray_mask;

  // For bytes that have an encoding of their own, and no layout.
  std::function<Value(std::string_view)> reader;

  size_t fixed_size() const { return tail ? tail->offset : size; }
  uint8_t stray_bits_at(size_t offset) const {
    return offset < stray_mask.size() ? static_cast<uint8_t>(stray_mask[offset]) : 0;
  }
};

TypeRef make_bytes(size_t size);
TypeRef make_integer(size_t size, bool is_signed);
TypeRef make_character(bool is_signed);
TypeRef make_boolean(size_t size = 1);
TypeRef make_floating(size_t size);
TypeRef make_pointer(size_t size = sizeof(void*));
TypeRef make_enum(size_t size, bool is_signed, std::vector<Enumerator> enumerators);
TypeRef make_array(TypeRef item, size_t count);

// It has size zero, and takes all the remaining bytes if it is the last thing in the whole type.
TypeRef make_flexible_array(TypeRef item);

// Every field must lie within `size`.
TypeRef make_record(size_t size, std::vector<Field> fields);
TypeRef make_union(size_t size, std::vector<Field> fields);
TypeRef make_optional(size_t size, Field payload, Field flag);

}  // namespace lockstep

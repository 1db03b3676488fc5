#include "schema/layout.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"

namespace lockstep {
namespace {

using TypeKind = Type::Kind;

constexpr size_t widest_integer = 16;

TypeRef share(Type type) { return std::make_shared<const Type>(std::move(type)); }

void mark_as_data(std::string& mask, const Field& field) {
  const auto keep = [&](size_t offset, unsigned bits) {
    if (offset < mask.size()) mask[offset] = static_cast<char>(mask[offset] & bits);
  };
  if (field.width_bits != 0) {
    for (size_t bit = field.offset_bits; bit < field.end_bits(); ++bit) {
      keep(bit / 8, ~(1U << (bit % 8)));
    }
    return;
  }
  for (size_t i = 0; i < field.type->size; ++i) {
    keep(field.offset() + i, field.type->stray_bits_at(i));
  }
}

// A bit is stray unless some field keeps data in it, which is also the rule for a union.
TypeRef make_composite(TypeKind kind, size_t size, std::vector<Field> fields) {
  Type type{.kind = kind, .size = size, .fields = std::move(fields)};
  for (const Field& field : type.fields) CHECK(field.end_bits() <= size * 8);
  if (kind == TypeKind::record && !type.fields.empty()) {
    const Field& last = type.fields.back();
    if (const auto& tail = last.type->tail) type.tail = {last.offset() + tail->offset, tail->item};
  }
  std::string mask(type.fixed_size(), '\xff');
  for (const Field& field : type.fields) mark_as_data(mask, field);
  if (mask.find_first_not_of('\0') != std::string::npos) type.stray_mask = std::move(mask);
  return share(std::move(type));
}

}  // namespace

size_t Field::end_bits() const {
  CHECK(type);
  return offset_bits + (width_bits != 0 ? width_bits : type->size * 8);
}

TypeRef make_bytes(size_t size) { return share({.size = size}); }

TypeRef make_integer(size_t size, bool is_signed) {
  if (size == 0 || size > widest_integer) return make_bytes(size);
  return share({.kind = TypeKind::integer, .size = size, .is_signed = is_signed});
}

TypeRef make_character(bool is_signed) {
  return share({.kind = TypeKind::character, .size = 1, .is_signed = is_signed});
}

TypeRef make_boolean(size_t size) {
  if (size == 0 || size > widest_integer) return make_bytes(size);
  return share({.kind = TypeKind::boolean, .size = size});
}

TypeRef make_floating(size_t size) { return share({.kind = TypeKind::floating, .size = size}); }

TypeRef make_pointer(size_t size) {
  return share({.kind = TypeKind::pointer, .size = size, .stray_mask = std::string(size, '\xff')});
}

TypeRef make_enum(size_t size, bool is_signed, std::vector<Enumerator> enumerators) {
  if (size == 0 || size > sizeof(uint64_t)) return make_integer(size, is_signed);
  return share({.kind = TypeKind::enumeration,
                .size = size,
                .is_signed = is_signed,
                .enumerators = std::move(enumerators)});
}

TypeRef make_array(TypeRef item, size_t count) {
  CHECK(item);
  Type type{.kind = TypeKind::array, .size = item->size * count, .item = std::move(item)};
  if (!type.item->stray_mask.empty()) {
    std::string one = type.item->stray_mask;
    one.resize(type.item->size);
    for (size_t i = 0; i < count; ++i) type.stray_mask += one;
  }
  return share(std::move(type));
}

TypeRef make_flexible_array(TypeRef item) {
  CHECK(item);
  if (item->size == 0) return make_array(std::move(item), 0);
  return share({.kind = TypeKind::array, .item = item, .tail = Type::Tail{0, item}});
}

TypeRef make_record(size_t size, std::vector<Field> fields) {
  std::ranges::sort(fields, {}, [](const Field& field) {
    return std::tuple(field.offset_bits, field.end_bits(), std::string_view(field.name));
  });
  return make_composite(TypeKind::record, size, std::move(fields));
}

TypeRef make_union(size_t size, std::vector<Field> fields) {
  return make_composite(TypeKind::overlay, size, std::move(fields));
}

TypeRef make_optional(size_t size, Field payload, Field flag) {
  payload.name.clear();
  flag.name = "has_value";
  return make_composite(TypeKind::optional, size, {std::move(payload), std::move(flag)});
}

}  // namespace lockstep

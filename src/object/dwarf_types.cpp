#include "object/dwarf_types.h"

#include <dwarf.h>

#include <algorithm>
#include <limits>
#include <ranges>

namespace lockstep {
namespace {

// Far above any state, and low enough that sizes in bits cannot overflow.
constexpr size_t largest_size = size_t{1} << 30U;

TypeRef make_wrapper(size_t size, Field field) {
  field.name.clear();
  return make_record(size, {std::move(field)});
}

TypeRef read_base_type(const Die& die, size_t size) {
  const bool is_text = size == 1 && (die.name() == "char" || die.name() == "char8_t");
  switch (die.number(DW_AT_encoding).value_or(0)) {
    case DW_ATE_boolean: return make_boolean(size);
    case DW_ATE_signed:
    case DW_ATE_signed_char: return is_text ? make_character(true) : make_integer(size, true);
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF: return is_text ? make_character(false) : make_integer(size, false);
    case DW_ATE_float:
      if (die.name() == "long double" && std::numeric_limits<long double>::digits == 64 &&
          size == sizeof(long double)) {
        return make_wrapper(size, {.type = make_floating(10)});
      }
      return make_floating(size);
    default: return make_bytes(size);
  }
}

// DWARF 4 added `data_bit_offset`. The older form, which clang still prefers, counts from the most
// significant bit of a storage unit, and is negative for a packed field that overhangs it.
std::optional<size_t> offset_in_bits(const Die& member, const TypeRef& type) {
  if (const auto bits = member.number(DW_AT_data_bit_offset)) return bits;
  const std::optional<uint64_t> bytes = member.member_offset();
  if (!bytes) return {};
  const std::optional<uint64_t> from_top = member.number(DW_AT_bit_offset);
  if (!from_top) return *bytes * 8;
  const uint64_t unit = member.number(DW_AT_byte_size).value_or(type ? type->size : 0);
  return ((*bytes + unit) * 8) - *from_top - member.number(DW_AT_bit_size).value_or(0);
}

bool is_empty_record(const TypeRef& type) {
  return type && type->kind == Type::Kind::record && type->fields.empty();
}

// A member whose type is only declared may reach as far as the next member.
void fill_unknown_fields(std::vector<Field>& fields, size_t size) {
  for (Field& field : fields) {
    if (field.type) continue;
    size_t end = size;
    for (const Field& other : fields) {
      if (other.offset() > field.offset()) end = std::min(end, other.offset());
    }
    field.type = make_bytes(end - std::min(end, field.offset()));
  }
}

// The shallowest field with one of the names, with its offset counted from the outermost record.
std::optional<Field> find_field(const std::vector<Field>& fields, std::string_view libstdcxx_name,
                                std::string_view libcxx_name) {
  for (const Field& field : fields) {
    if (field.name == libstdcxx_name || field.name == libcxx_name) return field;
  }
  for (const Field& field : fields | std::views::reverse) {
    if (auto inner = find_field(field.type->fields, libstdcxx_name, libcxx_name)) {
      inner->offset_bits += field.offset_bits;
      return inner;
    }
  }
  return {};
}

// The standard library's wrappers, without their private members. Null for any other class.
TypeRef as_library_type(std::string_view name, size_t size, const std::vector<Field>& fields) {
  if (name.starts_with("optional<")) {
    const auto payload = find_field(fields, "_M_value", "__val_");
    const auto flag = find_field(fields, "_M_engaged", "__engaged_");
    if (payload && flag) return make_optional(size, *payload, *flag);
  }
  // Names such as `_M_elems` are reserved for the implementation.
  if (fields.size() == 1 &&
      (fields[0].name.starts_with("_M_") || fields[0].name.starts_with("__"))) {
    return make_wrapper(size, fields[0]);
  }
  return nullptr;
}

}  // namespace

std::optional<Die> peeled(const std::optional<Die>& type) {
  Dwarf_Die result;
  if (!type || dwarf_peel_type(type->raw(), &result) != 0) return {};
  return Die(result);
}

TypeRef TypeReader::read(const std::optional<Die>& die) {
  const std::optional<Die> type = peeled(die);
  if (!type) return nullptr;
  // The entry is null while it is being read, which ends any cycle in damaged information.
  const auto [entry, is_new] = known_.try_emplace(type->identity());
  if (!is_new) return entry->second;
  TypeRef result = read_new(*type);
  known_[type->identity()] = result;
  return result;
}

TypeRef TypeReader::read_new(const Die& die) {
  const int tag = die.tag();
  if (tag == DW_TAG_array_type) return read_array(die);
  if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
      tag == DW_TAG_rvalue_reference_type) {
    return make_pointer();
  }
  const std::optional<uint64_t> size = die.number(DW_AT_byte_size);
  if (!size) return read(index_.definition_of(die));
  if (*size > largest_size) return nullptr;
  switch (tag) {
    case DW_TAG_base_type: return read_base_type(die, *size);
    case DW_TAG_enumeration_type: return read_enum(die, *size);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type: return read_composite(die, *size);
    default: return make_bytes(*size);
  }
}

TypeRef TypeReader::read_enum(const Die& die, size_t size) {
  std::vector<Enumerator> enumerators;
  for (const Die& child : die.children()) {
    if (const auto bits = child.number(DW_AT_const_value)) {
      enumerators.push_back({std::string(child.name()), *bits});
    }
  }
  const TypeRef underlying = read(die.reference(DW_AT_type));
  return make_enum(size, !underlying || underlying->is_signed, std::move(enumerators));
}

TypeRef TypeReader::read_array(const Die& die) {
  TypeRef type = read(die.reference(DW_AT_type));
  if (!type) return nullptr;
  const std::vector<Die> dimensions = die.children();
  for (const Die& dimension : dimensions | std::views::reverse) {
    const std::optional<uint64_t> last = dimension.number(DW_AT_upper_bound);
    const uint64_t count = dimension.number(DW_AT_count).value_or(last ? *last + 1 : 0);
    if (count > largest_size || count * type->size > largest_size) return nullptr;
    type = count == 0 ? make_flexible_array(type) : make_array(type, count);
  }
  return type;
}

// Nothing if some part has no fixed place within `size`.
std::optional<std::vector<Field>> TypeReader::read_fields(const Die& die, size_t size) {
  std::vector<Field> fields;
  for (const Die& child : die.children()) {
    const bool is_static = child.has(DW_AT_declaration) || child.has(DW_AT_external);
    if ((child.tag() != DW_TAG_member && child.tag() != DW_TAG_inheritance) || is_static) continue;
    Field field{.name = std::string(child.name()),
                .type = read(child.reference(DW_AT_type)),
                .width_bits = child.number(DW_AT_bit_size).value_or(0)};
    const std::optional<size_t> offset = offset_in_bits(child, field.type);
    if (!offset || *offset > size * 8) return {};
    field.offset_bits = *offset;
    if (field.name.starts_with("_vptr")) field.name = "(vptr)";
    if (field.width_bits != 0) {
      if (!field.type) return {};
      field.width_bits = std::min(field.width_bits, field.type->size * 8);
    }
    if (field.name.empty() && is_empty_record(field.type)) continue;
    fields.push_back(std::move(field));
  }
  fill_unknown_fields(fields, size);
  const auto fits = [&](const Field& field) { return field.end_bits() <= size * 8; };
  if (!std::ranges::all_of(fields, fits)) return {};
  return fields;
}

TypeRef TypeReader::read_composite(const Die& die, size_t size) {
  std::optional<std::vector<Field>> fields = read_fields(die, size);
  if (!fields) {
    const auto is_virtual = [](const Die& child) { return child.has(DW_AT_virtuality); };
    if (size < sizeof(void*) || std::ranges::none_of(die.children(), is_virtual)) {
      return make_bytes(size);
    }
    return make_record(size, {{"(vptr)", make_pointer()},
                              {"(rest)", make_bytes(size - sizeof(void*)), sizeof(void*) * 8}});
  }
  if (die.tag() == DW_TAG_union_type) return make_union(size, *std::move(fields));
  if (TypeRef type = as_library_type(die.name(), size, *fields)) return type;
  return make_record(size, *std::move(fields));
}

}  // namespace lockstep

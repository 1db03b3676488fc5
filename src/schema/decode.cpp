#include <algorithm>
#include <cctype>

#include "schema/layout.h"
#include "schema/scalar.h"

namespace lockstep {
namespace {

using TypeKind = Type::Kind;

// `bytes` may stop short of the type's size, and go past it only into the type's tail. `tag` is the
// enumerator that came last before this value in its record.
Value decode_as(const Type& type, std::string_view bytes, std::string_view tag = {});

bool is_zero(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

std::string_view without_trailing_zeros(std::string_view bytes) {
  return bytes.substr(0, bytes.find_last_not_of('\0') + 1);
}

Value decode_array(const Type& type, std::string_view bytes) {
  const Type& item = *type.item;
  if (item.kind == TypeKind::character && is_text(without_trailing_zeros(bytes))) {
    // Nothing else would tell how many zeros end a flexible array.
    return {.kind = Value::Kind::string,
            .text = std::string(type.tail ? bytes : without_trailing_zeros(bytes))};
  }
  Value array{.kind = Value::Kind::array};
  for (size_t at = 0; at < bytes.size(); at += item.size) {
    array.items.push_back(decode_as(item, bytes.substr(at, item.size)));
  }
  return array;
}

// Nothing if the bytes end before the field starts.
std::optional<Value> decode_field(const Type& parent, const Field& field, std::string_view bytes,
                                  std::string_view tag) {
  if (field.offset() >= bytes.size() + (field.type->size == 0 ? 1 : 0)) return std::nullopt;
  if (field.width_bits != 0) {
    if (field.end_bits() > bytes.size() * 8) return decode_bytes(bytes.substr(field.offset()));
    return decode_bits(*field.type, bytes, field.offset_bits, field.width_bits);
  }
  const bool takes_rest = parent.tail && &field == &parent.fields.back();
  const size_t size = takes_rest ? std::string_view::npos : field.type->size;
  return decode_as(*field.type, bytes.substr(field.offset(), size), tag);
}

// A derived class may reuse the name of a base's field, and JSON would keep only one of the two.
void add_unique(Value& record, std::string name, Value value) {
  while (std::ranges::find(record.items, name, &Value::name) != record.items.end()) name += '\'';
  record.add(std::move(name), std::move(value));
}

void add_field(Value& record, const Field& field, Value value) {
  if (!field.name.empty()) {
    add_unique(record, field.name, std::move(value));
  } else if (value.kind != Value::Kind::record) {
    add_unique(record, "(base)", std::move(value));
  } else {
    for (Value& item : value.items) {
      std::string name = item.name;
      add_unique(record, std::move(name), std::move(item));
    }
  }
}

std::string letters_of(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name) {
    if (letter != '_') letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

// The member that a tag names, as MSG_PREPARE does `prepare`, if showing it alone hides no data.
const Field* tagged_member(const Type& type, std::string_view bytes, std::string_view tag) {
  if (tag.empty()) return nullptr;
  const std::string tag_letters = letters_of(tag);
  const Field* best = nullptr;
  for (const Field& field : type.fields) {
    if (field.name.empty() || !tag_letters.ends_with(letters_of(field.name))) continue;
    if (best == nullptr || field.name.size() > best->name.size()) best = &field;
  }
  if (best == nullptr || best->width_bits != 0) return nullptr;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const uint8_t hidden = i < best->type->size ? best->type->stray_bits_at(i) : 0xff;
    if ((static_cast<uint8_t>(bytes[i]) & hidden) != 0) return nullptr;
  }
  return best;
}

Value decode_fields(const Type& type, std::string_view bytes, std::string_view outer_tag) {
  const bool is_union = type.kind == TypeKind::overlay;
  const Field* const only = is_union ? tagged_member(type, bytes, outer_tag) : nullptr;
  Value record;
  std::string tag;
  for (const Field& field : type.fields) {
    if (only != nullptr && &field != only) continue;
    std::optional<Value> value = decode_field(type, field, bytes, tag);
    if (!value) continue;
    if (type.fields.size() == 1 && field.name.empty()) return *std::move(value);
    if (!is_union && field.type->kind == TypeKind::enumeration) tag = value->text;
    add_field(record, field, *std::move(value));
  }
  return record;
}

// An empty optional keeps its old payload, and those bytes make it a different state.
Value decode_optional(const Type& type, std::string_view bytes) {
  if (bytes.size() < type.size) return decode_bytes(bytes);
  const Field& payload = type.fields[0];
  const Field& flag = type.fields[1];
  const std::string_view payload_bytes = bytes.substr(payload.offset(), payload.type->size);
  Value value = decode_as(*payload.type, payload_bytes);
  Value present = decode_as(*flag.type, bytes.substr(flag.offset(), flag.type->size));
  Value empty = Value::symbol("nullopt");
  if (present.text == "false" && is_zero(payload_bytes)) return empty;
  const bool looks_optional = value == empty || (!value.items.empty() &&  //
                                                 value.items.front().name == flag.name);
  if (present.text == "true" && !looks_optional) return value;
  Value record;
  record.add(flag.name, std::move(present)).add("value", std::move(value));
  return record;
}

Value decode_as(const Type& type, std::string_view bytes, std::string_view tag) {
  const bool whole = bytes.size() == type.size;
  switch (type.kind) {
    case TypeKind::array: return decode_array(type, bytes);
    case TypeKind::record:
    case TypeKind::overlay: return decode_fields(type, bytes, tag);
    case TypeKind::optional: return decode_optional(type, bytes);
    case TypeKind::integer:
    case TypeKind::character:
    case TypeKind::boolean:
    case TypeKind::enumeration:
      if (whole) return decode_bits(type, bytes, 0, type.size * 8);
      break;
    case TypeKind::floating:
      if (whole) return decode_floating(bytes);
      break;
    case TypeKind::pointer:
      if (whole) return decode_pointer(bytes);
      break;
    case TypeKind::bytes: break;
  }
  return decode_bytes(bytes);
}

bool is_cut_short(const Type& type, size_t size) {
  if (size < type.fixed_size()) return true;
  return type.tail && (size - type.tail->offset) % type.tail->item->size != 0;
}

Value with_note(Value value, std::string name, Value note) {
  Value record;
  if (value.kind == Value::Kind::record) {
    record = std::move(value);
  } else {
    record.add("(value)", std::move(value));
  }
  record.add(std::move(name), std::move(note));
  return record;
}

}  // namespace

Value decode(const TypeRef& type, std::string_view bytes) {
  if (!type) return bytes.empty() ? Value{} : decode_bytes(bytes);
  if (type->reader) return type->reader(bytes);
  if (!type->tail && bytes.size() > type->size) {
    return with_note(decode_as(*type, bytes.substr(0, type->size)), "(extra)",
                     decode_bytes(bytes.substr(type->size)));
  }
  Value value = decode_as(*type, bytes);
  if (!is_cut_short(*type, bytes.size())) return value;
  return with_note(std::move(value), "(size)", Value::integer(static_cast<int64_t>(bytes.size())));
}

}  // namespace lockstep

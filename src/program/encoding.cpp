#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "program/codec.h"
#include "program/json.h"

namespace lockstep {
namespace {

using ir::Integer;
using ir::TypeId;
using TypeKind = ir::Type::Kind;

void write_integer(std::string& out, Integer number) {
  int size = 0;
  for (Integer rest = number < 0 ? ~number : number; rest != 0; rest >>= 8) ++size;
  out += static_cast<char>(number < 0 ? 0x7f - size : 0x80 + size);
  while (size-- > 0) out += static_cast<char>(number >> (8 * size));
}

void write_text(std::string& out, std::string_view text) {
  for (const char byte : text) {
    out += byte;
    if (byte == '\0') out += '\xff';
  }
  out.append(2, '\0');
}

void write(std::string& out, const ir::Types& types, TypeId id, const Datum& datum);

void write_map(std::string& out, const ir::Types& types, const ir::Type& type, const Datum& datum) {
  std::map<std::string, const Datum*> sorted;
  for (size_t at = 0; at < datum.items.size(); at += 2) {
    sorted[encode(types, type.key, datum.items[at])] = &datum.items.at(at + 1);
  }
  for (const auto& [key, value] : sorted) {
    out.append(1, '\1').append(key);
    write(out, types, type.element, *value);
  }
  out += '\0';
}

void write(std::string& out, const ir::Types& types, TypeId id, const Datum& datum) {
  const ir::Type& type = types[id];
  size_t at = 0;
  const auto write_fields = [&](const std::vector<ir::Field>& fields) {
    for (const ir::Field& field : fields) write(out, types, field.type, datum.items.at(at++));
  };
  switch (type.kind) {
    case TypeKind::boolean: out += static_cast<char>(datum.number != 0); break;
    case TypeKind::integer: write_integer(out, datum.number); break;
    case TypeKind::text: write_text(out, datum.text); break;
    case TypeKind::optional:
      out += static_cast<char>(!datum.items.empty());
      if (!datum.items.empty()) write(out, types, type.element, datum.items[0]);
      break;
    case TypeKind::record: write_fields(type.fields); break;
    case TypeKind::sum:
      write_integer(out, datum.number);
      write_fields(type.fields);
      write_fields(type.cases.at(datum.number).fields);
      break;
    case TypeKind::array:
      CHECK(datum.items.size() == type.length);
      for (const Datum& item : datum.items) write(out, types, type.element, item);
      break;
    case TypeKind::list:
      for (const Datum& item : datum.items) write(out += '\1', types, type.element, item);
      out += '\0';
      break;
    case TypeKind::map: write_map(out, types, type, datum); break;
  }
}

// Accepts only the one encoding that each value has.
struct Decoder {
  const ir::Types& types;
  TypeId whole;
  std::string_view& bytes;

  void require(bool holds) const {
    if (holds) return;
    throw Error(fmt::format("the bytes are not a value of type `{}`", name_of(types, whole)));
  }

  uint8_t byte() {
    require(!bytes.empty());
    const uint8_t first = bytes.front();
    bytes.remove_prefix(1);
    return first;
  }

  bool flag() {
    const uint8_t value = byte();
    require(value <= 1);
    return value == 1;
  }

  Integer integer(Integer least, Integer most) {
    const int head = byte();
    const bool negative = head < 0x80;
    const int size = negative ? 0x7f - head : head - 0x80;
    require(size <= 16);
    Integer magnitude = 0;
    for (int at = 0; at < size; ++at) {
      magnitude = (magnitude << 8) | (byte() ^ (negative ? 0xff : 0));
      require(magnitude > 0);
    }
    const Integer number = negative ? ~magnitude : magnitude;
    require(least <= number && number <= most);
    return number;
  }

  std::string text() {
    std::string out;
    for (;; out += '\0') {
      const size_t end = bytes.find('\0');
      require(end != std::string_view::npos);
      out += bytes.substr(0, end);
      bytes.remove_prefix(end + 1);
      const uint8_t mark = byte();
      if (mark == 0) break;
      require(mark == 0xff);
    }
    require(is_utf8(out));
    return out;
  }

  void add_fields(const std::vector<ir::Field>& fields, Datum& datum) {
    for (const ir::Field& field : fields) datum.items.push_back(value(field.type));
  }

  void add_entries(const ir::Type& type, Datum& datum) {
    for (std::string_view last; flag();) {
      std::string_view key = bytes;
      datum.items.push_back(value(type.key));
      key.remove_suffix(bytes.size());
      require(datum.items.size() == 1 || last < key);
      last = key;
      datum.items.push_back(value(type.element));
    }
  }

  Datum value(TypeId id) {
    const ir::Type& type = types[id];
    Datum datum;
    switch (type.kind) {
      case TypeKind::boolean: datum.number = flag(); break;
      case TypeKind::integer: datum.number = integer(type.least, type.most); break;
      case TypeKind::text: datum.text = text(); break;
      case TypeKind::optional:
        if (flag()) datum.items.push_back(value(type.element));
        break;
      case TypeKind::record: add_fields(type.fields, datum); break;
      case TypeKind::sum:
        datum.number = integer(0, std::ssize(type.cases) - 1);
        add_fields(type.fields, datum);
        add_fields(type.cases[datum.number].fields, datum);
        break;
      case TypeKind::array:
        while (datum.items.size() < type.length) datum.items.push_back(value(type.element));
        break;
      case TypeKind::list:
        while (flag()) datum.items.push_back(value(type.element));
        break;
      case TypeKind::map: add_entries(type, datum); break;
    }
    return datum;
  }
};

}  // namespace

std::vector<ir::Field> fields_of(const ir::Type& type, Integer which) {
  std::vector<ir::Field> fields = type.fields;
  if (type.kind == TypeKind::sum) {
    std::ranges::copy(type.cases.at(which).fields, std::back_inserter(fields));
  }
  return fields;
}

Datum zero_of(const ir::Types& types, TypeId type) {
  const ir::Type& found = types[type];
  Datum datum;
  if (found.kind == TypeKind::integer) {
    datum.number = std::clamp<Integer>(0, found.least, found.most);
  } else if (found.kind == TypeKind::array) {
    datum.items.resize(found.length, zero_of(types, found.element));
  }
  for (const ir::Field& field : fields_of(found)) datum.items.push_back(zero_of(types, field.type));
  return datum;
}

std::string encode(const ir::Types& types, TypeId type, const Datum& datum) {
  std::string out;
  write(out, types, type, datum);
  return out;
}

Datum decode_front(const ir::Types& types, TypeId type, std::string_view& bytes) {
  return Decoder{types, type, bytes}.value(type);
}

Datum decode(const ir::Types& types, TypeId type, std::string_view bytes) {
  Decoder decoder{types, type, bytes};
  Datum datum = decoder.value(type);
  decoder.require(bytes.empty());
  return datum;
}

}  // namespace lockstep

#include "schema/value.h"

#include <fmt/format.h>

#include <algorithm>

namespace lockstep {
namespace {

using ValueKind = Value::Kind;

// Shorter runs of scalars are easier to read in full: one vote for each of three nodes, say.
constexpr size_t shortest_folded_run = 4;

void append(std::string& out, const Value& value);

void append_escaped(std::string& out, std::string_view text, bool quoted) {
  for (const char letter : text) {
    const auto byte = static_cast<uint8_t>(letter);
    if (letter == '\n') {
      out += "\\n";
    } else if (letter == '\t') {
      out += "\\t";
    } else if (byte < ' ' || byte == 0x7f) {
      out += fmt::format("\\x{:02x}", byte);
    } else {
      if (quoted && (letter == '"' || letter == '\\')) out += '\\';
      out += letter;
    }
  }
}

void append_items(std::string& out, const std::vector<Value>& items) {
  for (size_t at = 0; at < items.size();) {
    const Value& item = items[at];
    size_t run = 1;
    while (at + run < items.size() && items[at + run] == item) ++run;
    const size_t shown = run >= shortest_folded_run || !item.items.empty() ? run : 1;
    if (at != 0) out += ", ";
    append(out, item);
    if (shown > 1) out += fmt::format(" x {}", shown);
    at += shown;
  }
}

void append_fields(std::string& out, const std::vector<Value>& fields) {
  for (const Value& field : fields) {
    if (&field != fields.data()) out += ", ";
    append_escaped(out, field.name, false);
    out += ": ";
    append(out, field);
  }
}

void append(std::string& out, const Value& value) {
  switch (value.kind) {
    case ValueKind::integer:
    case ValueKind::boolean:
    case ValueKind::symbol: append_escaped(out, value.text, false); break;
    case ValueKind::string:
      out += '"';
      append_escaped(out, value.text, true);
      out += '"';
      break;
    case ValueKind::array:
    case ValueKind::queue:
      out += '[';
      append_items(out, value.items);
      out += ']';
      break;
    case ValueKind::record:
      out += '{';
      append_fields(out, value.items);
      out += '}';
      break;
  }
}

const Value* field_named(const Value& record, const std::string& name) {
  const auto found = std::ranges::find(record.items, name, &Value::name);
  return found == record.items.end() ? nullptr : &*found;
}

const Value* item_at(const Value& array, size_t index) {
  return index < array.items.size() ? &array.items[index] : nullptr;
}

// Null stands for a part that one side lacks.
void compare(const Value* before, const Value* after, const std::string& path,
             std::vector<Change>& out) {
  const bool alike = before != nullptr && after != nullptr && before->kind == after->kind;
  if (alike && before->text == after->text && before->items == after->items) return;
  if (alike && before->kind == ValueKind::array) {
    for (size_t i = 0; i < std::max(before->items.size(), after->items.size()); ++i) {
      compare(item_at(*before, i), item_at(*after, i), fmt::format("{}[{}]", path, i), out);
    }
  } else if (alike && before->kind == ValueKind::record) {
    const std::string prefix = path.empty() ? "" : path + ".";
    for (const Value& field : before->items) {
      compare(&field, field_named(*after, field.name), prefix + field.name, out);
    }
    for (const Value& field : after->items) {
      if (field_named(*before, field.name) != nullptr) continue;
      compare(nullptr, &field, prefix + field.name, out);
    }
  } else {
    out.push_back(
        {path, before != nullptr ? to_text(*before) : "", after != nullptr ? to_text(*after) : ""});
  }
}

}  // namespace

std::string to_text(const Value& value) {
  std::string text;
  append(text, value);
  return text;
}

std::vector<Change> changes(const Value& before, const Value& after) {
  std::vector<Change> found;
  compare(&before, &after, "", found);
  return found;
}

}  // namespace lockstep

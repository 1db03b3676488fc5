#include "object/type_names.h"

#include <dwarf.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <limits>
#include <sstream>

namespace lockstep {
namespace {

using Words = std::vector<std::string>;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

Words words_without_qualifiers(std::string_view spelling) {
  Words words;
  std::istringstream stream{std::string(spelling)};
  for (std::string word; stream >> word;) {
    if (!is_one_of(word, {"const", "volatile", "_Atomic"})) words.push_back(word);
  }
  return words;
}

// DWARF leaves out the types that no variable has, and names the others as it likes.
TypeRef builtin_type(const Words& words, size_t size) {
  const auto is_integer_word = [](const std::string& word) {
    return is_one_of(word, {"signed", "unsigned", "char", "short", "int", "long", "__int128"});
  };
  if (words == Words{"char"}) return make_character(std::numeric_limits<char>::is_signed);
  if (std::ranges::all_of(words, is_integer_word)) {
    return make_integer(size, std::ranges::find(words, "unsigned") == words.end());
  }
  if (words.size() != 1) return nullptr;
  std::string_view name = words[0];
  if (name.starts_with("std::")) name.remove_prefix(5);
  if (is_one_of(name, {"bool", "_Bool"})) return make_boolean(size);
  if (is_one_of(name, {"float", "double"})) return make_floating(size);
  if (is_one_of(name, {"size_t", "ptrdiff_t"})) return make_integer(size, name != "size_t");
  const bool is_signed = !name.starts_with('u');
  if (is_one_of(name.substr(is_signed ? 0 : 1),
                {"int8_t", "int16_t", "int32_t", "int64_t", "intptr_t", "intmax_t"})) {
    return make_integer(size, is_signed);
  }
  return nullptr;
}

bool fits_keyword(const Die& die, const Words& words) {
  if (words.size() == 1) return true;
  if (words[0] == "enum") return die.tag() == DW_TAG_enumeration_type;
  if (words[0] == "union") return die.tag() == DW_TAG_union_type;
  return die.tag() == DW_TAG_structure_type || die.tag() == DW_TAG_class_type;
}

bool same_layout(const TypeRef& left, const TypeRef& right) {
  if (!left || !right || left == right) return left == right;
  const auto same_field = [](const Field& one, const Field& other) {
    return one.name == other.name && one.offset_bits == other.offset_bits &&
           one.width_bits == other.width_bits && same_layout(one.type, other.type);
  };
  return left->kind == right->kind && left->size == right->size &&
         left->is_signed == right->is_signed && left->enumerators == right->enumerators &&
         same_layout(left->item, right->item) &&
         std::ranges::equal(left->fields, right->fields, same_field);
}

// A wrong guess would report real fields as padding, so candidates that disagree give nothing.
TypeRef agreed_type(const std::vector<Die>& candidates, size_t size, TypeReader& reader) {
  TypeRef agreed;
  for (const Die& candidate : candidates) {
    const TypeRef type = reader.read(candidate);
    if (!type || type->size != size) continue;
    if (agreed && !same_layout(agreed, type)) return nullptr;
    agreed = type;
  }
  return agreed;
}

TypeRef declared_type(const Words& words, size_t size, const std::optional<Die>& unit,
                      const DwarfIndex& index, TypeReader& reader) {
  std::vector<Die> candidates = index.types_named(words.back());
  std::erase_if(candidates, [&](const Die& die) { return !fits_keyword(die, words); });
  const auto narrow_to = [&](const auto& wanted) {
    if (std::ranges::any_of(candidates, wanted)) std::erase_if(candidates, std::not_fn(wanted));
  };
  narrow_to([&](const Die& die) { return unit && die.unit().identity() == unit->identity(); });
  // In C, a bare name is a typedef even where a tag has the same name.
  narrow_to([](const Die& die) { return die.tag() == DW_TAG_typedef; });
  return agreed_type(candidates, size, reader);
}

}  // namespace

TypeRef find_spelled_type(std::string_view spelling, size_t size, const std::optional<Die>& unit,
                          const DwarfIndex& index, TypeReader& reader) {
  const size_t open = spelling.find('[');
  const size_t close = spelling.find(']', open);
  if (close != std::string_view::npos) {
    size_t count = 0;
    const char* const end = &spelling[close];
    if (std::from_chars(&spelling[open + 1], end, count).ptr != end || count == 0) return nullptr;
    if (size % count != 0) return nullptr;
    const std::string inner =
        std::string(spelling.substr(0, open)).append(spelling.substr(close + 1));
    const TypeRef item = find_spelled_type(inner, size / count, unit, index, reader);
    return item ? make_array(item, count) : nullptr;
  }
  const Words words = words_without_qualifiers(spelling);
  if (words.empty()) return nullptr;
  TypeRef type = words.back().ends_with('*') ? make_pointer() : builtin_type(words, size);
  if (!type) type = declared_type(words, size, unit, index, reader);
  return type && type->size == size ? type : nullptr;
}

TypeRef find_anchored_type(uint64_t address, size_t size, const DwarfIndex& index,
                           TypeReader& reader) {
  std::vector<Die> candidates;
  for (const Die& variable : index.variables_at(address)) {
    const std::optional<Die> pointer = peeled(variable.reference(DW_AT_type));
    if (!pointer || pointer->tag() != DW_TAG_pointer_type) continue;
    if (const auto target = pointer->reference(DW_AT_type)) candidates.push_back(*target);
  }
  return agreed_type(candidates, size, reader);
}

}  // namespace lockstep

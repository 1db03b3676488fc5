#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "schema/layout.h"

namespace lockstep {
namespace {

struct Found {
  enum class What : uint8_t { data, pointer, padding_after, padding_in };  // Best first.
  What what = What::data;
  std::string path;

  bool is_padding() const { return what >= What::padding_after; }
};

std::string path_to(const std::string& path, const Field& field) {
  if (field.name.empty()) return path;
  return path.empty() ? field.name : path + "." + field.name;
}

Found find_bit(const Type& type, size_t bit, const std::string& path);

// Fields overlap in a union, and where a derived class reuses the padding of its base.
Found find_in_fields(const Type& type, size_t bit, const std::string& path) {
  std::optional<Found> best;
  const Field* before = nullptr;
  for (const Field& field : type.fields) {
    if (bit < field.offset_bits) continue;
    const bool takes_rest = type.tail && &field == &type.fields.back();
    if (bit < field.end_bits() || takes_rest) {
      Found found = find_bit(*field.type, bit - field.offset_bits, path_to(path, field));
      if (!best || found.what < best->what) best = std::move(found);
    } else if (before == nullptr || field.end_bits() >= before->end_bits()) {
      before = &field;
    }
  }
  if (best) return *best;
  if (before == nullptr) return {Found::What::padding_in, path};
  while (before->name.empty() && !before->type->fields.empty()) {
    before = &before->type->fields.back();
  }
  return {before->name.empty() ? Found::What::padding_in : Found::What::padding_after,
          path_to(path, *before)};
}

Found find_bit(const Type& type, size_t bit, const std::string& path) {
  switch (type.kind) {
    case Type::Kind::array: {
      const size_t item_bits = type.item->size * 8;
      return find_bit(*type.item, bit % item_bits, fmt::format("{}[{}]", path, bit / item_bits));
    }
    case Type::Kind::record:
    case Type::Kind::overlay:
    case Type::Kind::optional: return find_in_fields(type, bit, path);
    case Type::Kind::pointer: return {Found::What::pointer, path};
    default: return {Found::What::data, path};
  }
}

// The offset of the first byte that shares a bit with `mask`.
std::optional<size_t> first_overlap(std::string_view mask, std::string_view bytes) {
  const size_t size = std::min(mask.size(), bytes.size());
  size_t at = 0;
  for (; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
    uint64_t left = 0;
    uint64_t right = 0;
    std::memcpy(&left, &mask[at], sizeof left);
    std::memcpy(&right, &bytes[at], sizeof right);
    if ((left & right) != 0) break;
  }
  for (; at < size; ++at) {
    if ((mask[at] & bytes[at]) != 0) return at;
  }
  return std::nullopt;
}

}  // namespace

Place locate(const TypeRef& type, size_t offset, uint8_t bits) {
  if (!type || (offset >= type->size && !type->tail)) return {fmt::format("byte {}", offset)};
  const size_t bit = (offset * 8) + (bits == 0 ? 0 : std::countr_zero(bits));
  const Found found = find_bit(*type, bit, "");
  if (found.path.empty()) {
    return {fmt::format("{}byte {}", found.is_padding() ? "the padding at " : "", offset),
            found.is_padding()};
  }
  const char* const lead = found.what == Found::What::padding_after ? "the padding after"
                           : found.what == Found::What::padding_in  ? "the padding in"
                           : found.path.starts_with('[')            ? "item"
                                                                    : "field";
  return {fmt::format("{} `{}`", lead, found.path), found.is_padding()};
}

std::optional<Place> find_stray_bits(const TypeRef& type, std::string_view bytes) {
  if (!type) return std::nullopt;
  const auto search = [&](const Type& part, size_t start) -> std::optional<Place> {
    const std::optional<size_t> at = first_overlap(part.stray_mask, bytes.substr(start));
    if (!at) return std::nullopt;
    return locate(type, start + *at, part.stray_bits_at(*at) & bytes[start + *at]);
  };
  if (auto place = search(*type, 0)) return place;
  const std::optional<Type::Tail>& tail = type->tail;
  if (!tail || tail->item->stray_mask.empty()) return std::nullopt;
  for (size_t start = tail->offset; start < bytes.size(); start += tail->item->size) {
    if (auto place = search(*tail->item, start)) return place;
  }
  return std::nullopt;
}

}  // namespace lockstep

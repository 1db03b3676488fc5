// Types, each held once, and how they combine.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <unordered_map>

#include "ir/type.h"

namespace lockstep::sema {

using ir::Integer;
using ir::TypeId;
using Shape = ir::Type::Kind;

// The type with no values: of what does not return, is not known yet, or has been reported as
// wrong. Whatever is computed from it has it too, in silence, so errors do not cascade.
inline constexpr TypeId never{4};
// What contracts compute in, for `Int` and for the sized integers, which differ in `/`.
inline constexpr TypeId wide_exact{5};
inline constexpr TypeId wide_sized{6};

// Thrown when a program passes a limit. It ends the analysis.
struct Excess {
  std::string cause;
};

struct Interval {
  Integer least = 0;
  Integer most = 0;
  bool contains(const Interval& other) const { return least <= other.least && other.most <= most; }
};

// A field whose name began with a digit would be taken for a position.
inline bool is_field_name(std::string_view name) {
  return !name.empty() && (name[0] < '0' || name[0] > '9');
}

class TypeTable {
 public:
  TypeTable();

  const ir::Type& operator[](TypeId type) const { return types_[type]; }
  bool is(TypeId type, Shape shape) const { return type != never && types_[type].kind == shape; }
  bool is_sequence(TypeId type) const { return is(type, Shape::list) || is(type, Shape::array); }
  bool is_tuple(TypeId type) const;
  bool is_loose(TypeId type) const;  // A record with named fields that no one declared.
  bool is_nullable(TypeId type) const { return type == TypeId::unit || is(type, Shape::optional); }
  bool has_holes(TypeId type) const { return facts_[type].has_holes; }  // `never` is in it.
  bool holds_owned(TypeId type) const { return facts_[type].holds_owned; }
  // A list, an array or a map of owned values, which no program may have.
  bool collects_owned(TypeId type) const;
  TypeId present(TypeId type) const;  // Without its `?`.
  Interval range_of(TypeId type) const { return {types_[type].least, types_[type].most}; }
  std::optional<uint32_t> field_index(TypeId type, std::string_view name) const;
  std::optional<uint32_t> case_index(TypeId type, std::string_view name) const;
  std::string name(TypeId type) const;  // Shortened if it is long.
  const std::map<std::string_view, TypeId>& built_in() const { return built_in_; }

  TypeId intern(ir::Type type);
  TypeId optional(TypeId element);
  TypeId list(TypeId element);
  TypeId array(TypeId element, uint32_t length);
  TypeId map(TypeId key, TypeId element);
  TypeId record(std::vector<ir::Field> fields);
  TypeId tuple(const std::vector<TypeId>& parts);
  TypeId range(Interval values);

  // What two integers are computed in.
  TypeId arithmetic(TypeId a, TypeId b) const;
  // A type that holds the values of both. It is `a` whenever that will do.
  TypeId join(TypeId a, TypeId b);
  // Whether a value can be turned into another type, perhaps with a check.
  bool converts(TypeId from, TypeId to);
  // The case of a bare sum that holds a value of `type`.
  std::optional<uint32_t> case_for(TypeId bare, TypeId type);

  std::set<std::string, std::less<>> owned_names;  // Filled before those types are interned.

 private:
  struct Facts {
    uint32_t depth = 1;
    uint64_t parts = 1;
    uint64_t values = 1;  // Like `parts`, but an array counts each element.
    bool has_holes = false;
    bool holds_owned = false;
    std::unordered_map<std::string_view, uint32_t> fields;
    std::unordered_map<std::string_view, uint32_t> cases;
  };

  Facts facts_of(const ir::Type& type) const;
  TypeId join_anew(TypeId a, TypeId b);
  std::optional<TypeId> merge(TypeId a, TypeId b);
  std::optional<TypeId> merge_records(TypeId a, TypeId b);
  std::optional<TypeId> merge_with_map(TypeId record, TypeId map);
  bool converts_anew(TypeId from, TypeId to);
  bool converts_record(TypeId from, TypeId to);

  ir::Types types_;
  ir::Table<TypeId, Facts> facts_;
  std::map<ir::Type, TypeId> ids_;
  std::map<std::string_view, TypeId> built_in_;
  std::map<std::pair<TypeId, TypeId>, TypeId> joins_;
  std::map<std::pair<TypeId, TypeId>, bool> conversions_;
};

}  // namespace lockstep::sema

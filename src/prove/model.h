#pragma once

#include "program/codec.h"
#include "prove/layout.h"

namespace lockstep::proving {

// The terms that a Model needs values for, to tell what those in `roots` stand for.
Value terms_to_watch(const Terms& terms, const Value& roots);

// Turns the solver's numbers into values of the language. Where they say nothing, or what no value
// can be, it picks one that fits the type.
class Model {
 public:
  Model(const Terms& terms, const ir::Types& types, const Layout& layout,
        std::map<Term, Integer> values);

  Integer number_of(Term term) const;
  Datum datum_of(ir::TypeId type, const Value& value);
  // Each key and then its value.
  std::vector<Datum> entries_of(const Shape& shape, Integer handle);
  std::vector<Datum> elements_of(ir::TypeId element, Integer handle, size_t first_leaf,
                                 std::optional<Integer> count);

 private:
  using Numbers = std::vector<Integer>;
  using Table = std::map<Numbers, Integer>;

  Datum datum_at(ir::TypeId id, std::span<const Integer> leaves);
  Datum entry_at(ir::TypeId element, const Numbers& place, size_t first_leaf);
  std::optional<Integer> applied(Op op, Integer number, uint16_t bits, const Numbers& arguments);
  Integer length_of(Integer handle);
  const std::string& text_of(Integer handle);
  std::string invent_text(Integer handle);

  const Terms& terms_;
  const ir::Types& types_;
  const Layout& layout_;
  std::map<Term, Integer> values_;
  std::map<std::tuple<Op, Integer, uint16_t>, Table> functions_;
  std::map<Integer, std::string> texts_ = {{0, ""}};
  size_t names_ = 0;
  Integer room_ = 200'000;  // For elements, entries and characters.
};

}  // namespace lockstep::proving

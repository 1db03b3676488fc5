#include "flow/samples.h"

#include <fmt/core.h>

#include <algorithm>

#include "flow/layout.h"
#include "flow/scalars.h"

namespace lockstep {

namespace {

using Data = std::vector<Datum>;
using TypeKind = ir::Type::Kind;

constexpr uint32_t max_varied_elements = 64;  // The elements of a longer array are all the same.
constexpr ir::Integer max_length = 1000;
// Of lists and maps, and of whatever has too many parts for a Spread. Deeper ones stay empty.
constexpr uint32_t max_depth = 3;

const Spread& part_of(const Spread& whole, size_t index) {
  return whole.parts.empty() ? whole : whole.parts[index];
}

class Sampler {
 public:
  Sampler(const ir::Program& program, const Flow& flow, const Sampling& sampling)
      : program_(program), flow_(flow), sampling_(sampling) {}

  Data of(ir::TypeId id, const Spread& spread, bool matters) {
    const ir::Type& type = program_.types[id];
    const bool deepens =
        type.kind == TypeKind::list || type.kind == TypeKind::map ||
        (spread.parts.empty() && type.kind != TypeKind::record && !flow::parts_of(type).empty());
    matters &= spread.matters;
    if (matters && deepens && depth_ == max_depth) {
      tried = Combinations::singles;
      matters = false;
    }
    depth_ += matters && deepens;
    Data all = by_kind(id, spread, matters);
    depth_ -= matters && deepens;
    return all;
  }

  Combinations tried = Combinations::all;

 private:
  Data by_kind(ir::TypeId id, const Spread& spread, bool matters) {
    const ir::Type& type = program_.types[id];
    Data all;
    switch (type.kind) {
      case TypeKind::boolean: all = {{.number = 0}, {.number = 1}}; break;
      case TypeKind::integer:
        for (const auto number : flow::integer_samples(flow_, sampling_, type, spread.kinship)) {
          all.push_back({.number = number});
        }
        break;
      case TypeKind::text:
        for (auto& text : flow::text_samples(program_, flow_, sampling_, type, spread.kinship)) {
          all.push_back({.text = std::move(text)});
        }
        break;
      case TypeKind::record:
      case TypeKind::array: return of_product(id, spread, matters);
      case TypeKind::sum: return of_sum(type, spread, matters);
      default: return matters ? of_container(type, spread) : Data(1);
    }
    if (!matters) all.resize(1);
    return all;
  }

  // Records and arrays within each other are one product, so that pairs are pairs of leaves.
  Data of_product(ir::TypeId id, const Spread& spread, bool matters) {
    std::vector<Data> columns;
    add_columns(id, spread, matters, columns);
    Data all = combine(columns);
    for (Datum& row : all) {
      auto next = row.items.begin();
      row = assemble(id, next);
    }
    return all;
  }

  void add_columns(ir::TypeId id, const Spread& spread, bool matters, std::vector<Data>& columns) {
    const ir::Type& type = program_.types[id];
    if (type.kind == TypeKind::record) {
      for (size_t index = 0; index < type.fields.size(); ++index) {
        add_columns(type.fields[index].type, part_of(spread, index), matters, columns);
      }
    } else if (type.kind == TypeKind::array) {
      if (type.length > max_varied_elements && matters && part_of(spread, 0).matters) {
        tried = Combinations::singles;
      }
      for (uint32_t index = 0; index < varied_elements(type); ++index) {
        add_columns(type.element, part_of(spread, 0), matters, columns);
      }
    } else {
      columns.push_back(of(id, spread, matters));
    }
  }

  static uint32_t varied_elements(const ir::Type& array) {
    return array.length > max_varied_elements ? 1 : array.length;
  }

  Datum assemble(ir::TypeId id, Data::iterator& next) const {
    const ir::Type& type = program_.types[id];
    if (type.kind != TypeKind::record && type.kind != TypeKind::array) return std::move(*next++);
    Datum whole;
    for (const ir::Field& field : type.fields) whole.items.push_back(assemble(field.type, next));
    for (uint32_t index = 0; index < varied_elements(type); ++index) {
      whole.items.push_back(assemble(type.element, next));
    }
    if (type.length > max_varied_elements) whole.items.resize(type.length, Datum(whole.items[0]));
    return whole;
  }

  // Each result has an item from each column.
  Data combine(const std::vector<Data>& columns) {
    std::vector<size_t> sizes;
    sizes.reserve(columns.size());
    for (const Data& column : columns) sizes.push_back(column.size());
    const Product chosen = product(sizes, sampling_.most);
    tried = std::max(tried, chosen.tried);
    Data all(chosen.rows.size());
    for (size_t row = 0; row < all.size(); ++row) {
      for (size_t column = 0; column < columns.size(); ++column) {
        all[row].items.push_back(columns[column][chosen.rows[row][column]]);
      }
    }
    return all;
  }

  Data of_sum(const ir::Type& type, const Spread& spread, bool matters) {
    size_t part = 0;
    const auto add = [&](const std::vector<ir::Field>& fields, std::vector<Data>& columns) {
      for (const ir::Field& field : fields) {
        columns.push_back(of(field.type, part_of(spread, part++), matters));
      }
    };
    std::vector<Data> shared;
    add(type.fields, shared);
    Data all;
    for (size_t number = 0; number < (matters ? type.cases.size() : 1); ++number) {
      std::vector<Data> columns = shared;
      add(type.cases[number].fields, columns);
      for (Datum& row : combine(columns)) {
        row.number = number;
        all.push_back(std::move(row));
      }
    }
    return all;
  }

  Data of_container(const ir::Type& type, const Spread& spread) {
    if (type.kind == TypeKind::map) return of_map(type, spread);
    const Data elements = of(type.element, part_of(spread, 0), true);
    Data all(1);
    append(all, combine({elements}));
    if (type.kind == TypeKind::optional) return all;
    append(all, combine({elements, elements}));
    for (const size_t length : long_lengths(spread)) {
      for (const Datum& element : elements | std::views::take(2)) {
        all.push_back({.items = Data(length, element)});
      }
    }
    return all;
  }

  Data of_map(const ir::Type& type, const Spread& spread) {
    Data keys = sorted(type.key, of(type.key, part_of(spread, 0), true));
    if (keys.size() < 2) keys = many_keys(type.key, 1, std::move(keys));
    const Data values = of(type.element, part_of(spread, 1), true);
    Data all(1);
    append(all, combine({keys, values}));
    Data pairs = combine({keys, values, keys, values});
    std::erase_if(pairs, [&](const Datum& pair) {
      return encode(program_.types, type.key, pair.items[0]) >=
             encode(program_.types, type.key, pair.items[2]);
    });
    append(all, std::move(pairs));
    for (const size_t length : long_lengths(spread)) {
      if (keys.size() < length) keys = many_keys(type.key, length, std::move(keys));
      if (keys.size() < length) break;
      Datum& map = all.emplace_back();
      for (const Datum& key : keys | std::views::take(length)) {
        map.items.insert(map.items.end(), {key, values[0]});
      }
    }
    return all;
  }

  // As many as it can of `count`.
  Data many_keys(ir::TypeId id, size_t count, Data keys) const {
    const ir::Type& type = program_.types[id];
    const ir::Integer first = std::max(type.least, std::min<ir::Integer>(0, type.most - count + 1));
    for (size_t index = 0; index < count; ++index) {
      if (type.kind == TypeKind::text) keys.push_back({.text = fmt::format("k{}", index + 1)});
      if (type.kind == TypeKind::integer && first + index <= type.most) {
        keys.push_back({first + index});
      }
    }
    return sorted(id, std::move(keys));
  }

  // With none twice.
  Data sorted(ir::TypeId type, Data values) const {
    std::map<std::string, Datum> ordered;
    for (Datum& value : values) ordered[encode(program_.types, type, value)] = value;
    values.clear();
    for (auto& [bytes, value] : ordered) values.push_back(std::move(value));
    return values;
  }

  std::set<size_t> long_lengths(const Spread& spread) const {
    std::set<size_t> all;
    for (const ir::Integer length : flow_.kinships[spread.kinship].lengths) {
      for (const ir::Integer near : {length - 1, length, length + 1}) {
        if (near > 2 && near <= max_length + 1) all.insert(near);
      }
    }
    return all;
  }

  static void append(Data& all, Data more) { std::ranges::move(more, std::back_inserter(all)); }

  const ir::Program& program_;
  const Flow& flow_;
  const Sampling& sampling_;
  uint32_t depth_ = 0;
};

}  // namespace

std::vector<Datum> samples(const ir::Program& program, const Flow& flow, const Sampling& sampling,
                           ir::TypeId type, const Input& input, Combinations* tried) {
  Sampler sampler(program, flow, sampling);
  Data all = sampler.of(type, input.spread, input.matters);
  if (tried != nullptr) *tried = std::max(*tried, sampler.tried);
  return all;
}

Input all_parameters(const FunctionFlow& function) {
  Input all;
  for (const Input& parameter : function.parameters) {
    all.spread.parts.push_back(parameter.spread);
    all.spread.parts.back().matters &= parameter.matters;
  }
  return all;
}

}  // namespace lockstep

#include <algorithm>
#include <random>

#include "flow/samples.h"

namespace lockstep {

namespace {

using Row = std::vector<uint32_t>;

// Pairs may take this many times the rows that were asked for, or those of the largest part.
constexpr size_t pair_allowance = 16;
// Rows are added at random only up to this many indexes in all.
constexpr size_t max_filled = 100'000;

size_t prime_from(size_t least) {
  for (size_t number = std::max<size_t>(least, 2);; ++number) {
    size_t divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) return number;
  }
}

class Subset {
 public:
  explicit Subset(std::span<const size_t> sizes) : sizes_(sizes) {}

  template <class Index>
  void add(const Index& index_of) {
    Row row(sizes_.size());
    for (size_t part = 0; part < row.size(); ++part) row[part] = index_of(part) % sizes_[part];
    if (seen_.insert(row).second) rows.push_back(std::move(row));
  }

  // Orthogonal arrays: modulo a prime, `x + y * a` and `x + y * b` take every pair of values if `a`
  // and `b` differ. Each block takes them from one digit of the parts' numbers. The largest part
  // is `y` itself, so that it may be larger than the prime.
  void add_pairs(size_t largest, size_t prime) {
    for (size_t unit = 1; unit < sizes_.size(); unit *= prime) {
      for (size_t y = 0; y < (unit == 1 ? std::max(sizes_[largest], prime) : prime); ++y) {
        for (size_t x = 0; x < prime; ++x) {
          add([&](size_t part) { return part == largest ? y : (x + y * (part / unit)) % prime; });
        }
      }
    }
  }

  std::vector<Row> rows;

 private:
  std::span<const size_t> sizes_;
  std::set<Row> seen_;
};

std::vector<Row> every_row(std::span<const size_t> sizes, size_t count) {
  std::vector<Row> rows(count, Row(sizes.size()));
  for (size_t index = 0; index < count; ++index) {
    size_t rest = index;
    for (size_t part = sizes.size(); part-- > 0; rest /= sizes[part]) {
      rows[index][part] = rest % sizes[part];
    }
  }
  return rows;
}

}  // namespace

Product product(std::span<const size_t> sizes, size_t most) {
  double count = 1;
  for (const size_t size : sizes) count *= static_cast<double>(size);
  const auto varying = std::ranges::count_if(sizes, [](size_t size) { return size > 1; });
  if (count <= static_cast<double>(most) || varying < 2) return {every_row(sizes, count)};

  const size_t largest = std::ranges::max_element(sizes) - sizes.begin();
  size_t second = 0;
  for (size_t part = 0; part < sizes.size(); ++part) {
    if (part != largest) second = std::max(second, sizes[part]);
  }
  const bool has_room = sizes[largest] * second <= pair_allowance * std::max(most, sizes[largest]);
  if (has_room && varying == 2) return {every_row(sizes, count)};

  Subset subset(sizes);
  if (has_room) {
    subset.add_pairs(largest, prime_from(second));
  } else {
    for (size_t index = 0; index < sizes[largest]; ++index) {
      subset.add([&](size_t) { return index; });
    }
  }
  // The room that is left goes to combinations of more parts. The standard fixes this sequence.
  std::mt19937 random;
  for (size_t row = subset.rows.size(); row < std::min(most, max_filled / sizes.size()); ++row) {
    subset.add([&](size_t) { return random(); });
  }
  return {std::move(subset.rows), has_room ? Combinations::pairs : Combinations::singles};
}

}  // namespace lockstep

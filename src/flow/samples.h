// The values that a search tries for an input.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "flow/flow.h"
#include "program/codec.h"

namespace lockstep {

struct Sampling {
  uint32_t ids = 2;       // Ids that are compared with each other get at least two.
  bool extremes = false;  // Also the least and the most of `Int` and of sized types.
  // By kinship.
  std::map<uint32_t, std::set<std::string>> more_texts;
  std::map<uint32_t, std::set<ir::Integer>> more_numbers;
  size_t most = 2000;  // Combinations, past which some are left out.
};

// Which combinations of several parts' values are tried. A report must mention all but the first.
enum class Combinations : uint8_t {
  all,
  pairs,    // Any two values of two parts occur together.
  singles,  // Each value of each part occurs.
};

// Never empty, with no value twice, and the plainest first. Raises `*tried` if it leaves
// combinations out. To combine a function's parameters leaf by leaf, pass `Function::parameters`
// and `all_parameters`.
std::vector<Datum> samples(const ir::Program& program, const Flow& flow, const Sampling& sampling,
                           ir::TypeId type, const Input& input, Combinations* tried = nullptr);

Input all_parameters(const FunctionFlow& function);

struct Product {
  std::vector<std::vector<uint32_t>> rows;  // An index for each part. The first row is all zeros.
  Combinations tried = Combinations::all;
};

// Combines parts that have `sizes` values, none of them 0. Past `most` rows it gives a fixed
// subset, which is longer than `most` only if it must be.
Product product(std::span<const size_t> sizes, size_t most);

// For a report: `0, 1, 999..1001`, or `"a", "b"`, or the first few and `and 40 more`.
std::string samples_text(const ir::Types& types, ir::TypeId type, std::span<const Datum> values);

}  // namespace lockstep

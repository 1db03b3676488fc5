#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace lockstep {

// The gate's lists of symbols are words with one space between them.
inline std::vector<std::string_view> words_of(std::string_view list) {
  std::vector<std::string_view> words;
  for (size_t start = 0; start < list.size(); start += words.back().size() + 1) {
    words.push_back(list.substr(start, list.find(' ', start) - start));
  }
  return words;
}

// A word that ends in `*` stands for every name that begins so.
inline bool matches(std::string_view name, std::string_view word) {
  return word.ends_with('*') ? name.starts_with(word.substr(0, word.size() - 1)) : name == word;
}

inline bool is_listed(std::string_view name, std::string_view list) {
  return std::ranges::any_of(words_of(list), [&](auto word) { return matches(name, word); });
}

}  // namespace lockstep

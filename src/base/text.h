#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace lockstep {

// "1,234,567", in every locale.
std::string grouped(uint64_t number);

// "1 crash", "2 crashes". An empty `plural` means the singular with an s.
std::string counted(uint64_t number, std::string_view singular, std::string_view plural = {});

std::string joined(std::span<const std::string> words, std::string_view separator = ", ");

// How many letters must be added, removed or replaced to turn one into the other.
size_t edit_distance(std::string_view a, std::string_view b);

// "unknown property `agrement`; did you mean `agreement`?", or the known names if none is near.
std::string unknown_name(std::string_view what, std::string_view name,
                         std::span<const std::string> known);

// With control characters escaped, so that a user's text stays on its line.
std::string printable(std::string_view text);

// A whole decimal number in [least, most]. Throws an Error that names `what`.
int64_t parse_integer(std::string_view what, std::string_view text, int64_t least, int64_t most);

}  // namespace lockstep

#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

// What the text of a source or header names, whether or not the preprocessor gets there.
struct Mentions {
  std::set<std::string> quoted_headers;
  std::set<std::string> angled_headers;
  std::set<std::string> bugs;
  // It names a file through a macro or to the assembler, so the lists above are not complete.
  bool hides_files = false;
};

Mentions scan_source(std::string_view text);

// The prerequisites of the rule that a compiler writes for -MD.
std::vector<std::string> parse_make_rule(std::string_view text);

}  // namespace lockstep

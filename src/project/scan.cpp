#include "project/scan.h"

#include <algorithm>
#include <functional>

namespace lockstep {
namespace {

constexpr std::string_view blanks = " \t";
constexpr std::string_view spaces = " \t\r\n";

void skip(std::string_view& text, std::string_view letters) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(letters)));
}

bool take(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

// Gives the line up to each occurrence, without its blanks, and all the text after it.
void for_each_occurrence(std::string_view text, std::string_view word,
                         const std::function<void(std::string_view, std::string_view)>& visit) {
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const size_t line_start = text.rfind('\n', at) + 1;
    std::string before(text.substr(line_start, at - line_start));
    std::erase_if(before,
                  [](char letter) { return blanks.find(letter) != std::string_view::npos; });
    visit(before, text.substr(at + word.size()));
  }
}

// Covers #include, #include_next, __has_include and __has_include_next.
void note_header(std::string_view before, std::string_view after, Mentions& mentions) {
  take(after, "_next");
  skip(after, blanks);
  const bool is_test = before.ends_with("__has_") && before != "#define__has_" && take(after, "(");
  skip(after, blanks);
  const bool quoted = take(after, "\"");
  if (quoted || take(after, "<")) {
    const std::string_view name = after.substr(0, after.find_first_of(quoted ? "\"\n" : ">\n"));
    (quoted ? mentions.quoted_headers : mentions.angled_headers).emplace(name);
  } else if (is_test || before == "#") {
    mentions.hides_files = true;
  }
}

void note_bug(std::string_view before, std::string_view after, Mentions& mentions) {
  skip(after, spaces);
  if (before == "#define" || !take(after, "(")) return;
  skip(after, spaces);
  mentions.bugs.emplace(after.substr(0, after.find_first_of(") \t\r\n")));
}

}  // namespace

Mentions scan_source(std::string_view text) {
  take(text, "\xEF\xBB\xBF");
  Mentions mentions;
  for_each_occurrence(text, "include",
                      [&](auto before, auto after) { note_header(before, after, mentions); });
  for_each_occurrence(text, "LOCKSTEP_BUG",
                      [&](auto before, auto after) { note_bug(before, after, mentions); });
  for (const std::string_view directive : {".incbin", ".include \\\""}) {
    if (text.find(directive) != std::string_view::npos) mentions.hides_files = true;
  }
  return mentions;
}

std::vector<std::string> parse_make_rule(std::string_view text) {
  text.remove_prefix(text.find(':') + 1);
  std::vector<std::string> names(1);
  while (!text.empty()) {
    if (take(text, "\\\n") || take(text, " ") || take(text, "\n")) {
      names.emplace_back();
      continue;
    }
    if (text.starts_with("\\ ") || text.starts_with("\\#") || text.starts_with("$$")) {
      text.remove_prefix(1);
    }
    names.back() += text.front();
    text.remove_prefix(1);
  }
  std::erase(names, "");
  return names;
}

}  // namespace lockstep

#include "emit/code.h"

#include <algorithm>

#include "base/text.h"

namespace lockstep::emit {
namespace {

// Deeper lines are not indented further, so that the text grows no faster than the code.
constexpr int most_indents = 24;

// In printable ASCII, with no trigraph and no pair that opens or closes a comment.
std::string escaped(std::string_view text, bool in_comment) {
  std::string result;
  char last = 0;
  for (const char byte : text) {
    const bool pairs = (last == '?' && byte == '?') ||
                       (in_comment && last != byte && (last == '*' || last == '/') &&
                        (byte == '*' || byte == '/'));
    if (byte == '\n') {
      result += "\\n";
    } else if (byte < ' ' || byte > '~') {
      result += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
    } else {
      if (pairs || (!in_comment && (byte == '"' || byte == '\\'))) result += '\\';
      result += byte;
    }
    last = byte;
  }
  return result;
}

}  // namespace

std::string call_of(std::string_view function, const std::vector<std::string>& arguments) {
  return fmt::format("{}({})", function, joined(arguments));
}

std::string literal(std::string_view text) { return '"' + escaped(text, false) + '"'; }

std::string comment(std::string_view text) { return "/* " + escaped(text, true) + " */"; }

void Code::add_text(std::string_view text) {
  for (size_t first = 0; first <= text.size();) {
    const size_t end = std::min(text.find('\n', first), text.size());
    lines_.push_back({std::string(text.substr(first, end - first)), place});
    first = end + 1;
  }
}

void Code::append(Code other) { std::ranges::move(other.lines_, std::back_inserter(lines_)); }

void Code::place_all(Span span) {
  for (Line& line : lines_) line.place = span;
}

std::string Code::render(const Sources& sources, std::string_view name) const {
  std::string text;
  size_t written = 0;
  size_t line_start = 0;
  int depth = 0;
  // Where the C compiler takes the next line to be.
  std::string_view file = name;
  size_t number = 1;
  for (const auto& [line, from] : lines_) {
    std::string_view wanted_file = name;
    size_t wanted = written + 1;
    if (from) {
      const std::vector<uint32_t>& starts = sources[from->file].line_starts;
      wanted_file = sources[from->file].label;
      wanted = std::ranges::upper_bound(starts, from->begin) - starts.begin();
    }
    const bool is_label = line.ends_with(":;");
    const bool is_empty = line.empty() || (line == "}" && depth > 1) || line == "} else {";
    // Statements from one line share one, which saves a directive.
    if (from && file == wanted_file && number == wanted + 1 && text.ends_with(";\n") &&
        line.ends_with(';') && !is_label && !line.starts_with('}') &&
        text.size() - line_start + line.size() < line_width) {
      text.back() = ' ';
      text += line + '\n';
      continue;
    }
    if (!is_empty && (file != wanted_file || number != wanted)) {
      number = from ? wanted : wanted + 1;
      text += fmt::format("#line {}{}\n", number,
                          file == wanted_file ? "" : " " + literal(wanted_file));
      file = wanted_file;
      ++written;
    }
    if (line.starts_with('}')) --depth;
    line_start = text.size();
    if (!line.empty()) text.append(2 * std::clamp(depth - is_label, 0, most_indents), ' ');
    text += line + '\n';
    if (line.ends_with('{')) ++depth;
    ++written;
    ++number;
  }
  return text;
}

}  // namespace lockstep::emit

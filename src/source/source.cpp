#include "source/source.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace lockstep {
namespace {

// Of a longer line, only this much on either side of the span is shown.
constexpr size_t context_bytes = 100;

bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

size_t characters_in(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

// With each tab as four spaces, so that carets line up in any terminal.
std::string shown(std::string_view text) {
  std::string spaced;
  for (const char byte : text) spaced.append(byte == '\t' ? 4 : 1, byte == '\t' ? ' ' : byte);
  return printable(spaced);
}

}  // namespace

uint32_t Sources::add(const std::filesystem::path& path, std::string_view bytes) {
  if (bytes.size() > max_source_bytes) {
    throw Error(fmt::format("`{}` has {} bytes; the limit for a source file is {}", path.string(),
                            grouped(bytes.size()), grouped(max_source_bytes)));
  }
  SourceFile& file = files_.emplace_back();
  file.path = std::filesystem::absolute(path).lexically_normal();
  file.label = file.path.lexically_proximate(files_.front().path.parent_path());
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  file.text.reserve(bytes.size());
  file.line_starts = {0};
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == '\r' && bytes.substr(at + 1).starts_with('\n')) continue;
    file.text += bytes[at] == '\r' ? '\n' : bytes[at];
    if (file.text.back() == '\n') file.line_starts.push_back(file.text.size());
  }
  return files_.size() - 1;
}

std::string_view Sources::text_of(Span span) const {
  return std::string_view(files_[span.file].text).substr(span.begin, span.end - span.begin);
}

Position Sources::position_of(Span span) const {
  const std::vector<uint32_t>& starts = files_[span.file].line_starts;
  const uint32_t line = std::ranges::upper_bound(starts, span.begin) - starts.begin();
  const size_t before = characters_in(text_of({span.file, starts[line - 1], span.begin}));
  return {line, static_cast<uint32_t>(before + 1)};
}

std::string Sources::place_of(Span span) const {
  const auto [line, column] = position_of(span);
  return fmt::format("{}:{}:{}", files_[span.file].label, line, column);
}

std::string Sources::excerpt(Span span, std::string_view label) const {
  const std::string_view text = files_[span.file].text;
  const uint32_t line = position_of(span).line;
  const size_t line_start = files_[span.file].line_starts[line - 1];
  const size_t line_end = std::min(text.find('\n', span.begin), text.size());
  size_t first = span.begin - std::min(span.begin - line_start, context_bytes);
  size_t last = std::min(line_end, span.begin + 2 * context_bytes);
  while (first < span.begin && continues_character(text[first])) ++first;
  while (last < line_end && continues_character(text[last])) ++last;

  const std::string lead =
      (first > line_start ? "…" : "") + shown(text.substr(first, span.begin - first));
  const std::string marked =
      shown(text.substr(span.begin, std::min<size_t>(span.end, last) - span.begin));
  const size_t margin = std::to_string(line).size();
  return fmt::format(
      "{0:{1}}--> {2}\n{0:{1}} |\n{3} | {4}{5}{6}\n{0:{1}} | {0:{7}}{0:^<{8}}{9}{10}\n", "", margin,
      printable(place_of(span)), line, lead, shown(text.substr(span.begin, last - span.begin)),
      last < line_end ? "…" : "", characters_in(lead), std::max<size_t>(characters_in(marked), 1),
      label.empty() ? "" : " ", printable(label));
}

}  // namespace lockstep

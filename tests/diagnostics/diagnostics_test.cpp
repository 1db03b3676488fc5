// Each fixtures/CODE.lks, or CODE.variant.lks, must give a diagnostic with that code, and exactly
// the text in the .txt beside it. With LOCKSTEP_UPDATE=1 in the environment, that is rewritten.
#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

#include "base/files.h"
#include "sema/sema.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> files_in(std::string_view folder) {
  return {fs::directory_iterator(fs::path(LOCKSTEP_SOURCE_DIR) / folder), {}};
}

std::set<fs::path> fixtures() {
  std::set<fs::path> all = files_in("tests/diagnostics/fixtures");
  std::erase_if(all, [](const fs::path& path) { return path.extension() != ".lks"; });
  return all;
}

std::string text_of(const Analysis& analysis) {
  return to_text(analysis.sources, analysis.diagnostics);
}

std::optional<std::string> read_as_from_windows(const fs::path& path) {
  if (!fs::is_regular_file(path)) return std::nullopt;
  std::string bytes = "\xef\xbb\xbf";
  for (const char byte : read_file(path)) bytes += byte == '\n' ? "\r\n" : std::string(1, byte);
  return bytes;
}

// The first argument of each call of `error` or `warning`, where that is a string.
std::set<std::string> codes_in(const std::string& source) {
  std::set<std::string> codes;
  for (const std::string_view call : {"error(", "warning("}) {
    for (size_t at = source.find(call); at != std::string::npos; at = source.find(call, at + 1)) {
      const size_t quote = source.find_first_not_of(" \n", at + call.size());
      if (source[quote] != '"' || source[at - 1] == '_') continue;
      codes.insert(source.substr(quote + 1, source.find('"', quote + 1) - quote - 1));
    }
  }
  return codes;
}

TEST(Diagnostics, AreAsRecorded) {
  for (const fs::path& path : fixtures()) {
    SCOPED_TRACE(path.filename());
    const Analysis analysis = analyse({path}, {});
    const fs::path recorded = fs::path(path).replace_extension(".txt");
    if (std::getenv("LOCKSTEP_UPDATE") != nullptr) write_file(recorded, text_of(analysis));
    EXPECT_EQ(text_of(analysis), fs::exists(recorded) ? read_file(recorded) : "");

    const std::string code = path.stem().stem();
    EXPECT_NE(std::ranges::count(analysis.diagnostics.all, code, &Diagnostic::code), 0);
    for (const Diagnostic& each : analysis.diagnostics.all) EXPECT_NE(each.fix, "") << each.code;
  }
}

TEST(Diagnostics, AreTheSameWithCrlfAndAByteOrderMark) {
  for (const fs::path& path : fixtures()) {
    EXPECT_EQ(text_of(analyse({path}, {.read = read_as_from_windows})),
              text_of(analyse({path}, {})));
  }
}

TEST(Diagnostics, EachCodeHasAFixture) {
  std::set<std::string> produced;
  for (const fs::path& path : fixtures()) {
    const Analysis analysis = analyse({path}, {});
    for (const Diagnostic& each : analysis.diagnostics.all) produced.insert(each.code);
  }
  std::set<std::string> written;
  for (const char* folder : {"src/syntax", "src/sema"}) {
    for (const fs::path& path : files_in(folder)) written.merge(codes_in(read_file(path)));
  }
  for (const std::string& code : written) {
    EXPECT_TRUE(produced.contains(code)) << "no fixture gives `" << code << "`";
  }
  // Otherwise a code could hide from the scan.
  for (const std::string& code : produced) {
    EXPECT_TRUE(written.contains(code)) << "`" << code << "` is not written in a call";
  }
}

}  // namespace
}  // namespace lockstep

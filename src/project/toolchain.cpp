#include "project/toolchain.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <iomanip>
#include <sstream>

#include "base/error.h"
#include "project/facts.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

// PATH is among them because it picks the assembler, the linker, and what a wrapper script runs.
constexpr const char* variables_read[] = {"PATH",
                                          "CPATH",
                                          "C_INCLUDE_PATH",
                                          "CPLUS_INCLUDE_PATH",
                                          "GCC_EXEC_PREFIX",
                                          "COMPILER_PATH",
                                          "LIBRARY_PATH",
                                          "LD_RUN_PATH",
                                          "SOURCE_DATE_EPOCH",
                                          "CCC_OVERRIDE_OPTIONS"};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_executable(const fs::path& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, ignored);
}

// Absolute, since the compiler runs in another folder. Links stay: clang++ is one, to clang.
std::optional<fs::path> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_executable(name) ? std::optional(fs::absolute(name)) : std::nullopt;
  }
  std::istringstream folders(variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (const fs::path path = fs::path(folder) / name; is_executable(path)) {
      return fs::absolute(path);
    }
  }
  return std::nullopt;
}

std::string first_word(const std::string& text) {
  std::string word;
  std::istringstream(text) >> std::quoted(word);
  return word;
}

}  // namespace

Compiler::Compiler(FileKind language) : variable_(language == FileKind::c ? "CC" : "CXX") {
  const std::string said = variable(variable_);
  if (is_executable(said)) {
    words_ = {said};
  } else {
    std::istringstream text(said);
    for (std::string word; text >> std::quoted(word);) words_.push_back(word);
  }
  if (words_.empty()) words_ = {language == FileKind::c ? "cc" : "c++"};
  if (const auto program = find_program(words_[0])) {
    words_[0] = *program;
    installed_ = true;
  }
}

const std::vector<std::string>& Compiler::words() const {
  if (!installed_) {
    throw Error(fmt::format("cannot find the compiler `{}`; install gcc and g++, or set {}",
                            words_[0], variable_));
  }
  return words_;
}

std::filesystem::path Compiler::library_file(const std::string& name) const {
  Command command = {.words = words()};
  command.words.push_back(fmt::format("-print-file-name=lib{}.a", name));
  const std::string output = run_process(command).output;
  std::filesystem::path file = output.substr(0, output.find('\n'));
  if (!file.has_parent_path()) {
    throw Error(fmt::format(
        "the compiler finds no `lib{0}.a`; install its package, such as lib{0}-dev, or add its "
        "folder to LIBRARY_PATH",
        name));
  }
  return file;
}

Fields Compiler::identity() const {
  Fields fields = words_;
  // Any word may be the real compiler, as in "ccache gcc".
  for (const std::string& word : words_) {
    if (const auto program = find_program(word)) fields.push_back(stamp_of(*program));
  }
  for (const char* name : variables_read) fields.push_back(variable(name));
  return fields;
}

std::vector<std::string> common_flags(bool sanitize) {
  std::vector<std::string> flags = {"-O2",   "-g", "-fPIC",        "-fno-semantic-interposition",
                                    "-pipe", "-I", header_folder()};
  if (sanitize) {
    flags.insert(flags.end(), {"-O1", "-fsanitize=address,undefined", "-fsanitize-recover=address",
                               "-fsanitize-undefined-trap-on-error", "-fno-sanitize=vptr"});
  }
  return flags;
}

Command probe_command(Command compiler_with_flags, FileKind language) {
  Command command = std::move(compiler_with_flags);
  command.words.insert(command.words.end(), {"-w", "-E", "-dM", "-v", "-x",
                                             language == FileKind::c ? "c" : "c++", "/dev/null"});
  command.environment = {"LC_ALL=C"};
  return command;
}

Probe parse_probe(const Finished& finished, const fs::path& folder) {
  constexpr std::string_view missing = "ignoring nonexistent directory ";
  Probe probe;
  bool in_list = false;
  std::istringstream errors(finished.errors);
  for (std::string line; std::getline(errors, line) && line != "End of search list.";) {
    if (line.ends_with("search starts here:")) {
      in_list = true;
    } else if (line.starts_with(missing) && line.size() > missing.size() + 2) {
      const size_t start = missing.size() + 1;
      probe.search_folders.push_back(folder / line.substr(start, line.size() - start - 1));
    } else if (line.starts_with(' ') && in_list) {
      probe.search_folders.push_back(folder / line.substr(1));
    } else if (line.starts_with(' ') && is_executable(first_word(line))) {
      probe.programs.push_back(fs::absolute(first_word(line)));
    }
  }
  std::istringstream macros(finished.output);
  for (std::string line; std::getline(macros, line);) {
    if (line.starts_with("#define LOCKSTEP_BUG_")) {
      probe.bug_macros.push_back(first_word(line.substr(line.find(' '))));
    }
  }
  return probe;
}

std::string failure_text(std::string_view what, const Finished& finished) {
  std::string words = finished.output + finished.errors;
  words.erase(words.find_last_not_of('\n') + 1);
  if (words.empty()) words = fmt::format("the compiler ended with status {}", finished.exit_code);
  return fmt::format("cannot {}:\n{}", what, words);
}

std::string identity_of(const std::string& name) {
  return stamp_of(find_program(name).value_or(""));
}

fs::path header_folder() {
  std::error_code problem;
  const fs::path wanted =
      fs::read_symlink("/proc/self/exe", problem).parent_path().parent_path() / "include";
  if (!fs::exists(wanted / "lockstep/core.h", problem)) {
    throw Error(
        fmt::format("Lockstep's headers are not in `{}`; install the program with `cmake "
                    "--install`, or link to it instead of copying it",
                    wanted.string()));
  }
  return fs::canonical(wanted);
}

fs::path sanitizer_runtime() {
  utsname machine = {};
  uname(&machine);
  const Compiler compiler(FileKind::c);
  // Clang's own come first, since clang also finds gcc's.
  for (const std::string& name : {fmt::format("libclang_rt.asan-{}.so", machine.machine),
                                  std::string("libclang_rt.asan.so"), std::string("libasan.so")}) {
    Command command{.words = compiler.words()};
    command.words.push_back("-print-file-name=" + name);
    const std::string output = run_process(command).output;
    const fs::path path = output.substr(0, output.find('\n'));
    if (path.is_absolute() && fs::exists(path)) return fs::canonical(path);
  }
  throw Error(
      fmt::format("`{}` has no shared AddressSanitizer runtime; install libasan for gcc, or "
                  "libclang-rt-dev for clang",
                  compiler.words()[0]));
}

}  // namespace lockstep

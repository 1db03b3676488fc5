#include "project/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "project/manifest.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view manifest_name = "lockstep.toml";

fs::file_status existing_status(const fs::path& path) {
  std::error_code problem;
  const fs::file_status status = fs::status(path, problem);
  if (problem) fail_to("read", path, problem.value());
  return status;
}

// The file itself may be a link, and keeps its name, as it would for the compiler.
fs::path in_canonical_folder(const fs::path& file) {
  return fs::canonical(fs::absolute(file).parent_path()) / file.filename();
}

std::optional<fs::path> manifest_named_by(const fs::path& input) {
  if (!fs::is_directory(existing_status(input))) {
    return input.extension() == ".toml" ? std::optional(input) : std::nullopt;
  }
  std::error_code problem;
  if (!fs::exists(input / manifest_name, problem) && !problem) {
    throw Error(fmt::format(
        "the folder `{}` has no {}; name the source files instead, or write one that says "
        "`sources = [\"model.c\"]`",
        input.string(), manifest_name));
  }
  return input / manifest_name;
}

}  // namespace

FileKind kind_of(const fs::path& file) {
  static const std::map<fs::path, FileKind> kinds = {{".c", FileKind::c},
                                                     {".cpp", FileKind::cpp},
                                                     {".cc", FileKind::cpp},
                                                     {".cxx", FileKind::cpp},
                                                     {".o", FileKind::object},
                                                     {".a", FileKind::archive},
                                                     {".so", FileKind::shared_object}};
  const auto found = kinds.find(file.extension());
  if (found == kinds.end()) {
    throw Error(fmt::format("`{}` is not a .c, .cpp, .cc, .cxx, .o, .a or .so file",
                            file.filename().string()));
  }
  return found->second;
}

void add_file(Project& project, const fs::path& file) {
  const FileKind kind = kind_of(file);
  if (!fs::is_regular_file(existing_status(file))) {
    throw Error(fmt::format("`{}` is not a regular file", file.string()));
  }
  for (const fs::path& other : project.files) {
    if (fs::equivalent(file, other)) {
      throw Error(fmt::format("`{}` is named twice", file.filename().string()));
    }
    if (kind == FileKind::shared_object || kind_of(other) == FileKind::shared_object) {
      throw Error("a shared object is used as it is, so it must be the only input");
    }
  }
  project.files.push_back(in_canonical_folder(file));
}

std::string label_of(const Project& project, const fs::path& file) {
  return file.lexically_proximate(project.folder);
}

void check_bug_name(std::string_view name) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) ||
      !std::ranges::all_of(name, fits)) {
    throw Error(fmt::format(
        "`{}` cannot name a planted bug: a name is a C identifier, as in LOCKSTEP_BUG(lost_vote)",
        name));
  }
}

void check_flag(std::string_view flag) {
  if (flag.starts_with("-M") || flag.starts_with("-Wp,-M") || flag.starts_with("-o") ||
      flag == "-E" || flag == "-S") {
    throw Error(
        fmt::format("leave out the flag `{}`: Lockstep decides what the compiler writes", flag));
  }
}

Project read_project(const std::vector<std::string>& inputs) {
  if (inputs.empty()) {
    throw Error(
        fmt::format("no input: name a folder that holds {}, or source files", manifest_name));
  }
  Project project;
  for (const std::string& input : inputs) {
    if (const auto manifest = manifest_named_by(input)) {
      if (inputs.size() > 1) {
        throw Error(fmt::format("`{}` names a whole project, so it must be the only input", input));
      }
      project.folder = in_canonical_folder(*manifest).parent_path();
      project.has_manifest = true;
      read_manifest(*manifest, project);
    } else {
      add_file(project, input);
      project.folder = project.files.front().parent_path();
    }
  }
  return project;
}

}  // namespace lockstep

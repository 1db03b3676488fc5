#include "project/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "project/manifest.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view manifest_name = "lockstep.toml";
constexpr std::string_view soma_name = "soma.toml";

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

bool is_present(const fs::path& file) {
  std::error_code problem;
  return fs::exists(file, problem) || problem;
}

std::optional<fs::path> manifest_named_by(const fs::path& input) {
  if (!fs::is_directory(existing_status(input))) {
    return input.extension() == ".toml" ? std::optional(input) : std::nullopt;
  }
  for (const std::string_view name : {manifest_name, soma_name}) {
    if (is_present(input / name)) return input / name;
  }
  throw Error(fmt::format(
      "the folder `{}` has no {}; name the source files instead, or write one that says "
      "`sources = [\"model.c\"]`",
      input.string(), manifest_name));
}

void add_language_files(Project& project) {
  std::set<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(project.folder)) {
    // Editors keep their locks and backups under hidden names.
    if (is_language(file) && !file.filename().native().starts_with('.')) files.insert(file);
  }
  for (const fs::path& file : files) add_file(project, file);
}

Project read_whole_project(const fs::path& manifest) {
  Project project{.folder = in_canonical_folder(manifest).parent_path(), .has_manifest = true};
  const fs::path soma = manifest.parent_path() / soma_name;
  if (manifest != soma) read_manifest(manifest, project);
  if ((project.files.empty() || is_program(project)) && is_present(soma)) {
    read_soma_manifest(soma, project);
  }
  if (project.files.empty()) add_language_files(project);
  if (project.files.empty()) {
    throw Error(
        manifest == soma
            ? fmt::format("there is no .lks, .cell or .omg file beside `{}`", soma.string())
            : fmt::format(R"({}:1: `sources` is missing; start with `sources = ["model.c"]`)",
                          manifest.string()));
  }
  if (!is_program(project) && !project.brief.place.empty()) {
    throw Error(fmt::format(
        "{}: `verify` is about the lifecycles of cells; a C or C++ model lists its own properties",
        project.brief.place));
  }
  return project;
}

// The named files, with the manifests in `folder` that are about the first of them.
Project with_manifests(const Project& named, const fs::path& folder) {
  Project project{.folder = named.folder};
  const fs::path manifest = folder / manifest_name;
  project.has_manifest = is_present(manifest) && read_manifest(manifest, project, named.files[0]);
  for (const fs::path& file : named.files) {
    const auto is_same = [&](const fs::path& other) { return fs::equivalent(file, other); };
    if (std::ranges::none_of(project.files, is_same)) add_file(project, file);
  }
  if (is_present(folder / soma_name)) {
    read_soma_manifest(folder / soma_name, project);
    project.has_manifest = true;
  }
  return project;
}

}  // namespace

bool is_language(const fs::path& file) {
  const fs::path extension = file.extension();
  return extension == ".lks" || extension == ".cell" || extension == ".omg";
}

bool is_program(const Project& project) {
  return !project.files.empty() && is_language(project.files.front());
}

FileKind kind_of(const fs::path& file) {
  if (is_language(file)) return FileKind::language;
  static const std::map<fs::path, FileKind> kinds = {{".c", FileKind::c},
                                                     {".cpp", FileKind::cpp},
                                                     {".cc", FileKind::cpp},
                                                     {".cxx", FileKind::cpp},
                                                     {".o", FileKind::object},
                                                     {".a", FileKind::archive},
                                                     {".so", FileKind::shared_object}};
  const auto found = kinds.find(file.extension());
  if (found == kinds.end()) {
    throw Error(
        fmt::format("`{}` is not a .c, .cpp, .cc, .cxx, .o, .a, .so, .lks, .cell or .omg file",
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
    if (is_language(file) != is_language(other)) {
      throw Error(fmt::format("`{}` cannot be combined with `{}`: only one is in the language",
                              file.filename().string(), other.filename().string()));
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
      return read_whole_project(*manifest);
    }
    add_file(project, input);
  }
  project.folder = project.files.front().parent_path();
  return is_program(project) ? with_manifests(project, fs::path(inputs[0]).parent_path()) : project;
}

}  // namespace lockstep

#pragma once

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "project/project.h"

namespace lockstep {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

inline std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

// A project folder and a cache of its own, both with names that a shell or a makefile would mangle.
class Workspace : public testing::Test {
 protected:
  Workspace() {
    fs::create_directories(folder);
    set_variable("LOCKSTEP_CACHE", cache);
    set_variable("CC", "gcc");
    set_variable("CXX", "g++");
  }

  ~Workspace() override {
    for (const auto& [name, value] : variables_before_) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
  }

  void set_variable(const std::string& name, const std::string& value) {
    const char* before = std::getenv(name.c_str());
    variables_before_.emplace(name, before ? std::optional<std::string>(before) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }

  void write(const fs::path& name, std::string_view text) const {
    fs::create_directories((folder / name).parent_path());
    write_file(folder / name, text);
  }

  void write_script(const fs::path& name, const std::string& text) const {
    write(name, "#!/bin/sh\n" + text + "\n");
    fs::permissions(folder / name, fs::perms::owner_all);
  }

  void run(const std::vector<std::string>& words) const {
    const Finished finished = run_process({.words = words, .folder = folder});
    ASSERT_EQ(finished.exit_code, 0) << finished.errors;
  }

  Build build(const std::vector<std::string>& names, const BuildOptions& options = {}) const {
    std::vector<std::string> inputs;
    inputs.reserve(names.size());
    for (const std::string& name : names) inputs.push_back(folder / name);
    Project project = read_project(inputs);
    project.flags.insert(project.flags.end(), flags.begin(), flags.end());
    return build_project(project, options);
  }

  std::string build_error(const std::vector<std::string>& names, const BuildOptions& options = {}) {
    return error_of([&] { build(names, options); });
  }

  // Calls the build's `int answer(void)`.
  static int answer(const Build& build) {
    void* const library = dlopen(build.library.c_str(), RTLD_NOW);
    if (library == nullptr) throw Error(dlerror());
    const int value = reinterpret_cast<int (*)()>(dlsym(library, "answer"))();
    dlclose(library);
    return value;
  }

  const TemporaryFolder root;
  const fs::path folder = fs::canonical(root.path()) / "modèle $1 #2";
  const fs::path cache = fs::canonical(root.path()) / "my cache";
  std::vector<std::string> flags;

 private:
  std::map<std::string, std::optional<std::string>> variables_before_;
};

}  // namespace lockstep

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "project/project.h"

namespace lockstep {

enum class FileKind : uint8_t { c, cpp, object, archive, shared_object, language };

// Judged by the name. Throws an Error for a file that is no kind of input.
FileKind kind_of(const std::filesystem::path& file);

inline bool is_source(FileKind kind) { return kind == FileKind::c || kind == FileKind::cpp; }

bool is_language(const std::filesystem::path& file);

// Throws an Error if the file is missing, repeated, or cannot be combined with the others.
void add_file(Project& project, const std::filesystem::path& file);

// How messages name a file of the project.
std::string label_of(const Project& project, const std::filesystem::path& file);

// Throws an Error unless `name` can follow LOCKSTEP_BUG_ in the name of a macro.
void check_bug_name(std::string_view name);

// Throws an Error for a flag that would redirect the compiler's output or its list of headers.
void check_flag(std::string_view flag);

}  // namespace lockstep

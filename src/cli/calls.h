// Calls of a program, in the words of a terminal.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "cli/commands.h"
#include "project/project.h"
#include "runtime/runtime.h"
#include "sema/sema.h"

namespace lockstep {

// SOURCE may be several files. It leaves in `words` those that follow.
Project take_project(std::span<const std::string>& words);

Identity caller_of(const RunOptions& options);

// Where the data is: in the folder `data`, or else beside the source.
std::filesystem::path store_of(const Project& project, const std::optional<std::string>& data);

// The handler, function or machine that a user means by "name" or "Cell.name". A handler hides a
// function. Throws an Error that lists the choices.
ir::FunctionId function_named(const ir::Program& program, const std::string& name);

// From a handler's name and its arguments. An Error gives the signature.
Submission read_call(const ir::Program& program, std::span<const std::string> words);

// Has the shell run `command` for the answer. Throws an Error if there is no command.
std::string ask_command(const Analysis& analysis, const std::optional<std::string>& command,
                        const OutsideCall& question, const std::function<bool()>& is_unwanted = {});

// "invalid transition: ..."
std::string failure_words(std::string kind, std::string_view detail);

}  // namespace lockstep

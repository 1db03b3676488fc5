#include <fmt/core.h>

#include "base/text.h"
#include "cli/calls.h"
#include "cli/program.h"
#include "cli/terminal.h"

namespace lockstep {

int run_migrate(Arguments& arguments) try {
  LoadedProgram loaded(read_project(arguments.inputs), arguments.build);
  const std::filesystem::path file = store_of(loaded.project, arguments.run.data);
  if (!exists(file)) throw Error(fmt::format("there is no store at `{}`", file.string()));
  loaded.load();
  const std::unique_ptr<Journal> journal = open_sqlite_journal(file);
  Runtime runtime(loaded.analysis.program, loaded.entries, *journal);
  Transaction transaction(*journal);
  const Changes changes = runtime.adopt();
  const bool is_dry = arguments.named.contains("dry-run");
  if (!is_dry) transaction.commit();
  for (const auto& [words, count] : changes) print(fmt::format("{}: {}\n", words, grouped(count)));
  print(changes.empty() ? "the data fits the source as it is\n"
        : is_dry        ? "the data can be migrated; this was a dry run, so nothing was changed\n"
                        : "the store is migrated\n");
  return 0;
} catch (const UpgradeRefused& refusal) {
  fmt::print(stderr, "error: {}\n", refusal.what());
  return 1;
} catch (const Exhausted& limit) {
  throw Error(limit.what());
}

}  // namespace lockstep

#pragma once

#include <map>
#include <optional>
#include <string>

#include "journal/journal.h"

namespace lockstep {

// What compiled code reads a journal through. That code trusts its bytes, so this throws an Error
// for any that are not of their slot's type.
class CheckedReader : public StoreReader {
 public:
  CheckedReader(const ir::Program& program, Journal& journal);

  std::optional<std::string> get(std::string_view key) override;
  std::optional<std::string> next_key(std::string_view prefix, std::string_view after) override;

  // The last id whose state was looked up, which is the one that a refusal is most likely about.
  std::optional<std::string> last_instance;

 private:
  const ir::Slot& slot_of(std::string_view key) const;
  void check(const ir::Slot& slot, ir::TypeId type, std::string_view bytes) const;

  const ir::Types& types_;
  Journal& journal_;
  std::map<std::string_view, const ir::Slot*> slots_;
};

}  // namespace lockstep

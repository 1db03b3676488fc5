#pragma once

#include <lockstep/program.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/program.h"

namespace lockstep {

// A compiled program, loaded.
struct Entries {
  lockstep_entry* program = nullptr;
  lockstep_entry* checks = nullptr;  // Null if there are none.
};

// The stored data that a call starts from.
class StoreReader {
 public:
  virtual ~StoreReader() = default;
  virtual std::optional<std::string> get(std::string_view key) = 0;
  // The least key above `after` that begins with `prefix`.
  virtual std::optional<std::string> next_key(std::string_view prefix, std::string_view after) = 0;
};

// An absent value is an erased key.
using Writes = std::map<std::string, std::optional<std::string>, std::less<>>;

class MemoryStore : public StoreReader {
 public:
  std::optional<std::string> get(std::string_view key) override;
  std::optional<std::string> next_key(std::string_view prefix, std::string_view after) override;
  void apply(const Writes& writes);

  std::map<std::string, std::string, std::less<>> entries;
};

struct Invocation {
  ir::FunctionId function = {};
  std::string_view arguments;
  std::optional<std::string_view> frame;
  std::string_view answer;
  StoreReader* store = nullptr;   // Null is an empty one.
  StoreReader* before = nullptr;  // For `old`.
  // These may be null, and may throw.
  std::function<std::optional<std::string>(ir::OutsideId, std::string_view arguments)> ask;
  std::function<void(lockstep_note, ir::CheckId, std::string_view text)> note;
};

struct Act {
  lockstep_act_kind kind = LOCKSTEP_MOVE;
  uint32_t subject = 0;
  uint32_t from = 0;
  uint32_t to = 0;
  int64_t delay_ms = 0;
  std::string data;
  bool operator==(const Act&) const = default;
};

// A `lockstep_result` that owns its bytes.
struct Returned {
  lockstep_status status = LOCKSTEP_DONE;
  ir::CheckId check = {};
  ir::OutsideId outside = {};
  ir::FunctionId machine = {};
  uint32_t state = 0;
  std::string value;
  std::string frame;
  std::string kind;
  std::string detail;
  std::vector<Act> acts;
  Writes writes;  // Only what differs from the store. None unless it is done.
  bool operator==(const Returned&) const = default;
};

// The host of compiled code, for the checker and for production alike. It changes no store. One
// thread at a time may use it.
class Invoker {
 public:
  // Scratch memory is filled with `junk`, if there is any, before the program sees it.
  Invoker(const ir::Program& program, Entries entries, std::optional<uint8_t> junk = {});
  ~Invoker();

  // Throws Exhausted past the limit on memory, and whatever the store or a callback throws.
  Returned invoke(const Invocation& invocation);

 private:
  struct Host;
  std::unique_ptr<Host> host_;
};

}  // namespace lockstep

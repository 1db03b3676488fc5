#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/runner.h"
#include "hosted/serving.h"

namespace lockstep::hosted {

// A node's memory after a step, as packed images.
struct Remains {
  std::string real;    // As the step left it.
  std::string merged;  // Less what was forgotten, and with its blocks in their canonical order.
  std::string key;     // Empty unless the model has its own.
};

// Runs the steps of a hosted model, each in the memory of its node. There may be one in a process,
// and one thread at a time may use it.
class Lodger final : public Guest {
 public:
  explicit Lodger(const Model& model);

  // Runs a step from a packed image. There are `remains` for each run that has no fault.
  std::span<const Run> run(Runner& runner, Call call, std::string_view image);

  std::vector<Remains> remains;

 private:
  // What one side left.
  struct Captured {
    Memory real;
    Memory trimmed;  // After `forget`.
    std::string key;
  };

  void enter(Side side, lockstep_context& context, char* state,
             const lockstep_event& event) override;
  void leave(Side side, Run& run) override;

  char* lay_out(uint64_t address, std::string_view bytes) const;
  void capture(Memory& memory);
  std::optional<Fault> settle();

  const Model& model_;
  const HostedObject& object_;
  Heap heap_;
  Visit visit_;
  Memory before_;
  std::array<Captured, 2> sides_;
};

}  // namespace lockstep::hosted

#pragma once

#include "search/space.h"

namespace lockstep {

// Expands each world on the real code, under the determinism gate, with no cache.
class PlainExpander : public Expander {
 public:
  PlainExpander(Space& space, Machine& machine) : space_(space), machine_(machine) {}

  void expand(std::span<const uint64_t> keys, KeyList& successors, Expansion& expansion) override;
  void evaluate(std::span<const uint64_t> keys, std::span<const Check> checks, uint64_t* answers,
                std::vector<Finding>& findings) override;

  // Expands the world at `index` of a batch. Returns false if the rest of the batch must wait.
  bool expand_one(Key key, uint32_t index, KeyList& successors, Expansion& expansion);

 private:
  Space& space_;
  Machine& machine_;
};

}  // namespace lockstep

#include "prove/prove.h"

#include <algorithm>
#include <future>

#include "base/resources.h"
#include "ir/rules.h"
#include "prove/verifier.h"

namespace lockstep {
namespace proving {
namespace {

// Starting z3 takes as long as a few functions do.
constexpr size_t functions_for_each_thread = 8;

bool is_entered_from_outside(const ir::Function& function) {
  return !is_part_of_caller(function) || is_rule(function) ||
         (function.kind == ir::Function::Kind::handler &&
          function.caller != ir::Function::Caller::nobody);
}

class Prover {
 public:
  Prover(const ir::Program& program, const Sources& sources, const ProofCache& cache)
      : survey_(program), shared_{cache} {
    std::vector<ir::FunctionId> functions;
    for (uint32_t index = 0; index < program.properties.size(); ++index) {
      const ir::Property& property = program.properties[index];
      if (property.kind > ir::Property::Kind::every_step) continue;
      uses_[index] = survey_.slots_of(property.function);
      if (property.kind == ir::Property::Kind::every_step) continue;
      kept_.insert(index);
      functions.push_back(property.function);
    }
    for (const ir::FunctionId id : program.functions.ids()) {
      if (is_entered_from_outside(program.functions[id])) functions.push_back(id);
    }
    processes_.resize(
        std::min<size_t>(usable_cores(), 1 + functions.size() / functions_for_each_thread));
    for (const ir::FunctionId id : functions) {
      Solver solver(shared_, processes_[verifiers_.size() % processes_.size()],
                    program.name + '\n' + full_name(program, id));
      verifiers_.emplace_back(survey_, sources, uses_, id, std::move(solver));
    }
  }

  Proofs run() {
    drop_doubted_properties();
    std::vector<Proofs> parts(verifiers_.size());
    for_each_verifier([&](size_t at) { parts[at] = verifiers_[at].finish(kept_); });
    Proofs proofs{.trouble = shared_.trouble};
    std::set<ir::CheckId> contradictions;
    for (Proofs& part : parts) {
      std::ranges::move(part.obligations, std::back_inserter(proofs.obligations));
      contradictions.insert(part.contradictions.begin(), part.contradictions.end());
      proofs.reused += part.reused;
    }
    proofs.contradictions.assign(contradictions.begin(), contradictions.end());
    add_borrowed(proofs.obligations);
    proofs.reused = std::min(proofs.reused, proofs.obligations.size());
    for (Obligation& each : proofs.obligations) {
      if (proofs.trouble.empty() || each.result != Obligation::Result::undecided) continue;
      each.advice = "it needs the solver: " + proofs.trouble;
    }
    std::ranges::stable_sort(proofs.obligations, {}, &Obligation::span);
    return proofs;
  }

 private:
  // Each verifier keeps to one thread and its process.
  void for_each_verifier(const std::function<void(size_t)>& work) {
    const auto share = [&](size_t first) {
      for (size_t at = first; at < verifiers_.size(); at += processes_.size()) work(at);
    };
    std::vector<std::future<void>> others;
    while (others.size() + 1 < processes_.size()) {
      others.push_back(std::async(std::launch::async, share, others.size() + 1));
    }
    share(0);
    for (auto& other : others) other.get();
  }

  // What remains is inductive: true at first, and kept by every handler given all of it.
  void drop_doubted_properties() {
    for (size_t before = 0; !kept_.empty() && kept_.size() != before;) {
      before = kept_.size();
      std::vector<Properties> doubts(verifiers_.size());
      for_each_verifier([&](size_t at) { doubts[at] = verifiers_[at].doubts(kept_); });
      for (const Properties& some : doubts) {
        for (const uint32_t index : some) kept_.erase(index);
      }
    }
  }

  // Only those that say something new: how a caller can make an unproved check fail.
  void add_borrowed(std::vector<Obligation>& obligations) {
    std::set<ir::CheckId> unproved;
    for (const Obligation& each : obligations) {
      if (each.check && each.result != Obligation::Result::proved) unproved.insert(*each.check);
    }
    for (const Verifier& verifier : verifiers_) {
      for (const Obligation& each : verifier.borrowed) {
        if (each.candidate && unproved.contains(*each.check)) obligations.push_back(each);
      }
    }
  }

  const Survey survey_;
  Shared shared_;
  std::map<uint32_t, SlotUse> uses_;
  Properties kept_;
  std::deque<std::optional<Z3>> processes_;
  std::deque<Verifier> verifiers_;
};

}  // namespace
}  // namespace proving

Proofs prove(const ir::Program& program, const Sources& sources, const ProofCache& cache) {
  const Stopwatch watch;
  Proofs proofs = proving::Prover(program, sources, cache).run();
  proofs.seconds = watch.seconds();
  return proofs;
}

}  // namespace lockstep

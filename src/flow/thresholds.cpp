// Constants go forward to the comparisons, with each input taken as 0. There each side's values
// become thresholds of the other, and go back to the inputs with the arithmetic undone.
#include <algorithm>
#include <deque>
#include <unordered_map>

#include "flow/passes.h"

namespace lockstep::flow {

namespace {

using ir::Integer;
using ir::Operator;

constexpr size_t max_per_node = 32;
constexpr size_t max_derived_per_node = 8;
constexpr Integer max_magnitude = Integer{1} << 64;

struct Estimate {
  Integer number = 0;
  bool is_derived = false;
  bool has_cycled = false;  // It has been changed by a step that repeats, as a counter's does.
  bool is_guessed = false;  // No constant of the program has gone into it.
};

std::vector<Integer> times(Integer left, Integer right) {
  Integer product = 0;
  if (__builtin_mul_overflow(left, right, &product)) return {};
  return {product};
}

// A shift is a product or a quotient. A factor that is an input is best taken as 1.
std::pair<Operator, Integer> simplified(Operator kind, Integer right) {
  if (kind == Operator::add || kind == Operator::subtract) return {kind, right};
  if (kind != Operator::shift_left && kind != Operator::shift_right) {
    return {kind, right == 0 ? 1 : right};
  }
  return {kind == Operator::shift_left ? Operator::multiply : Operator::divide,
          Integer{1} << std::clamp<Integer>(right, 0, 63)};
}

std::vector<Integer> results(Operator operation, Integer left, Integer operand) {
  const auto [kind, right] = simplified(operation, operand);
  switch (kind) {
    case Operator::add: return {left + right};
    case Operator::subtract: return {left - right};
    case Operator::multiply: return times(left, right);
    case Operator::divide: return {left / right};
    default: return {left % right};
  }
}

std::vector<Integer> left_operands(Operator operation, Integer result, Integer operand) {
  const auto [kind, right] = simplified(operation, operand);
  switch (kind) {
    case Operator::add: return {result - right};
    case Operator::subtract: return {result + right};
    case Operator::multiply: return {result / right};
    case Operator::remainder: return {result};
    default: break;
  }
  // Many dividends give one quotient, and the comparison may turn at either end of them.
  std::vector<Integer> ends = times(result, right);
  if (right != 1 && !ends.empty()) ends.push_back(ends[0] + (ends[0] < 0 ? -right : right));
  return ends;
}

std::vector<Integer> right_operands(Operator kind, Integer result, Integer left) {
  switch (kind) {
    case Operator::add:
    case Operator::multiply: return left_operands(kind, result, left);
    case Operator::subtract: return {left - result};
    case Operator::divide: return results(kind, left, result);
    default: return {};
  }
}

// A bounded set of estimates for each node, and those that have not yet been passed on.
struct Estimates {
  void add(Node node, const Estimate& estimate) {
    if (estimate.number > max_magnitude || estimate.number < -max_magnitude) return;
    std::vector<Estimate>& all = at[node];
    const bool is_known = std::ranges::any_of(all, [&](const Estimate& old) {
      return old.number == estimate.number && old.is_guessed <= estimate.is_guessed &&
             old.is_derived <= estimate.is_derived;
    });
    if (is_known) return;
    const size_t derived = std::ranges::count(all, true, &Estimate::is_derived);
    if (estimate.is_derived ? derived < max_derived_per_node
                            : all.size() - derived < max_per_node) {
      all.push_back(estimate);
      open.emplace_back(node, estimate);
    } else if (!estimate.is_derived && !estimate.is_guessed) {
      spilled.push_back({node, estimate.number});
    }
  }

  template <class Visit>
  void drain(const Visit& visit) {
    for (; !open.empty(); open.pop_front()) visit(open.front().first, open.front().second);
  }

  std::unordered_map<Node, std::vector<Estimate>> at;
  std::deque<std::pair<Node, Estimate>> open;
  std::vector<Threshold> spilled;  // Constants that found no room, and were followed no further.
};

class ThresholdFinder {
 public:
  ThresholdFinder(const Web& web, const Marks& matters)
      : web_(web), matters_(matters), cycles_(web.graph.components(is_data)) {
    for (const Operation& operation : web.operations) {
      if (!matters[operation.result]) continue;
      for (const Node node : std::set{operation.left, operation.right, operation.result}) {
        operations_[node].push_back(&operation);
      }
    }
  }

  std::vector<Threshold> find() {
    seed_values();
    values_.drain([&](Node node, const Estimate& value) { pass_forward(node, value); });
    for (const Meeting& meeting : web_.meetings) {
      if (!meeting.compares || !matters_[meeting.gate]) continue;
      compare(meeting.left, meeting.right);
      compare(meeting.right, meeting.left);
    }
    std::vector<Threshold> all = std::move(values_.spilled);
    thresholds_.drain([&](Node node, const Estimate& threshold) {
      if (!threshold.is_guessed) all.push_back({node, threshold.number, threshold.is_derived});
      pass_back(node, threshold);
    });
    all.insert(all.end(), thresholds_.spilled.begin(), thresholds_.spilled.end());
    return all;
  }

 private:
  void seed_values() {
    for (const auto& [node, literal] : web_.literals) {
      if (literal.number && matters_[node]) values_.add(node, {*literal.number});
    }
    std::vector<Node> inputs = web_.inputs();
    for (const Edge& edge : web_.graph.edges()) {
      if (edge.link == Link::computed) inputs.push_back(edge.to);
    }
    for (const Node node : inputs) {
      if (matters_[node] && web_.type_of(node).kind == ir::Type::Kind::integer) {
        values_.add(node, {.is_guessed = true});
      }
    }
  }

  void compare(Node side, Node other) {
    for (Estimate value : values_.at[other]) {
      value.has_cycled = false;
      thresholds_.add(side, value);
    }
  }

  // Adds `numbers`, which come of `first` and `second`. A repeating step changes an estimate once.
  static void combine(Estimates& into, Node node, const std::vector<Integer>& numbers,
                      const Estimate& first, const Estimate& second, bool repeats) {
    for (const Integer number : numbers) {
      const bool changed = number != first.number;
      if (changed && repeats && first.has_cycled) continue;
      into.add(node, {.number = number,
                      .is_derived = first.is_derived || changed,
                      .has_cycled = first.has_cycled || (changed && repeats),
                      .is_guessed = first.is_guessed && (second.is_guessed || !changed)});
    }
  }

  bool repeats(const Operation& operation, Node operand) const {
    return cycles_[operand] == cycles_[operation.result];
  }

  void pass_forward(Node node, const Estimate& value) {
    for (const Edge& edge : web_.graph.out_of(node)) {
      if (is_copy(edge) && matters_[edge.to]) values_.add(edge.to, value);
    }
    for (const Operation* operation : operations_[node]) {
      if (node == operation->left) {
        for (const Estimate& right : values_.at[operation->right]) {
          compute(*operation, value, right);
        }
      }
      if (node == operation->right) {
        for (const Estimate& left : values_.at[operation->left]) compute(*operation, left, value);
      }
    }
  }

  void compute(const Operation& operation, const Estimate& left, const Estimate& right) {
    const std::vector<Integer> numbers = results(operation.kind, left.number, right.number);
    if (repeats(operation, operation.right)) {
      combine(values_, operation.result, numbers, right, left, true);
    } else {
      combine(values_, operation.result, numbers, left, right, repeats(operation, operation.left));
    }
  }

  void pass_back(Node node, const Estimate& threshold) {
    for (const Edge& edge : web_.graph.into(node)) {
      if (is_copy(edge)) thresholds_.add(edge.from, threshold);
    }
    for (const Operation* operation : operations_[node]) {
      if (node != operation->result) continue;
      for (const Estimate& right : values_.at[operation->right]) {
        combine(thresholds_, operation->left,
                left_operands(operation->kind, threshold.number, right.number), threshold, right,
                repeats(*operation, operation->left));
      }
      for (const Estimate& left : values_.at[operation->left]) {
        combine(thresholds_, operation->right,
                right_operands(operation->kind, threshold.number, left.number), threshold, left,
                repeats(*operation, operation->right));
      }
    }
  }

  const Web& web_;
  const Marks& matters_;
  std::vector<uint32_t> cycles_;
  std::unordered_map<Node, std::vector<const Operation*>> operations_;
  Estimates values_;
  Estimates thresholds_;
};

}  // namespace

std::vector<Threshold> find_thresholds(const Web& web, const Marks& matters) {
  return ThresholdFinder(web, matters).find();
}

}  // namespace lockstep::flow

// Random programs that type-check. Each assertion stands under its own value of `probe`, so that
// one that fails does not hide the next.
#include <fmt/format.h>

#include <random>

#include "prove/harness.h"

namespace lockstep::proof_tests {
namespace {

constexpr int functions = 5;
constexpr int machines = 3;
constexpr int handlers = 4;

constexpr const char* declarations = R"(
data Mark { weight: 0..3; case Dot; case Line(size: 0..9); case Ring(inner: 0..3, open: bool); }
data Bag { small: 0..9; byte: u8; flag: bool; mark: Mark; maybe: u8?; items: List<0..9>;
           table: Map<0..3, 0..9>; row: [0..9; 3]; name: String; signed: i8; wide: Int;
           grid: List<List<0..9>>; probe: 0..15; }
boundary fn sense(limit: 0..9) -> 0..9 ensures result <= limit
boundary machine Bag::shake(&mut self) -> bool
ensures self.small == old(self.small) && self.probe == old(self.probe) && (result implies self.flag)
)";

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  std::string program() {
    std::string text = declarations;
    for (; made_ < functions; ++made_) text += function();
    for (int index = 0; index < machines; ++index) text += machine(index);
    return text + cell();
  }

 private:
  enum class Place : uint8_t { function, machine, handler };

  int below(int count) { return static_cast<int>(random_() % count); }
  std::string one_of(std::initializer_list<const char*> forms) {
    return forms.begin()[below(forms.size())];
  }

  // Fills in each capital that follows a dollar. `@` is the bag.
  std::string expand(const std::string& form, int depth) {
    std::string text;
    for (size_t at = 0; at < form.size(); ++at) {
      if (form[at] == '@') {
        text += place_ == Place::machine ? "self" : "bag";
      } else {
        text += form[at] == '$' ? part(form[++at], depth - 1) : std::string(1, form[at]);
      }
    }
    return text;
  }

  std::string part(char which, int depth) {
    switch (which) {
      case 'N': return number(depth);
      case 'V': return number(0);
      case 'C': return condition(depth);
      case 'B': return block(depth);
      case 'L': return loop_body(depth);
      case 'K': return std::to_string(below(10));
      case 'D':
        return "(" + expand(one_of({"clamp($N, 0, 9)", "clamp($N, 0, 9)", "$N"}), depth) +
               " as Digit)";
      case 'I': return expand(one_of({"@.mark.weight", "(clamp($V, 0, 3) as Key)", "1"}), 0);
      case 'R': return one_of({"==", "!=", "<", "<=", ">", ">=", "<=", ">="});
      case 'F': return "f" + std::to_string(below(made_));
      case 'S': return place_ == Place::handler ? one_of({"id", "other", "\"root\""}) : "id";
      case 'X': return one_of({"x", "y"});
      default: return std::to_string(probes_++ % 16);
    }
  }

  std::string number(int depth) {
    if (place_ == Place::handler && below(3) == 0) {
      return expand(one_of({"((stock.get($S) ?? 0) as Int)", "(level as Int)", "len(stock)",
                            "len(log)", "((held.get($S) ?? 0) as Int)"}),
                    0);
    }
    if (depth <= 0 || below(3) == 0) {
      return expand(
          one_of({"x", "y", "x", "y", "(a as Int)", "$K", "(@.small as Int)", "(@.byte as Int)",
                  "len(@.items)", "len(@.table)", "((@.maybe ?? 0) as Int)", "(@.row[1] as Int)",
                  "((@.table[$I] ?? 0) as Int)", "len(@.name)", "(@.signed as Int)"}),
          0);
    }
    return expand(
        one_of({"($N + $N)",
                "($N - $N)",
                "($V + 1)",
                "($N * $K)",
                "idiv($N, 3)",
                "($N % 4)",
                "($V >> 1)",
                "($V & 3)",
                "($V | 5)",
                "min($N, $N)",
                "(0 - $V)",
                "abs($V)",
                "(if $C { $N } else { $N })",
                "((nth(@.items, $V) ?? 0) as Int)",
                "(match @.mark { Mark::Line(s) -> s as Int, Mark::Ring(r, _) -> r + 1, _ -> $V })",
                "sum(@.items)",
                "sum(values(@.table))",
                "count(@.items, e => e > $K)",
                "index_of(@.items, @.small)",
                "idiv($V, max($V, 1))",
                "idiv($V, -3)",
                "($V % -4)",
                "($V ^ $V)",
                "($V << @.mark.weight)",
                "($V * @.mark.weight)",
                "(@.wide >> 60)",
                "len(nth(@.grid, 0) ?? @.items)"}),
        depth);
  }

  std::string condition(int depth) {
    if (depth <= 0 || below(2) == 0) {
      return expand(
          one_of({"$V $R $V", "$X $R $K", "$X != $K", "$N != $K", "$N $R $K", "$N $R $N"}), depth);
    }
    if (place_ == Place::handler && below(3) == 0) {
      return expand(
          one_of({"stock.has($S)", "is_in($S, \"busy\")", "!is_in($S, \"done\")", "id == other"}),
          0);
    }
    return expand(one_of({"($C && $C)",
                          "($C || $C)",
                          "!($C)",
                          "($C implies $C)",
                          "@.flag",
                          "!@.flag",
                          "@.mark in Mark::Line",
                          "@.maybe == ()",
                          "@.small in @.items",
                          "$I in @.table",
                          "@.name $R \"b\"",
                          "all(@.items, e => e $R $K)",
                          "any(values(@.table), e => e $R $K)",
                          "@.items == kept.items",
                          "@.table == kept.table",
                          "@.mark $R kept.mark",
                          "@.small $R kept.small",
                          "@.row == kept.row",
                          "@.byte $R kept.byte",
                          "len(@.items) $R len(kept.items)",
                          "@.flag == kept.flag"}),
                  depth);
  }

  std::string loop_body(int depth) {
    const std::string exit = expand(one_of({"", "", "if $C { break }\n", "if $C { continue }\n",
                                            "if $C { $X = $N\n break }\n"}),
                                    2);
    const std::string body = block(depth);
    return below(2) == 0 ? exit + body : body + exit;
  }

  std::string effect() {
    if (place_ == Place::machine) {
      return one_of({"$X = sense(@.small) as Int", "if self.shake() { $X = $K }"});
    }
    if (place_ == Place::function) return "if $C { return $N }";
    return one_of({"stock.set($S, $D)", "held.set($S, $N)", "stock.delete($S)", "level = $D",
                   "log.push($D)", "transition($S, \"busy\")", "transition($S, \"done\")",
                   "$X = random(4)", "require $C else No", "_shift($S, $S)", "_shift($S, $S)",
                   "if len(log) > 0 { log.delete(0) }",
                   "held.set($S, min((held.get($S) ?? 0) + 1, 6))"});
  }

  std::string statement(int depth) {
    const int kind = below(12);
    if (kind < 3) {
      return below(4) != 0 ? "if @.probe == $P { assert $C }"
                           : one_of({"if @.probe == $P { @.wide += $N }",
                                     "if @.probe == $P { @.signed /= @.signed | 1 }",
                                     "if @.probe == $P { @.signed = $N as i8 }",
                                     "if @.probe == $P { y = @.items[$V] as Int }"});
    }
    if (kind < (place_ == Place::handler ? 6 : 4)) return effect();
    if (kind == 6 && made_ > 0) {
      return place_ == Place::machine ? "$X = $F(self, $D)" : "$X = $F(&mut bag, $D)";
    }
    if (kind > 8 && depth > 0) {
      return one_of(
          {"if $C {\n$B}", "if $C {\n$B} else {\n$B}", "for i in 0..<@.small {\n$L}",
           "for item in @.items {\n$X += item as Int\n$L}", "for i in 0..<2 {\n$L}",
           "for entry in @.table {\n$X += entry.value as Int\n$L}",
           "if true {\nlet n = 0\nwhile n < a decreases 9 - n {\nn += 1\n$L}\n}",
           "if true {\nlet n = 0\nwhile n < 5 invariant $X $R $K || n > 0 {\nn += 1\n$L}\n}",
           place_ != Place::handler ? "if $C {\n$B}"
                                    : "let r = try {\n$X = $K\nrequire $C else No\n$B$X = $K\n}"});
    }
    return one_of({"$X = $N",
                   "$X += 1",
                   "$X -= $K",
                   "$X = $K",
                   "@.small = $D",
                   "@.flag = $C",
                   "@.byte = clamp($N, 0, 255) as u8",
                   "if @.byte < 200 { @.byte += 1 }",
                   "@.mark = Mark::Line($D)",
                   "@.mark = Mark::Dot",
                   "@.maybe = ()",
                   "@.maybe = @.byte",
                   "if len(@.items) < 6 { @.items.push($D) }",
                   "if len(@.items) > 1 { @.items[1] = $D }",
                   "@.items = slice(@.items, $V - 2, $V)",
                   "@.items = reverse(@.items)",
                   "@.items = sort(@.items)",
                   "@.table.set($I, $D)",
                   "@.table.delete($I)",
                   "if len(@.grid) > 0 { @.grid[0] = @.items }",
                   "@.row[abs($V) % 3] = $D",
                   "@.name = substring(@.name + \"b\", 0, 3)"});
  }

  std::string block(int depth, int most = 2) {
    std::string text;
    for (int left = 1 + below(most); left > 0; --left) {
      text += expand(statement(depth), std::max(depth, 0) + 1) + "\n";
    }
    return text;
  }

  std::string body() {
    const std::string start = expand("let x = $K\nlet y = a as Int\nlet kept = @\n", 0);
    return start + block(2, 5) +
           expand("if @.probe == $P { assert $C }\nif @.probe == $P { assert $C }\n", 2);
  }

  std::string contract() {
    return expand(
        one_of({"", "", "requires @.small < 8", "requires a > 0"}) + " " +
            one_of({"", "", "ensures result >= 0", "ensures @.small $R old(@.small)",
                    "ensures len(@.items) >= old(len(@.items))", "ensures result $R a || @.flag"}),
        0);
  }

  std::string function() {
    const std::string head =
        fmt::format("fn f{}(bag: &mut Bag, a: Digit) -> Int {}", made_, contract());
    if (below(4) != 0) return head + " {\n" + body() + expand("return $N\n}\n", 2);
    const std::string again = expand(one_of({"a - 1", "a - 1", "clamp(x, 0, 9) as Digit"}), 0);
    return fmt::format("{} decreases a {{\n{}if a > 1 {{ y = f{}(bag, {}) }}\nreturn y\n}}\n", head,
                       body(), made_, again);
  }

  // With a ranking, every way round passes the first state.
  std::string jump(int states, int least) {
    const int target = below(states);
    const std::string form =
        one_of({"a, $K", "$D, $N", "a, x", "a, y + 1", "(max(a - 1, 0) as Digit), x"});
    return fmt::format("s{}({})", target < least ? 0 : target, expand(form, 2));
  }

  std::string machine(int index) {
    place_ = Place::machine;
    const int states = 1 + below(4);
    const bool is_ranked = below(3) == 0;
    std::string text =
        fmt::format("machine Bag::m{}(&mut self, a: Digit) -> Int {} {{\nlet x = 0\nlet y = 1\n",
                    index, contract());
    text += "transition {\nself.flag -> " + jump(states, 0) + "\n";
    text += "_ -> " + jump(states, 0) + "\n}\n";
    for (int state = 0; state < states; ++state) {
      text += fmt::format(
          "state s{}(&mut self, a: Digit, x: Int) {} {} {{\nlet y = a as Int\nlet kept = self\n",
          state, expand(one_of({"", "", "", "requires x >= 0", "requires a $R $K"}), 0),
          is_ranked && (state == 0 || below(3) == 0) ? "decreases a" : "");
      text += block(1, 3);
      text += expand("if self.probe == $P { assert $C }\ntransition {\n", 2);
      for (int arms = below(3); arms > 0; --arms) {
        text += condition(1);
        text += " -> " + jump(states, is_ranked ? state + 1 : 0) + "\n";
      }
      text += expand("_ -> ($V + 0)\n}\n}\n", 1);
    }
    return text + "}\n";
  }

  std::string cell() {
    place_ = Place::handler;
    std::string text = expand(R"(type Digit = 0..9
type Key = 0..3
cell Shop {
memory { stock: Map<String, Digit>
held: Map<String, Int>
level: Digit
log: List<Digit>
invariant held >= 0 && held <= 9 }
state job { initial: idle
idle -> busy -> done
done -> busy }
on _shift(from: String, to: String) {
require (held.get(from) ?? 0) > 0 else Empty
held.set(from, (held.get(from) ?? 0) - 1)
held.set(to, (held.get(to) ?? 0) + 1)
}
)",
                              0);
    for (int index = 0; index < 5; ++index) {
      text += expand(
          fmt::format("property p{}(id: String, other: String): ", index) +
              one_of({"always (stock.get($S) ?? 0) <= $K", "always (held.get($S) ?? 0) <= 6",
                      "always sum(held.values) <= $K", "always level <= $K",
                      "always len(log) <= $K", "always is_in($S, \"busy\") implies stock.has($S)",
                      "always !is_in($S, \"done\")", "always all(stock.values, e => e <= $K)",
                      "always all(log, e => e != $K)",
                      "always count(held.values, e => e > 0) <= len(stock)",
                      "always stock.has(id) && stock.has(other) implies id == other",
                      "every step level >= old(level)",
                      "every step sum(held.values) $R old(sum(held.values))",
                      "every step old(stock.has(id)) implies stock.has(id)"}) +
              "\n",
          0);
    }
    for (int index = 0; index < handlers; ++index) {
      text += fmt::format(
          "on h{}(id: String, other: String, a: Digit, given: Bag) {{\nlet bag = given\n{}}}\n",
          index, body());
    }
    return text + "}\n";
  }

  std::mt19937_64 random_;
  Place place_ = Place::function;
  int made_ = 0;  // Functions so far, which later code may call.
  int probes_ = 0;
};

}  // namespace

std::string random_program(uint64_t seed) { return Generator(seed).program(); }

}  // namespace lockstep::proof_tests

"""Lists are changed in place behind the language's back. A twin that always copies must agree."""
import copy
import random

from test_emit import Case

HELPERS = """
fn poke(items: &mut List<Int>, value: Int) { items[0] = value }
fn poke_and_keep(items: &mut List<Int>, value: Int) -> List<Int> {
    items[0] = value
    let kept = items
    items[0] = value + 1
    kept
}
fn poke_and_read(items: &mut List<Int>, seen: List<List<Int>>) -> Int {
    items[0] = -1
    seen[0][0]
}
machine slowly(items: &mut List<Int>, value: Int) -> List<Int> {
    items[0] = value
    transition { _ -> poking(items, items, value) }
    state poking(kept: List<Int>, own: List<Int>, value: Int) {
        own[0] = value + 1
        kept
    }
}
"""
LISTS = ["a", "b", "g[0]", "g[1]", "h[0]", "h[1]"]


def step(dice, value):
    """A statement, and Python that does the same."""
    one, other = dice.sample(LISTS, 2)
    grid, other_grid = dice.sample("gh", 2)
    return dice.choice([
        (f"{one}[0] = {value}", f"{one}[0] = {value}"),
        (f"{one}[len({one}) - 1] = {value}", f"{one}[-1] = {value}"),
        (f"{one}.push({value})", f"{one}.append({value})"),
        (f"if len({one}) > 1 {{ {one} = slice({one}, 0, -1) }}", f"{one} = {one}[:-1] or {one}"),
        (f"{one} = {other}", f"{one} = copy({other})"),
        (f"{one} = push({other}, {value})", f"{one} = {other} + [{value}]"),
        (f"{one} = slice({other}, -2, 99)", f"{one} = {other}[-2:99]"),
        (f"{one} = concat({other}, [{value}])", f"{one} = {other} + [{value}]"),
        (f"{grid} = {other_grid}", f"{grid} = copy({other_grid})"),
        (f"{grid} = [{one}, {one}]", f"{grid} = [copy({one}), copy({one})]"),
        (f"poke(&mut {one}, {value})", f"{one}[0] = {value}"),
        (f"{other} = poke_and_keep(&mut {one}, {value})",
         f"{other} = [{value}] + {one}[1:]; {one}[0] = {value + 1}"),
        (f"a.push(poke_and_read(&mut {grid}[0], {grid}))",
         f"a.append({grid}[0][0]); {grid}[0][0] = -1"),
        (f"{other} = slowly(&mut {one}, {value})", f"{one}[0] = {value}; {other} = copy({one})"),
    ])


class Sharing(Case):
    def test_random_changes_reach_no_other_variable(self):
        dice = random.Random(1)
        handlers, rules = [], []
        for number in range(12):
            twin = {"a": [1], "b": [2], "g": [[3], [4]], "h": [[5], [6]]}
            lines = [f"let {name} = {value}" for name, value in twin.items()]
            total = 0
            for turn in range(40):
                statement, python = step(dice, 10 * turn)
                exec(python, {"copy": copy.deepcopy}, twin)
                lines += [statement, "total = mix(total, a, b, g, h)"]
                for item in twin["a"] + twin["b"] + sum(twin["g"] + twin["h"], []):
                    total = (total * 31 + item + 1) % 1000003
            body = "\n".join(lines)
            handlers.append(f"on run{number}() {{ let total = 0\n{body}\nreturn total }}")
            rules.append(f"assert run{number}() == {total}")
        source = self.folder / "sharing.lks"
        source.write_text("\n".join([HELPERS, """
            fn mix(total: Int, a: List<Int>, b: List<Int>, g: List<List<Int>>, h: List<List<Int>>) {
                for items in concat([a, b], g, h) {
                    for item in items { total = (total * 31 + item + 1) % 1000003 }
                }
                total
            }
            cell Runs {""", *handlers, "} cell test Twin { rules {", *rules, "} }"]))
        self.emit(source)
        self.holds(source, "sharing", "gcc")

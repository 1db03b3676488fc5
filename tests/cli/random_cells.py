"""Seeded random cells. Each piece is made twice over: as source, and as Python that does the same.

The Python runs on a `Frame`, which holds a call's variables and a plain dictionary for the store.
"""
import operator
import random
from collections import namedtuple

Code = namedtuple("Code", "text run")
Handler = namedtuple("Handler", "name parameters body thinks sites")
Edge = namedtuple("Edge", "source target guard")
Site = namedtuple("Site", "source targets")  # None is any.

COMPARISONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne,
               ">": operator.gt, ">=": operator.ge}
TYPES = {"id": "String", "other": "String", "to": "String", "level": "0..2", "flag": "Bool",
         "amount": "Int"}
# They grow without end, and reach nothing but results.
STATISTICS = ("calls", "log")


class Refusal(Exception):
    pass


class Bug(Exception):
    pass


class Return(Exception):
    pass


class Frame:
    def __init__(self, store, variables, moves=None):
        self.store, self.variables = store, variables
        self.moves = [] if moves is None else moves

    def get(self, slot, key):
        return self.store.get((slot, self.variables[key]), 0)

    def status(self, key):
        return self.store.get(("flow", self.variables[key]), "s0")


def refuse(kind):
    raise Refusal(kind)


def block(statements):
    def run(frame):
        for statement in statements:
            statement.run(frame)
    return Code("{\n" + "".join(f"{each.text};\n" for each in statements) + "}", run)


class Cell:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.states = [f"s{index}" for index in range(self.random.randint(3, 5))]
        self.is_shared = self.chance(0.5)  # Otherwise nothing ties two ids together.
        self.limit = self.random.randint(1, 2)
        self.has_invariant = self.chance(0.5)
        self.amounts = set()  # Enough to fall on every side of each test of an `amount`.
        self.edges, self.edge_lines = [], []
        self.make_edges()
        self.helpers, self.sites = [], []
        self.helpers.append(self.handler("_help", ["id", "level"], []))
        self.handlers = self.make_handlers()
        self.properties = self.make_properties()
        self.demands = self.make_demands()

    def chance(self, odds):
        return self.random.random() < odds

    def pick(self, *options):
        return self.random.choice(options)

    def make_edges(self):
        last = len(self.states) - 1
        pairs = [(self.random.randrange(max(0, to - 2), to), to) for to in range(1, last + 1)]
        for _ in range(self.random.randint(0, 2)):
            pairs.append((self.random.randrange(last), self.random.randrange(last + 1)))
        wildcard = self.chance(0.4)
        for source, target in dict.fromkeys(pairs):
            guarded = self.chance(0.25) and not (wildcard and target == last)
            guard = self.test(["_id"]) if guarded else None
            self.edges.append(Edge(f"s{source}", f"s{target}", guard))
            self.edge_lines.append(f"s{source} -> s{target}"
                                   + (f" {{ guard {{ {guard.text} }} }}" if guard else ""))
        if wildcard:
            spared = self.pick(*self.states[:-1])
            self.edges += [Edge(source, f"s{last}", None)
                           for source in self.states[:-1] if source != spared]
            self.edge_lines.append(f"* -> s{last} except [{spared}]")

    def key(self, scope):
        return self.pick(*[name for name in scope if name in ("id", "other", "_id")])

    def number(self, scope):
        """From 0 to 2."""
        key, slot = self.key(scope), self.pick("count", "mark")
        options = [Code(f"({slot}.get({key}) ?? 0)", lambda frame: frame.get(slot, key))] * 3
        if self.is_shared:
            options.append(Code("total", lambda frame: frame.store.get(("total", None), 0)))
        if "level" in scope:
            options += [Code("level", lambda frame: frame.variables["level"])] * 3
        return self.pick(*options)

    def test(self, scope):
        key, state = self.key(scope), self.pick(*self.states)
        sign, compare = self.pick(*COMPARISONS.items())
        left, right, constant = self.number(scope), self.number(scope), self.pick(1, 1, 2)
        options = [
            Code(f"{left.text} {sign} {constant}", lambda f: compare(left.run(f), constant)),
            Code(f"{left.text} {sign} 1", lambda f: compare(left.run(f), 1)),
            Code(f"{left.text} {sign} {right.text}", lambda f: compare(left.run(f), right.run(f))),
            Code(f"mark.has({key})", lambda f: ("mark", f.variables[key]) in f.store)]
        if key != "_id":
            options.append(Code(f'get_status({key}) == "{state}"',
                                lambda f: f.status(key) == state))
        if self.is_shared:
            options.append(Code(f"len(mark) {sign} 1",
                                lambda f: compare(sum(slot == "mark" for slot, _ in f.store), 1)))
        if "other" in scope:
            options.append(Code("id != other", lambda f: f.variables["id"] != f.variables["other"]))
        if "flag" in scope:
            options += [Code("flag", lambda f: f.variables["flag"])] * 4
        if "answer" in scope:
            options += [Code('answer == "yes"', lambda f: f.variables["answer"] == "yes")] * 4
        if "amount" in scope and self.chance(0.6):
            fee, bound = self.pick(0, 7), self.pick(100, 250)
            self.amounts |= {bound - fee - 1, bound - fee, bound - fee + 1}
            return Code(f"amount + {fee} {sign} {bound}",
                        lambda f: compare(f.variables["amount"] + fee, bound))
        return self.pick(*options)

    def condition(self, scope):
        left, right = self.test(scope), self.test(scope)
        return self.pick(
            left, left, Code(f"!({left.text})", lambda f: not left.run(f)),
            Code(f"{left.text} || {right.text}", lambda f: left.run(f) or right.run(f)),
            Code(f"{left.text} && {right.text}", lambda f: left.run(f) and right.run(f)))

    def take(self, frame, instance, source, target):
        state = frame.store.get(("flow", instance), "s0")
        edges = [edge for edge in self.edges if (edge.source, edge.target) == (state, target)]
        if not edges or source not in (None, state):
            refuse("invalid_transition")
        if edges[0].guard and not edges[0].guard.run(Frame(frame.store, {"_id": instance})):
            refuse("guard_failed")
        frame.store["flow", instance] = target
        frame.moves.append((instance, state, target))

    def move(self, scope, edge=None):
        key, edge = self.key(scope), edge or self.pick(*self.edges)
        source, targets = self.pick(edge.source, None), {edge.target}
        target = Code(f'"{edge.target}"', lambda f: edge.target)
        if "to" in scope:
            source, targets, target = None, None, Code("to", lambda f: f.variables["to"])
        elif self.chance(0.15):
            test, second = self.test(scope), self.pick(*self.edges).target
            source, targets = None, {edge.target, second}
            target = Code(f'if {test.text} {{ "{edge.target}" }} else {{ "{second}" }}',
                          lambda f: edge.target if test.run(f) else second)
        self.sites.append(Site(source, targets))
        call = self.pick("transition", "transition", "_move") if source is None else "transition"
        words = [key, f'"{source}"', target.text] if source else [key, target.text]
        return Code(f"{call}({', '.join(words)})",
                    lambda f: self.take(f, f.variables[key], source, target.run(f)))

    def count_up(self, scope):
        key, limit = self.key(scope), self.limit
        text = f"count.set({key}, (count.get({key}) ?? 0) + 1)"

        def run(frame):
            if frame.get("count", key) < limit:
                frame.store["count", frame.variables[key]] = frame.get("count", key) + 1
            elif self.has_invariant:
                refuse("invariant")
        return Code(text if self.has_invariant
                    else f"if (count.get({key}) ?? 0) < {limit} {{ {text} }}", run)

    def write(self, scope):
        key, slot = self.key(scope), self.pick("count", "mark")
        value = self.pick(self.number(scope), Code("1", lambda f: 1))
        options = [
            self.count_up(scope), self.count_up(scope),
            Code(f"{slot}.delete({key})", lambda f: f.store.pop((slot, f.variables[key]), None))]
        options += [Code(f"mark.set({key}, {value.text})",
                         lambda f: f.store.update({("mark", f.variables[key]): value.run(f)}))] * 2
        if self.is_shared:
            options.append(Code(f"total = {value.text}",
                                lambda f: f.store.update({("total", None): value.run(f)})))
        return self.pick(*options)

    def statistic(self, scope):
        slot = self.pick(*STATISTICS)
        return Code("calls = calls + 1" if slot == "calls" else f"log.push({self.key(scope)})",
                    lambda f: f.store.update({(slot, None): f.store.get((slot, None), 0) + 1}))

    def requirement(self, scope):
        test, tag = self.condition(scope), self.pick("Early", "Late")
        return Code(f"require {test.text} else {tag}", lambda f: test.run(f) or refuse(tag))

    def assertion(self, scope):
        left, right = self.condition(scope), self.condition(scope)

        def run(frame):
            if not (left.run(frame) or right.run(frame)):
                raise Bug()
        return Code(f"assert ({left.text}) || ({right.text})", run)

    def early_return(self, scope):
        test = self.test(scope)

        def run(frame):
            if test.run(frame):
                raise Return(-1)
        return Code(f"if {test.text} {{ return -1 }}", run)

    def branch(self, scope):
        test, first = self.condition(scope), block([self.statement(scope)])
        second = block([self.statement(scope)] if self.chance(0.4) else [])
        return Code(f"if {test.text} {first.text} else {second.text}",
                    lambda f: (first if test.run(f) else second).run(f))

    def call(self, scope):
        if not self.helpers:
            return self.write(scope)
        key, helper, level = self.key(scope), self.helpers[0], self.pick(0, 1, 2)
        self.sites += helper.sites
        return Code(f"{helper.name}({key}, {level})", lambda f: helper.body.run(
            Frame(f.store, {"id": f.variables[key], "level": level}, f.moves)))

    def attempt(self, scope):
        tried = self.pick(self.call, self.call, self.move)(scope)
        if tried.text.startswith(("if", "total")):
            return tried
        otherwise = block([self.pick(self.write, self.move, self.statistic)(scope)])

        def run(frame):
            store, moves = dict(frame.store), len(frame.moves)
            try:
                tried.run(frame)
            except Refusal:
                frame.store.clear()
                frame.store.update(store)
                del frame.moves[moves:]
                otherwise.run(frame)
        return Code(f"let r = try {{ {tried.text} }};\nif r.error != () {otherwise.text}", run)

    def statement(self, scope):
        weights = {self.write: 30, self.branch: 14, self.statistic: 12, self.requirement: 10,
                   self.call: 8, self.attempt: 8, self.move: 6, self.early_return: 6,
                   self.assertion: 2}
        return self.random.choices(list(weights), list(weights.values()))[0](scope)

    def handler(self, name, parameters, edges, thinks=False):
        self.sites, scope = [], parameters + ["answer"] * thinks
        statements = [self.move(scope, edge) for edge in edges]
        for _ in range(self.random.randint(0 if edges else 1, 2)):
            statements.insert(self.random.randint(0, len(statements)), self.statement(scope))
        if thinks:
            statements.insert(0, Code('let answer = think("about {id}")', lambda f: f.variables[
                "answer"] is not None or refuse("think_failed")))
        result = self.pick(self.number(scope),
                           Code("calls", lambda f: f.store.get(("calls", None), 0)),
                           Code("len(log)", lambda f: f.store.get(("log", None), 0)))
        body = block([*statements, Code(f"return {result.text}", lambda f: None)])

        def run(frame):
            try:
                body.run(frame)
            except Return as early:
                return early.args[0]
            return result.run(frame)
        return Handler(name, parameters, Code(body.text, run), thinks, self.sites)

    def make_handlers(self):
        extras = ["level", "flag", "amount", "think", "", "", "", "", ""]
        extras += ["to"] * self.chance(0.3) + ["other"] * self.is_shared
        self.random.shuffle(extras)
        jobs = [[edge] for edge in self.edges[:6] if self.chance(0.9)] + [[], []]
        jobs[0] = self.edges[:1]
        return [self.handler(f"h{index}", ["id"] + [extra] * (extra in TYPES), edges,
                             extra == "think")
                for index, (edges, extra) in enumerate(zip(jobs, extras))]

    def make_properties(self):
        """By name: the form, the parameters and the condition."""
        properties = {}
        forms = ["always", "always", "sometimes", "sometimes", "always can reach"]
        for index, form in enumerate(self.random.sample(forms, self.random.randint(2, 4))):
            scope = ["id", "other"] if self.is_shared and self.chance(0.4) else ["id"]
            state, test = self.pick(*self.states[1:]), self.condition(scope)
            is_witness = form == "sometimes"
            text = f'is_in(id, "{state}") {"&&" if is_witness else "implies"} ({test.text})'
            properties[f"p{index}"] = (form, scope, Code(
                text, lambda f, s=state, t=test, w=is_witness:
                t.run(f) if f.status("id") == s else not w))
        return properties

    def make_demands(self):
        """By name: the states."""
        first, second = sorted(self.random.sample(self.states[1:], 2))
        ends = [state for state in self.states if state == self.states[-1] or all(
            edge.source != state for edge in self.edges)]
        demands = {"eventually": ends, f"before.{second}": [first],
                   f"after.{second}.never": [first], f"after.{first}.eventually": [second],
                   "never": [second], "always": self.states}
        return {name: states for name, states in demands.items()
                if self.chance(0.2 if name == "never" else 0.7)}

    def manifest(self):
        lines = ['sources = ["random.lks"]']
        for name, states in self.demands.items():
            key = name + ".requires" * name.startswith("before")
            lines.append(f"verify.{key} = {states}")
        return "\n".join(lines) + "\n"

    def source(self):
        def signature(names):
            return ", ".join(f"{name}: {TYPES[name]}" for name in names)
        return "\n".join([
            "cell Random {", "memory {", "count: Map<String, Int>", "mark: Map<String, Int>",
            "total: Int", "calls: Int", "log: List<String>",
            f"invariant count <= {self.limit}" * self.has_invariant, "}",
            "state flow {", "initial: s0", *self.edge_lines, "}",
            "on _move(id: String, to: String) { transition(id, to) }",
            "on show(id: String) { return (get_status(id), count.get(id), mark.get(id), total) }",
            *(f"on {each.name}({signature(each.parameters)}) {each.body.text}"
              for each in self.helpers + self.handlers),
            *(f"property {name}({signature(scope)}): {form} {test.text}"
              for name, (form, scope, test) in self.properties.items()), "}\n"])

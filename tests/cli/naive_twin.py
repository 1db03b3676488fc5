"""Judges a random cell as docs/verifying.md says, with plain sets, two ids and every slot."""
import itertools
from collections import defaultdict

from random_cells import STATISTICS, Bug, Frame, Refusal

IDS = ("a", "b")


def perform(handler, variables, store):
    """The new store, the result and the moves. Raises a Refusal or a Bug."""
    frame = Frame(dict(store), variables)
    return frame.store, handler.body.run(frame), frame.moves


def closure(seeds, successors):
    seen = set(seeds)
    waiting = list(seen)
    while waiting:
        for node in successors(waiting.pop()):
            if node not in seen:
                seen.add(node)
                waiting.append(node)
    return seen


def reaching(goals, edges):
    predecessors = defaultdict(list)
    for source, target in edges:
        predecessors[target].append(source)
    return closure(goals, predecessors.__getitem__)


def has_marked_cycle(edges):
    """Whether some edge (source, target, True) lies on a cycle."""
    while True:
        alive = reaching({source for source, _, marked in edges if marked},
                         [edge[:2] for edge in edges])
        kept = [edge for edge in edges if edge[1] in alive]
        if len(kept) == len(edges):
            return bool(kept)
        edges = kept


def verdict(holds):
    return "holds" if holds else "violated"


class Twin:
    def __init__(self, cell, report):
        self.cell = cell
        self.calls = [(handler, variables) for handler in cell.handlers
                      for variables in self.arguments(handler, report["values"])]
        left_out = "".join(line for line in report["bounds"] if line.startswith("left out"))
        self.births = [slot for slot in ("flow", "count", "mark")
                       if f"`Random.{slot}`" not in left_out]
        self.has_bug = False
        self.steps = {}
        self.start = frozenset()
        closure([self.start], self.expand)

    def arguments(self, handler, values):
        """What the report lists, and all that it could have missed."""
        more = {"level": [0, 1, 2], "flag": [False, True], "amount": self.cell.amounts,
                "to": self.cell.states}
        domains = {name: IDS if name not in more
                   else sorted({*values[f"{handler.name}.{name}"], *more[name]})
                   for name in handler.parameters}
        if handler.thinks:
            domains["answer"] = ("yes", "no", None)
        return [dict(zip(domains, row)) for row in itertools.product(*domains.values())]

    def expand(self, world):
        steps = self.steps[world] = set()
        store = dict(world)
        for handler, variables in self.calls:
            try:
                after, _, moves = perform(handler, variables, store)
            except Refusal:
                continue
            except Bug:
                self.has_bug = True
                continue
            for slot in STATISTICS:
                after.pop((slot, None), None)
            steps.add((frozenset(after.items()), tuple(moves)))
        return [after for after, _ in steps]

    def edges(self):
        return [(world, after) for world, steps in self.steps.items() for after, _ in steps]

    def is_born(self, world, instance):
        return any(key == instance and slot in self.births for (slot, key), _ in world)

    def moves_of(self, world, instance):
        return [move[1:] for _, moves in self.steps[world] for move in moves if move[0] == instance]

    def ever_starts(self):
        return any(source == "s0" != target for world in self.steps
                   for source, target in self.moves_of(world, IDS[0]))

    def property(self, form, scope, test):
        subjects = [dict(zip(scope, row)) for row in itertools.product(IDS, repeat=len(scope))]
        truths = [{world for world in self.steps if test.run(Frame(dict(world), subject))}
                  for subject in subjects]
        if form == "sometimes":
            return "holds" if any(truths) else "vacuous"
        if form == "always can reach":
            truths = [reaching(worlds, self.edges()) for worlds in truths]
        return verdict(all(len(worlds) == len(self.steps) for worlds in truths))

    # The two ids are alike, so one is watched.
    def deadlock_free(self, instance=IDS[0]):
        named = {edge.source for edge in self.cell.edges if edge.source != edge.target and any(
            site.source in (None, edge.source) and edge.target in (site.targets or [edge.target])
            for handler in self.cell.handlers for site in handler.sites)}
        free = {world for world in self.steps
                if dict(world).get(("flow", instance), "s0") not in named
                or not self.is_born(world, instance)
                or any(source != target for source, target in self.moves_of(world, instance))}
        return verdict(len(reaching(free, self.edges())) == len(self.steps)
                       and ("s0" not in named or self.ever_starts()))

    def progress(self, anchor, goals, instance=IDS[0]):
        """A node is a world, and whether the instance owes a visit to one of the goals."""
        waits, settles = [], set()

        def successors(node):
            for after, moves in self.steps[node[0]]:
                entered = [target for mover, _, target in moves if mover == instance]
                owes = node[1]
                for state in entered:
                    owes = state not in goals and (owes or state == anchor)
                if set(entered) & set(goals):
                    settles.add(node)
                elif node[1]:
                    waits.append((node, (after, owes), bool(entered)))
                yield after, owes
        nodes = closure([(self.start, anchor is None and "s0" not in goals)], successors)
        if anchor and not any(target == anchor for world in self.steps
                              for _, target in self.moves_of(world, instance)):
            return "vacuous"
        starts = self.ever_starts()
        settles |= {(world, owes) for world, owes in nodes
                    if not owes or (starts and not self.is_born(world, instance))}
        return verdict(reaching(settles, [edge[:2] for edge in waits]) == nodes
                       and not has_marked_cycle(waits))

    def states_from(self, state, avoiding=()):
        return closure([state], lambda source: [
            edge.target for edge in self.cell.edges
            if edge.source == source and edge.target not in avoiding])

    def demand(self, name, states):
        reachable = self.states_from("s0")
        match name.split("."):
            case ["eventually"]:
                return self.progress(None, states)
            case ["after", anchor, "eventually"]:
                return self.progress(anchor, states)
            case ["after", anchor, "never"]:
                return verdict(anchor not in reachable or not self.states_from(anchor) & {*states})
            case ["before", anchor]:
                return verdict(anchor not in self.states_from("s0", avoiding=states))
            case ["never"]:
                return verdict(not reachable & {*states})
        return verdict(reachable <= {*states})

    def results(self):
        cell = self.cell
        ends = {state for state in cell.states if self.states_from(state) == {state}} or {"s0"}
        results = {
            "reachable": verdict(self.states_from("s0") == {*cell.states}),
            "liveness": verdict(all(self.states_from(state) & ends for state in cell.states)),
            "deadlock_free": self.deadlock_free(), "think_isolated": "holds",
            "termination": "holds"}
        if "assert " in cell.source():
            results["contracts"] = verdict(not self.has_bug)
        results |= {name: self.property(*parts) for name, parts in cell.properties.items()}
        return results | {name: self.demand(name, states) for name, states in cell.demands.items()}

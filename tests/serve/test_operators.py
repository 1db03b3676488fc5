import json
import re

from server import AWKWARD, HOUR, Case


class Operators(Case):
    def listed(self, server, query):
        return [each["id"] for each in server.get("/_/instances?" + query).json["instances"]]

    def test_filters_and_stuck_instances(self):
        server = self.serve("--as", "dan", "--role", "driver")
        for name in "arrived", "moving", "failing", "waiting":
            server.post(f"/ship/{name}/{HOUR}")
        for command in server.pull("book", most=2):
            server.tell(command, "outcome", outcome="Booked")
        server.post("/arrive/arrived")
        server.post("/poke/failing")
        for _ in range(3):
            server.tell(server.pull("ping")[0], "release")
        active = ["failing", "moving", "waiting"]
        for query, names in [("", ["arrived", *active]), ("cell=Depot&state=moving", ["moving"]),
                             ("state=active", active), ("stuck=idle", []),
                             ("stuck=idle&idle=0ms", active), ("stuck=failing", ["failing"]),
                             ("stuck=nothing_pending", ["moving"]),
                             ("stuck=any", ["failing", "moving"])]:
            self.assertEqual(self.listed(server, query), names, query)
        for query, cause in [("state=movin", "`moving`"), ("stuck=yes", "`yes`"),
                             ("limit=0", "limit"), ("idle=5", "`idle`"), ("after=x", "`after`"),
                             ("colour=red", "`colour`")]:
            self.fails(server.get("/_/instances?" + query), 400, "bad_input", cause)
        self.assertEqual(json.loads(self.lockstep(0, "instances", "--stuck", "any", "--json")),
                         server.get("/_/instances?stuck=any").json)
        self.assertRegex(self.lockstep(0, "instances", "--state", "moving"),
                         r"^Depot  moving  moving  .*Z  stuck: nothing_pending\n$")

    def test_pages_cover_everything_once(self):
        server = self.serve()
        names = [*AWKWARD, *(f"p{number}" for number in range(600))]
        list(self.threads.map(lambda name: server.post("/ship", id=name, wait=HOUR), names))
        for limit in 7, 1000:
            seen, after = [], ""
            while after is not None:
                page = server.get(f"/_/instances?limit={limit}{after}").json
                seen += [each["id"] for each in page["instances"]]
                after = page["next"] and "&after=" + page["next"]
            self.assertEqual(seen, sorted(names))
        for name in "ababa":
            server.post(f"/add/{name}/1")
        for query, numbers in [("limit=2", [614, 615]), ("after=3&limit=2", [4, 5]),
                               ("before=3", [1, 2]), ("instance=a&limit=2", [613, 615]),
                               ("instance=a&before=613", [611]),
                               ("instance=a&before=614", [611, 613])]:
            self.assertEqual([row["number"] for row in server.history(query)], numbers, query)

    def test_one_instance(self):
        server = self.serve()
        for path in f"/ship/a/{HOUR}", f"/ship/a/{HOUR}", "/arrive/a":
            server.post(path)
        server.tell(server.pull("book")[0], "outcome", outcome="Booked")
        instance = server.instance("a")
        self.assertEqual([row["ending"] for row in instance["history"]],
                         ["done", "refused", "ignored", "done"])
        self.assertEqual(instance["transitions"], {"Depot.parcel": ["delivered", "lost"]})
        events = {each["handler"]: (each["legal"], each["by"], each["kind"])
                  for each in instance["events"]}
        self.assertEqual([events["Depot." + name] for name in ("ship", "arrive", "poke", "add")],
                         [(False, "clauses", "wrong_state"), (False, "dry_run", "not_a_driver"),
                          (True, "dry_run", None), (True, "clauses", None)])
        self.assertEqual(json.loads(self.lockstep(0, "instances", "a", "--json")), instance)
        self.assertIn("Depot.arrive: legal (by a dry run)",
                      self.lockstep(0, "instances", "a", "--role", "driver"))
        self.assertIn('Depot.arrive("a")  ignored: not on its way',
                      self.lockstep(0, "history", "a"))
        self.assertEqual(server.instance("a"), instance)
        self.fails(server.get("/_/instances/b"), 404, "not_found")

    def test_backups_can_be_served(self):
        self.assertIn("no store", self.lockstep(3, "history"))
        server = self.serve()
        server.post(f"/ship/a/{HOUR}")
        server.post("/note", id="a", text="x" * 900_000)
        streamed = server.get("/_/backup").body
        file = self.folder / "copy.db"
        self.lockstep(0, "backup", file)
        self.assertIn("exists", self.lockstep(3, "backup", file))
        instance = server.instance("a")
        for number, copy in enumerate([streamed, file.read_bytes()]):
            server.stop()
            (self.folder / "data").rename(self.folder / f"old{number}")
            (self.folder / "data").mkdir()
            (self.folder / "data/store.db").write_bytes(copy)
            server = self.serve()
            self.assertEqual(server.instance("a"), instance)

    def test_metrics(self):
        server = self.serve()
        before = server.metrics()
        for _ in range(3):
            server.post(f"/ship/a/{HOUR}")
        metrics = server.metrics()
        for name, value in [('calls_total{handler="Depot.ship",ending="done"}', 1),
                            ('calls_total{handler="Depot.ship",ending="refused"}', 2),
                            ("syncs_total", before["syncs_total"] + 3), ("pending_commands", 1),
                            ("pending_deadlines", 1), ('call_seconds_bucket{le="+Inf"}', 3),
                            ("call_seconds_count", 3)]:
            self.assertEqual(metrics[name], value, name)

    def test_the_description_follows_the_source(self):
        answer = self.serve().get("/_/openapi.json")
        paths, schemas = answer.json["paths"], answer.json["components"]["schemas"]
        self.assertEqual(answer.json["openapi"], "3.1.0")
        self.assertEqual({"/add", "/booked", "/overdue", "/_secret"} & set(paths), {"/add"})
        body = paths["/add"]["post"]["requestBody"]["content"]["application/json"]["schema"]
        self.assertEqual((body["required"], body["properties"]["amount"]),
                         (["id", "amount"], {"type": "integer", "minimum": 0, "maximum": 1000}))
        self.assertEqual(schemas["Booking"], {"anyOf": [{"const": "Booked"}, {"const": "Full"}]})
        self.assertLessEqual(set(re.findall('#/components/schemas/([^"]*)', answer.text)),
                             set(schemas))

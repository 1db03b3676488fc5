import json
import re
import signal

from server import HOUR, Case

TOKENS = [{"token": "ana-0123456789abcdef", "id": "ana", "role": "driver"},
          {"token": "bob-0123456789abcdef", "id": "bob", "may": ["call", "work"]},
          {"token": "eve-0123456789abcdef", "id": "eve", "may": ["work", "operate"]}]
ANA, BOB, EVE = ({"Authorization": "Bearer " + each["token"]} for each in TOKENS)


def rest_of(client):
    return b"".join(iter(lambda: client.recv(1 << 16), b""))


class Access(Case):
    def tokens(self, text=json.dumps(TOKENS)):
        (self.folder / "tokens.json").write_text(text)
        return "--tokens", self.folder / "tokens.json"

    def test_a_token_decides_identity_and_rights(self):
        server = self.serve(*self.tokens())
        for wrong in {}, {"Authorization": "Bearer "}, {"Authorization": ANA["Authorization"][:-1]}:
            self.fails(server.post("/whoami", wrong), 401, "unauthorized")
            self.fails(server.get("/_/openapi.json", wrong), 401, "unauthorized")
        self.assertEqual(server.get("/_/health").status, 200)
        self.gives(server.post("/whoami", ANA), "ana/driver")
        self.gives(server.post("/whoami", BOB | {"X-Role": "driver", "From": "ana"}), "bob/")
        self.fails(server.post("/whoami", EVE), 403, "forbidden")
        self.fails(server.post("/_/commands/pull", ANA), 403, "forbidden")
        for route in "instances", "instances/a", "history", "metrics", "backup":
            self.fails(server.get("/_/" + route, BOB), 403, "forbidden")

        key = {"Idempotency-Key": "k"}
        self.assertEqual([server.post("/add/a/1", who | key).text for who in (ANA, BOB, ANA)],
                         ["1", "2", "1"])
        server.post(f"/ship/a/{HOUR}", ANA)
        [command] = server.pull("book", headers=BOB)
        self.fails(server.tell(command, "outcome", EVE, outcome="Full"), 409, "lease_lost")
        self.assertEqual(server.tell(command, "outcome", BOB, outcome="Booked").status, 200)
        self.assertEqual(server.get("/_/history", EVE).json["history"][-1]["caller"]["id"], "")

        server.stop(signal.SIGTERM)
        for file in "data/store.db", "errors":
            self.assertNotIn(b"0123456789abcdef", (self.folder / file).read_bytes())

    def test_unsafe_settings_are_refused_before_anything_listens(self):
        # There is no such source, so not even a broken guard could listen on that address.
        self.assertIn("needs --tokens",
                      self.lockstep(3, "serve", "--host", "0.0.0.0", source=self.folder / "no.lks"))
        self.assertIn("--as", self.lockstep(3, "serve", *self.tokens(), "--as", "ana"))
        for text in ['[{"token": "secret", "id": "a"}]', '[{"secret-0123456789": "a"}]', "[]",
                     '[{"token": "secret-0123456789', json.dumps(TOKENS * 2),
                     '[{"token": "secret-0123456789", "id": "a", "may": ["all"]}]']:
            errors = self.lockstep(3, "serve", *self.tokens(text))
            self.assertIn("the token file", errors)
            self.assertNotIn("secret", errors)

    def test_a_web_page_cannot_call(self):
        server = self.serve("--allow-host", "depot.test")
        for headers in [{"Origin": "http://page.test"}, {"Origin": "null"},
                        {"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "cross-site"},
                        {"Sec-Fetch-Site": "same-site"}]:
            for method, path in ("POST", "/poke/a"), ("OPTIONS", "/poke"), ("GET", "/_/history"):
                answer = server.request(method, path, None, headers)
                self.fails(answer, 403, "foreign_origin")
                self.assertNotIn("access-control", str(answer.headers).lower())
        for host in "page.test", "localhost.page.test", "127.0.0.1:80@page.test":
            self.fails(server.post("/poke/a", {"Host": host}), 403, "foreign_host")
        self.assertEqual(server.history(), [])
        for headers in [{"Host": "Depot.test:443"}, {"Host": "[::1]:1"}, {"Sec-Fetch-Site": "none"},
                        {"Content-Type": "application/x-www-form-urlencoded"}]:
            self.gives(server.post("/note", headers, id="a", text="b"), "b")
        self.gives(server.post("/whoami"), "/")


class Limits(Case):
    def exchange(self, server, data):
        with server.connect() as client:
            client.sendall(data)
            client.shutdown(1)
            return rest_of(client)

    def test_sizes_and_forms_of_http(self):
        server = self.serve("--max-body", "1K")
        self.fails(server.post("/note", id="a", text="x" * 500_000), 413, "too_large")
        self.fails(server.post("/whoami", {"Padding": "x" * 20_000}), 431, "too_large")
        chunked = b"POST /add HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
        for data, statuses in [
                (b"\x16\x03\x01 nonsense\r\n\r\n", [400]),
                (b"POST /whoami HTTP/1.0\r\n\r\n", [200]),
                (b"POST /whoami HTTP/1.1\r\n\r\n" * 3000, [200] * 3000),
                (b"POST /whoami HTTP/1.1\r\nHost: localhost\r\nHost: b\r\n\r\n", [400]),
                (b"POST /whoami HTTP/1.1\r\nContent-Length: 9\r\n\r\n{", []),
                (chunked + b'a\r\n{"id": "a"\r\ne\r\n, "amount": 1}\r\n0\r\n\r\n', [200]),
                (chunked + (b"100\r\n" + b" " * 256 + b"\r\n") * 5, [413])]:
            found = re.findall(rb"HTTP/1.1 (\d+)", self.exchange(server, data))
            self.assertEqual([int(status) for status in found], statuses, data[:70])
        with server.connect() as client:
            client.sendall(b"POST /whoami HTTP/1.1\r\nExpect: 100-continue\r\n"
                           b"Content-Length: 2\r\n\r\n")
            self.assertIn(b"100 Continue", client.recv(99))
            client.sendall(b"{}")
            self.assertIn(b"200 OK", client.recv(999))

    def test_slow_clients_hold_nobody_up(self):
        server = self.serve("--max-connections", 4, "--client-timeout", "400ms")
        slow = [self.enterContext(server.connect()) for _ in range(4)]
        for client in slow:
            client.sendall(b"POST /whoami HTTP/1.1\r\nContent-Length: 2\r\n\r\n{")
        self.gives(server.post("/add/a/1"), "1")
        self.assertIn(b" 408 ", rest_of(slow[-1]))

    def test_connections_that_await_answers_are_never_dropped(self):
        server = self.serve("--max-connections", 1)
        with server.connect() as worker:
            worker.sendall(b"POST /whoami HTTP/1.1\r\n\r\nPOST /_/commands/pull HTTP/1.1\r\n"
                           b'Content-Length: 16\r\nConnection: close\r\n\r\n{"wait_ms": 500}')
            self.assertIn(b"200 OK", worker.recv(999))
            self.fails(server.post("/whoami"), 503, "busy")
            self.assertIn(b'{"commands": []}', rest_of(worker))

"""The HTTP API of a daemon that has no agents."""
import concurrent.futures
import contextlib
import http.client
import json
import socket
import stat

from harness import LabTest

ODD = "rack 1/\"α\" & 50%+?#"

CHANGES = {
    "drain": {"hosts": ["h1"]}, "undrain": {"hosts": ["h1"]}, "pause": {}, "resume": {}, "approve": {"id": 1},
    "reject": {"id": 1}, "migrate": {"vm": "a"}, "cancel": {"id": 1}, "power/on": {"host": "h1"},
    "power/off": {"host": "h1"}, "power/test": {"host": "h1"}, "submit": {"xml": "<domain/>"},
    "queue/cancel": {"id": 1},
}


class Api(LabTest):
    def setUp(self):
        self.c = self.cluster(hosts=0)
        self.c.config["hosts"] = [{"name": name, "uri": f"qemu+unix:///session?socket={self.c.lab.root}/none{n}"}
                                  for n, name in enumerate(("h1", ODD))]

    def connect(self, tcp):
        connection = http.client.HTTPConnection(self.c.http, timeout=30)
        if tcp:
            connection.connect()
        else:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(30)
            connection.sock.connect(str(self.c.socket))
        return connection

    def call(self, method, path, body=None, tcp=False, headers={}):
        with contextlib.closing(self.connect(tcp)) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            reply = connection.getresponse()
            self.assertEqual(reply.headers["Content-Type"], "application/json")
            return reply.status, json.load(reply)

    def test_the_tcp_listener_answers_queries_and_changes_nothing(self):
        self.c.start_daemon()
        for route, body in CHANGES.items():
            for method in ("POST", "GET", "PUT"):
                status, reply = self.call(method, f"/v1/{route}", body, tcp=True)
                self.assertEqual((status, reply["error"]["code"]), (403, "forbidden"), route)
        for route in ("vms", "operations", "history", "queue", "snapshot", "plan?drain=h1", "explain?host=h1",
                      "drain/check?hosts=h1"):
            self.assertEqual(self.call("GET", f"/v1/{route}", tcp=True)[0], 200, route)
        status = self.call("GET", "/v1/status", tcp=True)[1]
        self.assertEqual((status["paused"], [host["drained"] for host in status["hosts"]]), (False, [False, False]))

    def test_bad_requests_get_a_status_and_a_cause(self):
        self.c.start_daemon()
        for method, path, body, expected, cause in [
            ("GET", "/v1/nothing", None, 404, "no route"),
            ("GET", "/v1/drain", None, 405, "POST"),
            ("POST", "/v1/status", None, 405, "GET"),
            ("GET", "/v1/plan?darin=h1", None, 400, '"drain"'),
            ("GET", "/v1/plan?drain=h2", None, 404, '"h1"'),
            ("GET", "/v1/plan?drain=h1%00x", None, 400, "UTF-8"),
            ("GET", "/v1/plan?drain=%ff", None, 400, "UTF-8"),
            ("GET", "/v1/plan?policy=a&policy=b", None, 400, "one string"),
            ("GET", "/v1/history?limit=-1", None, 400, "whole number"),
            ("GET", "/v1/history?limit=5001", None, 400, "5000"),
            ("GET", "/v1/history?since=yesterday", None, 400, "duration"),
            ("GET", "/v1/history?host=hl", None, 404, '"h1"'),
            ("GET", "/v1/snapshot?plan=7", None, 404, "7"),
            ("GET", "/v1/snapshot?format=xml", None, 400, "yaml"),
            ("GET", "/v1/queue?id=7", None, 404, "7"),
            ("POST", "/v1/drain", "{", 400, "not JSON"),
            ("POST", "/v1/drain", "[]", 400, "object"),
            ("POST", "/v1/drain", {}, 400, "hosts"),
            ("POST", "/v1/drain", {"hosts": [1]}, 400, "strings"),
            ("POST", "/v1/drain", {"hosts": ["h1"], "stopped": "flase"}, 400, "true or false"),
            ("POST", "/v1/drain", {"hosts": ["h1", "h9"]}, 404, "h9"),
            ("POST", "/v1/cancel", {}, 400, "id or vm"),
            ("POST", "/v1/power/on", {"host": "h1"}, 409, "no power driver"),
            ("POST", "/v1/submit", {"xml": "<domain>"}, 400, "line 1"),
            ("POST", "/v1/submit", iter([b" " * (1 << 20)] * 9), 413, "8 MiB"),
        ]:
            with self.subTest(path=path, body=body):
                status, reply = self.call(method, path, body)
                self.assertEqual(status, expected, reply)
                self.assertIn(cause, reply["error"]["message"])
        self.assertEqual(self.call("POST", "/v1/submit", headers={"Content-Length": str(1 << 40)})[0], 413)
        status = self.c.get("status")
        self.assertEqual((status["paused"], status["hosts"][0]["drained"]), (False, False))

    def test_odd_names_pass_through_queries_and_bodies(self):
        self.c.start_daemon()
        self.assertEqual(self.c.json("explain", ODD)["name"], ODD)
        self.assertIn("not reporting", self.c.ctl("drain", ODD).stdout)
        self.assertEqual([host["name"] for host in self.c.get("status")["hosts"] if host["drained"]], [ODD])

    def test_a_host_that_has_never_reported_is_not_called_drained(self):
        self.c.start_daemon()
        done = self.c.ctl("drain", "h1", "--timeout", "300ms", status=1)
        self.assertRegex(done.stderr, r"(?s)waiting for h1 to report.*gave up")

    def test_a_crowd_on_the_tcp_listener_is_bounded_and_does_not_shut_out_the_operator(self):
        self.c.start_daemon()
        with contextlib.ExitStack() as crowd:
            for _ in range(150):
                crowd.enter_context(contextlib.closing(self.connect(tcp=True)))
            self.assertEqual(self.c.json("plan")["actions"], [])
        with concurrent.futures.ThreadPoolExecutor(32) as pool:
            statuses = set(pool.map(lambda _: self.call("GET", "/v1/plan", tcp=True)[0], range(200)))
        self.assertEqual(statuses - {503}, {200})

    def test_the_daemon_stops_cleanly_amid_requests(self):
        answered = []
        requests = [("GET", f"/v1/{route}") for route in ("plan", "status", "vms", "snapshot", "load", "history")]
        requests += [("POST", "/v1/doctor"), ("POST", "/v1/pause"), ("POST", "/v1/drain", {"hosts": ["h1"]}),
                     ("POST", "/v1/submit", {"xml": self.c.lab.domain_xml("new")})] * 2

        def ask(request):
            with contextlib.suppress(OSError, http.client.HTTPException):
                while True:
                    answered.append(self.call(*request)[0])

        # Many times, since a request must arrive in the moment of stopping.
        for _ in range(15):
            answered.clear()
            self.c.start_daemon()
            with concurrent.futures.ThreadPoolExecutor(len(requests)) as pool:
                clients = pool.map(ask, requests)
                try:
                    self.c.wait(lambda: answered.count(200) > 50, "some answers")
                finally:
                    self.c.daemon.stop()
                self.assertEqual(len(list(clients)), len(requests))

    def test_a_stale_socket_is_replaced_and_a_live_one_is_not(self):
        self.c.start_daemon()
        self.c.daemon.kill()
        self.assertTrue(self.c.socket.is_socket())
        self.c.start_daemon()
        self.assertEqual(stat.S_IMODE(self.c.socket.stat().st_mode), 0o660)

        lab = self.c.lab
        self.c.config.update(state_dir=lab.root / "other", listen=f"{lab.address}:{lab.free_port()}", http=None)
        self.c.write_config()
        self.assertIn("in use", self.c.run("placerd", "--config", self.c.config_path, status=1).stderr)
        self.c.ctl("status")

        self.c.daemon.stop()
        self.assertFalse(self.c.socket.exists())
        self.c.socket.write_text("precious")
        self.assertIn("not a socket", self.c.run("placerd", "--config", self.c.config_path, status=1).stderr)
        self.assertEqual(self.c.socket.read_text(), "precious")

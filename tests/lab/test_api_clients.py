"""The HTTP API under clients that are idle, do not read, or send too much, in a cluster whose replies are long."""
import contextlib
import http.client
import json
import os
import select
import socket
from pathlib import Path

from harness import LabTest
from monitoring import get

MIB = 1 << 20
HOSTS = [f"h{n}-{'x' * 200}" for n in range(1100)]


def still_open(sockets):
    """Those that the daemon has not hung up on, whether or not a reply is waiting in them."""
    poll = select.poll()
    for each in sockets:
        poll.register(each, select.POLLRDHUP)
    ended = {fd for fd, _ in poll.poll(0)}
    return [each for each in sockets if each.fileno() not in ended]


def cpu_ticks(stat):
    return sum(map(int, Path(stat).read_text().rpartition(")")[2].split()[11:13]))


class ApiClients(LabTest):
    def start(self, hosts):
        c = self.c = self.cluster(hosts=0, mode="dry-run", interval="1h")
        c.config["hosts"] = [{"name": name, "uri": f"qemu+unix:///session?socket={c.lab.root}/none{n}",
                              "labels": {"note": "y" * 1000}} for n, name in enumerate(hosts)]
        c.start_daemon()
        return c

    def connect_from(self, number):
        """A TCP connection from one of the lab's own addresses."""
        host, port = self.c.http.split(":")
        source = f"{host.rpartition('.')[0]}.{number}"
        return self.enterContext(socket.create_connection((host, int(port)), 60, (source, 0)))

    def ask(self, path):
        """Returns the socket and the reply, of which only the head has been read."""
        connection = self.enterContext(contextlib.closing(http.client.HTTPConnection("placerd")))
        peer = connection.sock = socket.socket(socket.AF_UNIX)
        peer.settimeout(60)
        peer.connect(str(self.c.socket))
        connection.request("GET", path)
        return peer, self.enterContext(connection.getresponse())

    def test_idle_connections_are_bounded_for_each_peer_and_in_all(self):
        c = self.start(HOSTS[:1])
        other = self.connect_from(100)
        crowd = [self.connect_from(101) for _ in range(300)]
        for path in ("/healthz", "/metrics"):
            self.assertEqual(get(c.http, path)[0], 200)
        self.assertEqual(still_open([other, *crowd]), [other, *crowd[-64:]])

        crowd = [self.connect_from(102 + n % 10) for n in range(300)]
        self.assertEqual(get(c.http, "/healthz")[0], 200)
        self.assertEqual(still_open([other, *crowd]), crowd[-127:])
        c.ctl("pause")

    def test_replies_that_are_not_read_take_64_mib_at_most(self):
        self.start(HOSTS)
        peers, replies = zip(*(self.ask("/metrics") for _ in range(50)))
        kept = still_open(peers)
        self.assertEqual(len(kept), 64 * MIB // replies[-1].length)
        self.assertEqual(kept, list(peers[-len(kept):]))
        self.assertLess(len(kept), 50)
        self.assertIn(b"placerd_queue_waiting_vms 0", replies[-len(kept)].read())

    def test_streams_that_are_not_read_hold_up_neither_other_requests_nor_a_stop(self):
        c = self.start(HOSTS)
        replies = [self.ask("/v1/snapshot")[1] for _ in range(5)]
        self.assertEqual([reply.status for reply in replies], [200] * 4 + [503])
        self.assertEqual(self.ask("/v1/plan")[1].status, 200)
        self.assertEqual(get(c.http, "/v1/vms"), (200, '{"vms":[]}\n'))
        self.assertEqual([host["name"] for host in json.load(replies[0])["hosts"]], HOSTS)

        self.assertEqual(len(c.get("snapshot")["hosts"]), len(HOSTS))
        c.daemon.stop()
        with self.assertRaises(http.client.IncompleteRead):
            replies[1].read()

    def test_a_stream_that_is_cut_short_does_not_look_whole_to_an_old_client(self):
        c = self.start([f"{name}-{copy}" for name in HOSTS for copy in range(8)])
        peer = self.connect_from(100)
        peer.sendall(b"GET /v1/snapshot HTTP/1.0\r\n\r\n")
        reply = self.enterContext(peer.makefile("rb"))
        self.assertIn(b" 200 ", reply.readline())
        reply.read(10000)
        c.daemon.stop()
        with self.assertRaises(ConnectionResetError):
            reply.read()

    def test_a_stop_does_not_wait_for_a_query(self):
        c = self.start(HOSTS[:1])
        # The query reads this pipe, and so lasts for as long as the test keeps it open.
        saved_plan = c.state_dir / "plans/1.yaml"
        saved_plan.parent.mkdir(exist_ok=True)
        os.mkfifo(saved_plan)
        peer = self.connect_from(100)
        peer.sendall(b"GET /v1/snapshot?plan=1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        with saved_plan.open("w"):
            c.daemon.stop()
        self.assertRegex(peer.makefile().read(), r"(?s)^HTTP/1.1 503 .*placerd is stopping")

    def test_more_hosts_are_drained_than_a_url_holds(self):
        c = self.start(HOSTS)
        for options, status in ((["--check"], 1), ([], 0)):
            check = c.json("drain", *HOSTS, *options, status=status)
            self.assertEqual([blocker["host"] for blocker in check["blockers"]], HOSTS)
        self.assertIn("in dry-run mode", c.ctl("drain", *HOSTS, "--wait", status=1).stderr)
        self.assertEqual([host["name"] for host in c.get("status")["hosts"] if host["drained"]], HOSTS)

    def test_hosts_and_requests_are_paged_and_filtered(self):
        c = self.start(["a", "b", "c"])
        c.host_config("b")["state"] = "excluded"
        c.reload(mode="active")
        c.daemon.wait_for_log("reloaded")
        first, second, _ = (json.loads(c.request("POST", "/v1/submit", {"xml": c.lab.domain_xml(name)})[1])["id"]
                            for name in "xyz")
        c.ctl("queue", "cancel", "y")
        for query, listed, following in [
            ("status", ["a", "b", "c"], None), ("status?limit=2", ["a", "b"], "b"),
            ("status?limit=1&after=b", ["c"], None), ("status?host=b", ["b"], None),
            ("status?state=unknown&limit=1", ["a"], "a"), ("status?state=unknown&after=a", ["c"], None),
            ("queue", ["x", "y", "z"], None), ("queue?limit=2", ["x", "y"], second),
            (f"queue?limit=1&after={second}", ["z"], None), (f"queue?state=waiting&after={first}", ["z"], None),
        ]:
            page = json.loads(get(c.http, f"/v1/{query}")[1])
            names = [host["name"] for host in page.get("hosts", [])] + [each["vm"] for each in page.get("requests", [])]
            self.assertEqual((names, page.get("next")), (listed, following), query)
        for query, status in [("status?after=d", 404), ("status?state=of", 400), ("queue?state=done", 400),
                              ("vms?after=x", 400), ("vms?host=d", 404)]:
            self.assertEqual(get(c.http, f"/v1/{query}")[0], status, query)

    def test_each_route_limits_its_body(self):
        c = self.start(HOSTS[:1])
        for route, body, status, cause in [
            ("pause", {"reason": "r" * (16 << 10)}, 413, "/v1/pause may be 16 KiB"),
            ("pause", [{}] * MIB, 413, "16 KiB"),
            ("drain", {"hosts": ["h" * 2 * MIB]}, 413, "/v1/drain may be 2 MiB"),
            ("drain", {"hosts": ["h"] * 100000}, 400, "more values than the limit of 100000"),
            ("submit", [{}] * (2 * MIB - 1), 400, "more values than the limit of 100000"),
            ("submit", {"xml": '\\",{[' * 100000}, 400, "line 1"),
        ]:
            reply = c.request("POST", f"/v1/{route}", body)
            self.assertEqual(reply[0], status, reply)
            self.assertIn(cause, reply[1])

    def test_bodies_and_xml_are_not_parsed_on_the_loop(self):
        """Compares the processor time of the loop's thread with that of all threads."""
        c = self.start(HOSTS[:1])
        pid = c.daemon.pid
        attributes = "".join(f" a{n}=''" for n in range(40))
        for route, body, cause in [("undrain", {"hosts": ["h"] * 99000, "stray": 1}, "stray"),
                                   ("submit", {"xml": f"<domain>{f'<a{attributes}/>' * 3000}</domain>"}, "name")]:
            stats = f"/proc/{pid}/task/{pid}/stat", f"/proc/{pid}/stat"
            loop_before, all_before = map(cpu_ticks, stats)
            while cpu_ticks(stats[1]) - all_before < 50:
                self.assertIn(cause, c.request("POST", f"/v1/{route}", body)[1])
            self.assertLess(cpu_ticks(stats[0]) - loop_before, (cpu_ticks(stats[1]) - all_before) / 2, route)

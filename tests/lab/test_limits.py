"""The limits of docs/security.md, tested from outside the daemon. Those on files and reports are in the unit tests."""
import contextlib
import http.client
import json
import resource
import select
import socket
import ssl
import struct

from harness import LabTest

MIB = 1 << 20


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=30)


def framed(message):
    return struct.pack(">I", len(message)) + message


def hello(host, protocol=1, interval=b"\xe8\x07"):
    """A FromAgent, as proto/agent.proto has it. The interval is a varint of milliseconds."""
    body = bytes([0x08, protocol, 0x12, len(host)]) + host + b"\x1a\x010\x20" + interval
    return framed(bytes([0x0a, len(body)]) + body)


class Limits(LabTest):
    def setUp(self):
        self.c = self.cluster(hosts=1, mode="dry-run")

    def connect_as_h1(self):
        c = self.c
        context = ssl.create_default_context(cafile=c.pki / "ca.pem")
        context.load_cert_chain(c.pki / "h1.pem", c.pki / "h1.key")
        return context.wrap_socket(connect(c.listen), server_hostname=c.lab.address)

    def as_h1(self, payload):
        """Returns all that comes back before the daemon hangs up."""
        with self.connect_as_h1() as secured:
            secured.sendall(payload)
            return secured.makefile("rb").read()

    def post(self, route, body):
        with contextlib.closing(http.client.HTTPConnection("placerd")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(60)
            connection.sock.connect(str(self.c.socket))
            connection.request("POST", f"/v1/{route}", body)
            reply = connection.getresponse()
            return reply.status, json.load(reply)["error"]["message"]

    def test_an_agent_past_a_limit_is_dropped_and_the_real_one_then_served(self):
        c = self.c
        c.start_daemon()
        for payload, cause in [
            (hello(b"h1") + struct.pack(">I", 8 * MIB + 1), "8388609 bytes is over the limit of 8 MiB"),
            (hello(b"h1") + hello(b"h1"), "a hello must come first, and only once"),
            (hello(b"h1", interval=b"\x01"), "the interval of h1 is not between 50ms and 10m"),
            (hello(b"h1", protocol=2), "speaks protocol 2 and the daemon 1"),
        ]:
            self.as_h1(payload)
            c.daemon.wait_for_log(cause)
        c.start_agent("h1")
        c.wait_for_state("h1", "up")

        for number in range(60):
            self.assertIn(b"its certificate is for h1", self.as_h1(hello(b"other%d" % number)))
        self.assertEqual(len(c.daemon.lines("refused a peer|dropped the agent")), 50)
        self.assertEqual(len(c.daemon.lines("further refusals are not logged")), 1)

    def test_idle_connections_do_not_keep_an_agent_out(self):
        c = self.c
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        c.start_daemon()
        for _ in range(600):
            self.enterContext(connect(c.listen))
        c.start_agent("h1")
        c.wait_for_state("h1", "up")
        self.assertEqual(len(c.daemon.lines("too many other peers are waiting")), 1)

    def test_sending_a_byte_at_a_time_wins_no_more_time(self):
        c = self.c
        c.start_daemon()
        beginnings = {c.listen: b"\x16\x03\x01\x3f\xff", c.http: b"GET /v1/status HTTP/1.1\r\nX: "}
        slow = [self.enterContext(connect(address)) for address in beginnings]
        for peer, beginning in zip(slow, beginnings.values()):
            peer.sendall(beginning)
        welcomed = self.enterContext(self.connect_as_h1())
        welcomed.sendall(hello(b"h1") + struct.pack(">I", MIB))

        def all_are_dropped():
            for peer in select.select(slow, [], [], 0)[0]:
                slow.remove(peer)
            for peer in (*slow, welcomed):
                with contextlib.suppress(OSError):
                    peer.sendall(b"x")
            return not slow
        c.wait(all_are_dropped, "both listeners to hang up")
        c.daemon.wait_for_log("there was no TLS handshake within 10s")
        c.daemon.wait_for_log("lost the agent of h1: it was silent for 30s")

    def test_requests_past_a_limit_get_the_cause(self):
        c = self.c
        c.start_daemon()
        head = "<domain><name>a</name><memory>1024</memory>"
        metadata = head + "<metadata><vm xmlns='urn:placerd:vm:1'>{}</vm></metadata></domain>"
        for xml, cause in [
            (head + " " * 4 * MIB + "</domain>", "over the limit of 4 MiB"),
            (head + "<a>" * 300, "depth"),
            (head + "<a/>" * 10000, "more elements than the limit of 10000"),
            (head + "<a" + "".join(f" a{n} = ''" for n in range(257)), "more attributes than the limit of 256"),
            (metadata.format("<tag>a</tag>" * 1025), "more than the limit of 1024"),
        ]:
            status, message = self.post("submit", json.dumps({"xml": xml}))
            self.assertEqual(status, 400)
            self.assertIn(cause, message)
        self.assertEqual(self.post("submit", json.dumps({"xml": head + "</domain>", "token": "t" * 257})),
                         (400, "token: expected 1 to 256 bytes"))
        self.assertEqual(self.post("pause", json.dumps({"reason": "r" * 1025})),
                         (400, "reason: expected at most 1024 bytes"))
        self.assertRegex(self.post("pause", "[" * 10000)[1], "depth")
        for query, header, status in [
            ("", "x" * (129 << 10), 431),
            ("&".join(["drain=h1"] * 1024), "x" * 8192, 200),
            ("&".join(["set=failover=" + "0" * 17] * 1024), "x" * 8192, 200),
            ("&".join(["drain=h1"] * 1025), "", 414),
            ("&".join(["drain=h1"] * 3000), "", 414),
            ("drain=" + "h" * (32 << 10), "", 414),
        ]:
            with connect(c.http) as peer:
                with contextlib.suppress(ConnectionError):
                    peer.sendall(f"GET /v1/plan?{query} HTTP/1.1\r\nHost: localhost\r\nX: {header}\r\n\r\n".encode())
                self.assertEqual(peer.recv(12), b"HTTP/1.1 %d" % status)
        self.assertIn("1024 parameters at most", c.ctl("plan", *["--drain=h1"] * 3000, status=2).stderr)
        self.assertEqual(c.json("queue")["requests"], [])

    def test_an_invalid_guest_stays_put_and_neither_silences_its_host_nor_spoils_a_snapshot(self):
        c = self.c
        h1 = c.lab["h1"]
        metadata = "<metadata><p:vm xmlns:p='urn:placerd:vm:1' {}</p:vm></metadata>"
        two_racks = "><p:rule name='r' type='only-on'><p:label>rack=a</p:label><p:label>rack=b</p:label></p:rule>"
        guests = {
            "vast": ({"memory_mib": 8 << 30}, "<memory>: expected a whole number"),
            "deep": ({"disk": c.lab.storage / ("d" * 5000)}, "disks is longer than 4096 bytes"),
            "racks": ({"extra": metadata.format(two_racks)}, "no host can have both rack=a and rack=b"),
            "wordy": ({"extra": metadata.format(f"movable='{'名' * 30}'>")}, 'metadata (movable "名名'),
        }
        for name, (shape, _) in guests.items():
            h1.define_guest(name, **shape)
        c.start()
        (c.lab.root / "then.yaml").write_text(c.ctl("snapshot").stdout)
        replayed = {vm["name"]: vm for vm in c.json("vms", "--cluster", "then.yaml")["vms"]}
        for name, (_, blocker) in guests.items():
            self.assertIn(blocker, replayed[name]["blockers"][0])

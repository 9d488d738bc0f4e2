"""An etcd that cannot be used: the alarm, and the cause that placerd names."""
import socket
import subprocess
import urllib.error

from harness import LabTest
from harness.etcd import Etcd
from relays import serve
from standby import wait_for_hold, wait_for_lead
from stored import absent_hosts

HTTP2_SETTINGS = bytes([0, 0, 6, 4, 0, 0, 0, 0, 0, 0, 5, 0, 0, 64, 0])


class UnusableEtcd(LabTest):
    def setUp(self):
        self.c = self.cluster(hosts=0, on_event={
            "command": ["sh", "-c", 'echo "EVENT $PLACERD_EVENT $PLACERD_MESSAGE"'],
            "events": ["alarm", "hold_lifted"]})
        self.c.config["hosts"] = absent_hosts(self.c)

    def start(self, etcd, **store):
        self.c.config["store"] = etcd.config | store
        self.c.start_daemon()

    def events(self):
        return [line.split()[1] for line in self.c.daemon.lines("^EVENT ")]

    def test_a_dead_etcd_is_one_alarm(self):
        etcd = Etcd(self.c)
        self.start(etcd, lease="5m")
        wait_for_lead(self.c)
        etcd.members[0].kill()
        self.c.daemon.wait_for_log("^EVENT alarm cannot use etcd")
        etcd.restart()
        self.c.daemon.wait_for_log("^EVENT hold_lifted")
        self.assertEqual(self.events(), ["alarm", "hold_lifted"])

    def test_a_full_etcd_is_one_alarm(self):
        etcd = Etcd(self.c, options=["--quota-backend-bytes=1000000"])
        self.start(etcd, lease="4s")
        wait_for_lead(self.c)
        with self.assertRaises(urllib.error.HTTPError):
            for _ in range(1000):
                etcd.put("/filler", "x" * 500_000)
        self.c.ctl("drain", "h1", status=1)
        self.c.daemon.wait_for_log("^EVENT alarm .*etcd is full; run etcdctl compaction")
        self.assertEqual(self.events(), ["alarm"])

    def test_a_gateway_that_is_off_or_on_another_port(self):
        lab, etcd = self.c.lab, Etcd(self.c)
        etcd.members[0].kill()
        etcd.members[0].start("--enable-grpc-gateway=false")

        def greet(client):
            """As the port of --listen-client-urls does, in an etcd that has --listen-client-http-urls."""
            client.sendall(HTTP2_SETTINGS)
            client.recv(1 << 16)
        grpc_only = (lab.address, lab.free_port())
        serve(lab, socket.AF_INET, grpc_only, greet)

        causes = {etcd.urls[0]: "give etcd --enable-grpc-gateway=true", etcd.peer_urls[0]: "not a peer or metrics URL",
                  "http://%s:%d" % grpc_only: "--listen-client-http-urls"}
        self.c.config["store"] = {"etcd": list(causes)}
        self.c.start_daemon()
        for url, cause in causes.items():
            self.assertRegex(wait_for_hold(self.c, cause), f"{url}: ((?!http://).)*{cause}")

    def test_a_gateway_whose_certificate_is_for_servers_only(self):
        pki, etcd = self.c.lab.root / "etcd-pki", Etcd(self.c, tls=True)
        subprocess.run(["openssl", "req", "-x509", "-key", "etcd.key", "-subj", "/CN=etcd", "-CA", "ca.pem",
                        "-CAkey", "ca.key", "-addext", "extendedKeyUsage=serverAuth", "-out", "etcd.pem",
                        "-addext", f"subjectAltName=IP:{self.c.lab.address}"], cwd=pki, check=True, capture_output=True)
        etcd.members[0].kill()
        etcd.members[0].start()
        self.start(etcd)
        wait_for_hold(self.c, "must allow client authentication")

"""Who can reach the state in etcd: the manual's set-up, and the set-ups that placerd refuses."""
import json
import re
import shlex
import ssl
import subprocess
import urllib.request

from harness import LabTest
from harness.product import PROJECT
from standby import wait_for_hold, wait_for_lead

MANUAL = (PROJECT / "docs/standby.md").read_text()
REFUSAL = "comes from the agents' authority"


class StoreAccess(LabTest):
    def setUp(self):
        """Follows the manual for one member, with the lab's address and folder in place of the manual's."""
        self.c = c = self.cluster(hosts=0)
        c.config["hosts"] = [{"name": "h1", "uri": f"qemu+unix:///session?socket={c.lab.root}/none"}]
        self.pki = c.lab.root / "etcd-pki"
        text = re.sub("/etc/etcd|/etc/placerd/etcd", str(self.pki), MANUAL).replace("etcd1.example", c.lab.address)
        commands, settings = re.findall(r"```sh\n(.*?)```", text, re.S)[:2]
        for command in commands.split("&&"):
            c.run(*shlex.split(command))

        self.url, self.peer_url = (f"https://{c.lab.address}:{c.lab.free_port()}" for _ in range(2))
        self.etcd = c.lab.process("etcd", [
            "etcd", "--data-dir=etcd", "--logger=zap", "--log-level=error",
            f"--initial-cluster=default={self.peer_url}", f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}", f"--listen-peer-urls={self.peer_url}",
            f"--initial-advertise-peer-urls={self.peer_url}"], dict(line.split("=") for line in settings.splitlines()))
        self.tls = dict(re.findall(r"(\w+): ([^,}]+)", re.search(r"^  tls: \{(.*)", text, re.M)[1]))
        c.config["store"] = {"etcd": [self.url], "tls": self.tls}

    def admits(self, url, tls, body=None):
        context = ssl.create_default_context(cafile=self.tls["ca"])
        if tls:
            context.load_cert_chain(tls["cert"], tls["key"])
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                             urllib.request.HTTPSHandler(context=context))
        try:
            with opener.open(url, body and json.dumps(body).encode(), timeout=10):
                return True
        except OSError:
            return False

    def bundle(self, name, *paths):
        bundle = self.c.lab.root / name
        bundle.write_text("".join(path.read_text() for path in paths))
        return bundle

    def check(self, status, **tls):
        self.c.config["store"]["tls"] = self.tls | tls
        self.c.write_config()
        return self.c.run("placerd", "--config", self.c.config_path, "--check", status=status).stderr

    def sign(self, name, issuer, extension):
        """`issuer` is the path of a pair, less the suffix."""
        made = self.c.lab.root / name
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
                        "-subj", f"/CN={name}", "-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key", "-addext", extension,
                        "-out", f"{made}.pem", "-keyout", f"{made}.key"], check=True, capture_output=True)
        return made

    def test_set_up_as_the_manual_says_etcd_admits_placerd_and_no_agent(self):
        self.etcd.start()
        self.c.start_daemon()
        wait_for_lead(self.c)
        self.c.ctl("drain", "h1")
        clients = (self.tls, self.c.issue("h1"), None)
        for url, body in ((f"{self.url}/v3/kv/put", {"key": "YQ==", "value": "YQ=="}),
                          (f"{self.peer_url}/members", None)):
            self.assertEqual([self.admits(url, tls, body) for tls in clients], [True, False, False], url)

    def test_a_store_certificate_from_the_agents_authority_is_refused(self):
        c = self.c
        agents = c.tls("daemon")
        self.check(0)
        self.assertIn(f"{agents['cert']} {REFUSAL}", self.check(2, cert=agents["cert"], key=agents["key"]))
        self.assertIn(REFUSAL, self.check(2, ca=self.bundle("both.pem", self.pki / "ca.pem", agents["ca"])))

        middle = self.sign("middle", c.pki / "ca", "keyUsage=keyCertSign")
        leaf = self.sign("leaf", middle, "extendedKeyUsage=clientAuth")
        leaf_pem, leaf_key, middle_pem = leaf.with_suffix(".pem"), leaf.with_suffix(".key"), middle.with_suffix(".pem")
        self.assertIn(REFUSAL, self.check(2, cert=self.bundle("chain.pem", leaf_pem, middle_pem), key=leaf_key))
        self.assertIn(REFUSAL, self.check(2, ca=middle_pem, cert=leaf_pem, key=leaf_key))

    def test_a_reload_cannot_give_the_agents_the_authority_of_the_store_in_use(self):
        c = self.c
        c.start_daemon()
        both = self.bundle("both.pem", c.pki / "ca.pem", self.pki / "ca.pem")
        c.reload(tls=c.tls("daemon") | {"ca": both}, store=None)
        c.daemon.wait_for_log(REFUSAL)
        self.assertEqual(c.daemon.lines("reloaded"), [])

    def test_plain_http_is_for_loopback_alone(self):
        self.tls = {}
        self.c.config["store"]["etcd"] = ["http://etcd1.example"]
        self.assertIn("could have placerd start a guest", self.check(2))
        self.c.config["store"]["etcd"] = [f"http://{self.c.lab.address}"]
        self.assertIn("any user of this machine", self.check(0))

    def test_an_etcd_that_admits_an_agent_or_anyone_is_not_used(self):
        c = self.c
        c.config["store"]["lease"] = "4s"
        secure = dict(self.etcd.env)
        both = self.bundle("both.pem", self.pki / "ca.pem", c.pki / "ca.pem")

        def restart_etcd(**changes):
            self.etcd.kill()
            self.etcd.env = secure | changes
            self.etcd.start()
        restart_etcd(ETCD_TRUSTED_CA_FILE=str(both))
        c.start_daemon()
        wait_for_hold(c, "admits certificates from the agents' authority")
        self.assertEqual(c.daemon.lines("now leads"), [])
        restart_etcd()
        wait_for_lead(c)
        restart_etcd(ETCD_TRUSTED_CA_FILE="", ETCD_CLIENT_CERT_AUTH="false")
        wait_for_hold(c, "admits clients with no certificate")

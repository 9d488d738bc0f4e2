"""Certificates that are about to expire, are replaced or are revoked while placerd and an agent run."""
import signal

from harness import LabTest


def warnings(c):
    return c.json("status")["warnings"]


class Certificates(LabTest):
    def setUp(self):
        self.c = self.cluster(hosts=2, mode="dry-run")

    def reissue(self, name, *options):
        """Follows the steps in docs/security.md."""
        for suffix in (".pem", ".key"):
            (self.c.pki / f"{name}{suffix}").replace(self.c.pki / f"{name}-old{suffix}")
        self.c.run("placerctl", "cert", "issue", name, "--dir", self.c.pki, "--address", self.c.lab.address, *options)

    def reload(self, process):
        count = len(process.lines("reloaded /"))
        process.send(signal.SIGHUP)
        process.wait_for_log("reloaded /", count + 1)

    def test_expiry_is_warned_of_until_each_is_renewed(self):
        c = self.c
        for name, lifetime in (("daemon", "29d"), ("h1", "20d"), ("h2", "10d")):
            self.reissue(name, "--lifetime", lifetime)
        c.start()
        own = r"daemon.pem expires on \d{4}-.*; renew it and reload"
        self.assertRegex(c.ctl("status").stdout,
                         f"Warning: .*{own}\nWarning: 2 hosts' certificates need renewing; the first, that of h2,")
        c.daemon.wait_for_log(own)
        c.daemon.wait_for_log("the certificate of h1 expires on")
        c.agents["h1"].wait_for_log("h1.pem expires on")

        for name in ("daemon", "h2"):
            self.reissue(name, "--lifetime", "31d")
        self.reload(c.daemon)
        self.reload(c.agents["h2"])
        c.wait(lambda: [each[:29] for each in warnings(c)] == ["the certificate of h1 expires"], "one warning")
        self.reissue("h1")
        self.reload(c.agents["h1"])
        c.wait(lambda: not warnings(c), "no warning")

    def test_an_agent_leaves_a_daemon_whose_certificate_is_revoked(self):
        c = self.c
        c.agent_configs["h1"]["tls"]["crl"] = c.pki / "crl.pem"
        c.start()
        c.run("placerctl", "cert", "revoke", "daemon", "--dir", c.pki)
        self.reload(c.agents["h1"])
        c.agents["h1"].wait_for_log("its certificate, for daemon, has been revoked")
        c.wait_for_state("h1", "unknown")
        self.reissue("daemon")
        self.reload(c.daemon)
        c.wait_for_state("h1", "up")

    def test_the_authority_is_replaced_by_reloads_alone(self):
        c = self.c
        trusted = c.lab.root / "trusted.pem"
        old = (c.pki / "ca.pem").read_text()
        trusted.write_text(old)
        for config in (c.config, *c.agent_configs.values()):
            config["tls"]["ca"] = trusted
        c.start()
        c.pki.rename(c.lab.root / "old-pki")
        c.run("placerctl", "cert", "ca", "--dir", c.pki)
        new = (c.pki / "ca.pem").read_text()
        c.issue("daemon", c.lab.address)
        c.issue("h1")

        trusted.write_text(old + new)
        self.reload(c.daemon)
        self.reload(c.agents["h1"])
        c.agents["h1"].wait_for_log("reporting to placerd", 2)
        c.wait_for_state("h2", "up")
        self.assertEqual(c.daemon.lines("dropped"), [])

        trusted.write_text(new)
        self.reload(c.daemon)
        c.daemon.wait_for_log("dropped the agent of h2 .* is not from a trusted authority")
        c.wait(lambda: c.host_states() == {"h1": "up", "h2": "unknown"}, "only h1 to count")

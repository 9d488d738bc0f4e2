"""Certificates that are about to expire, are replaced or are revoked while placerd and an agent run."""
import json
import signal
import subprocess

from harness import LabTest


def warnings(c):
    return c.get("status")["warnings"]


class Certificates(LabTest):
    def setUp(self):
        self.c = self.cluster(hosts=2, mode="dry-run")

    def cert(self, *words):
        return json.loads(self.c.run("placerctl", "cert", *words, "--dir", self.c.pki, "--json").stdout)

    def reissue(self, name, *options):
        return self.cert("renew", name, *options)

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

    def test_doctor_explains_a_daemon_that_lacks_its_address_until_renewal_adds_it(self):
        c = self.c
        for suffix in (".pem", ".key"):
            (c.pki / f"daemon{suffix}").unlink()
        self.cert("issue", "daemon", "--address", "control.example", "--address", "192.0.2.1")
        c.start_daemon()
        for name in c.agents:
            c.start_agent(name)

        def findings():
            answer = json.loads(c.ctl("doctor", "--json", status=None).stdout)
            return {each["subject"]: each["message"] for each in answer["findings"] if each["check"] == "agents"}

        cause = "placerd's certificate, which is for daemon, control.example, 192.0.2.1 and may lack the name"
        c.wait(lambda: cause in findings()["h1"], "the doctor's reason")

        (c.pki / "daemon.key").chmod(0o640)
        renewed = self.reissue("daemon", "--address", c.lab.address)
        self.assertEqual(renewed["addresses"], ["daemon", "control.example", "192.0.2.1", c.lab.address])
        self.assertEqual((c.pki / "daemon.key").stat().st_mode & 0o777, 0o640)
        self.reload(c.daemon)
        c.wait(lambda: c.host_states() == {"h1": "up", "h2": "up"}, "the agents to connect")
        self.assertEqual(list(findings()), [None])

        old = self.reissue("h1")
        serial = subprocess.check_output(["openssl", "x509", "-noout", "-serial", "-in", old["replaced"]], text=True)
        self.assertEqual(serial, f"serial={old['old_serial']}\n")
        self.assertEqual(self.cert("revoke", old["replaced"])["serial"], old["old_serial"])
        revoked = (c.pki / "crl.pem").read_bytes()
        self.cert("revoke", "--serial", old["old_serial"].lower())
        self.assertEqual((c.pki / "crl.pem").read_bytes(), revoked)
        c.config["tls"]["crl"] = c.pki / "crl.pem"
        c.reload()
        c.wait(lambda: "handshake" in findings().get("h1", ""), "the old certificate to be refused")
        self.assertIn("its certificate, for h1, has been revoked", findings()["h1"])
        self.reload(c.agents["h1"])
        c.wait(lambda: list(findings()) == [None], "the new certificate to be accepted")

    def test_a_renewal_that_fails_changes_nothing_and_qemu_keeps_its_names(self):
        c = self.c
        before = {path: path.read_bytes() for path in c.pki.glob("*.*")}
        for words in (["daemon", "--address", "not a name"], ["ca"], ["h9"]):
            c.run("placerctl", "cert", "renew", *words, "--dir", c.pki, status=2)
        self.assertEqual({path: path.read_bytes() for path in c.pki.rglob("*.*")}, before)

        self.cert("qemu", "h1", "--address", "h1.example")
        old = (c.pki / "qemu/h1/client-cert.pem").read_bytes()
        self.assertEqual(self.reissue("h1", "--qemu")["addresses"], ["h1", "h1.example"])
        self.assertNotEqual((c.pki / "qemu/h1/client-cert.pem").read_bytes(), old)
        self.assertEqual((c.pki / "h1.pem").read_bytes(), before[c.pki / "h1.pem"])

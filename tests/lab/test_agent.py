"""placer-agent between a real libvirtd and placerd."""
import signal
import socket
import ssl
import struct
import time

from harness import LabTest, holds_for


def vm(c, name):
    return next((each for each in c.get("vms")["vms"] if each["name"] == name), {})


def host_status(c, name):
    return next(host for host in c.get("status")["hosts"] if host["name"] == name)


def host_facts(c, name):
    return next(host for host in c.get("snapshot")["hosts"] if host["name"] == name)["facts"]


class Sampling(LabTest):
    def started(self, **settings):
        c = self.cluster(hosts=1, mode="dry-run", **settings)
        c.agent_configs["h1"]["interval"] = "300ms"
        c.lab["h1"].start_guest("vm1")
        c.start()
        return c

    def test_load_is_measured(self):
        c = self.started(window="3s")
        h1 = c.lab["h1"]
        h1.set_load("vm1", 0.3)

        def agrees_with_the_kernel():
            began, used_s = time.monotonic(), h1.cpu_time_s("vm1")
            time.sleep(3)  # the window
            threads = (h1.cpu_time_s("vm1") - used_s) / (time.monotonic() - began)
            return abs(vm(c, "vm1")["cpu_used"] - threads) < 0.15 * threads
        c.wait(agrees_with_the_kernel, "placerd to show the load that the guest really gets")
        self.assertGreater(vm(c, "vm1")["memory_used_bytes"], 1 << 20)

    def test_every_state_is_reported(self):
        c = self.started()
        h1 = c.lab["h1"]
        h1.define_guest("名前 'two'", memory_mib=96, vcpus=2)
        second = c.wait(lambda: vm(c, "名前 'two'"), "the new definition")
        self.assertEqual((second["state"], second["vcpus"], second["memory_bytes"]), ("stopped", 2, 96 << 20))
        h1.virsh("suspend", "vm1")
        c.wait(lambda: vm(c, "vm1")["state"] == "paused", "the pause")
        h1.virsh("undefine", "名前 'two'")
        c.wait(lambda: not vm(c, "名前 'two'"), "the definition to go")

    def test_an_empty_mount_point_is_not_storage(self):
        c = self.started()
        bare, absent = c.lab.root / "bare", c.lab.root / "absent"
        bare.mkdir()
        c.reload(shared_storage=[bare, absent])
        c.wait(lambda: not host_facts(c, "h1").get("storage"), "no storage")
        (bare / "disk.img").touch()
        c.wait(lambda: host_facts(c, "h1").get("storage") == [str(bare)], "the storage to appear")

    def test_a_frozen_libvirtd_is_stale_data_and_does_not_block_stopping(self):
        c = self.started()
        c.lab["h1"].freeze()
        c.wait(lambda: "not answering" in host_status(c, "h1").get("problem", ""), "the agent to report the problem")
        self.assertEqual(vm(c, "vm1")["host"], "h1")
        c.lab["h1"].thaw()
        c.wait_for_state("h1", "up")

        c.lab["h1"].freeze()
        c.agents["h1"].wait_for_log("no fresh data: libvirt", count=2)
        c.agents["h1"].stop(timeout_s=25)  # libvirt itself would give up after 30 s

    def test_it_outlives_libvirtd_and_placerd(self):
        c = self.started()
        h1 = c.lab["h1"]
        h1.libvirtd.kill()
        c.wait(lambda: "cannot connect" in host_status(c, "h1").get("problem", ""), "the agent to report the problem")
        self.assertEqual(vm(c, "vm1")["host"], "h1")
        h1.start()
        c.wait_for_state("h1", "up")
        c.restart_daemon()
        c.wait(lambda: vm(c, "vm1").get("state") == "running", "a whole report to the new daemon")

    def test_a_reload_takes_a_good_file_and_refuses_a_bad_one(self):
        c = self.started()
        agent, path = c.agents["h1"], c.lab.root / "agent-h1.yaml"
        good = path.read_text()
        path.write_text(good.replace('"interval"', '"intervall"'))
        self.assertRegex(c.run("placer-agent", "--config", path, "--check", status=2).stderr,
                         r'agent-h1.yaml:\d+:\d+: .*did you mean "interval"')
        agent.send(signal.SIGHUP)
        agent.wait_for_log("not reloaded")
        holds_for(lambda: c.host_states()["h1"] == "up", "h1 is up", 1)

        speed = c.run("placer-agent", "--calibrate").stdout.split()
        self.assertEqual(speed[0], "cpu_speed:")
        path.write_text(good.replace("{", f'{{"cpu_speed": {speed[1]},', 1))
        agent.send(signal.SIGHUP)
        c.wait(lambda: host_facts(c, "h1").get("cpu_speed") == float(speed[1]), "the calibrated speed")

    def test_it_reports_to_every_daemon_and_to_systemd(self):
        c = self.cluster(hosts=1, mode="dry-run")
        first, second = c.listen, f"{c.lab.address}:{c.lab.free_port()}"
        c.agent_configs["h1"]["daemon"] = [second, first]
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind(str(c.lab.root / "notify"))
            manager.settimeout(30)
            c.agents["h1"].env |= {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "4000000"}
            c.start_daemon()
            c.start_agent("h1")
            awaited = {b"READY=1", b"WATCHDOG=1", b"STATUS=Guests: 0; daemons connected: 1 of 2"}
            while awaited:
                awaited.discard(manager.recv(4096))
        c.config["listen"] = second
        c.restart_daemon()
        c.wait_until_reported("h1")


class Access(LabTest):
    def exchange(self, c, certificate, payload):
        """Sends `payload` over TLS, and returns all that comes back before the daemon hangs up."""
        context = ssl.create_default_context(cafile=c.pki / "ca.pem")
        if certificate:
            context.load_cert_chain(c.pki / f"{certificate}.pem", c.pki / f"{certificate}.key")
        address, port = c.listen.split(":")
        with socket.create_connection((address, int(port)), timeout=30) as plain:
            with context.wrap_socket(plain, server_hostname=address) as secured:
                secured.sendall(payload)
                return secured.makefile("rb").read()

    def test_bad_peers_are_refused_and_logged_once(self):
        c = self.cluster(hosts=2, mode="dry-run")
        c.agent_configs["h2"]["tls"] = c.tls("h1")
        c.start_daemon()
        for _ in range(3):
            with self.assertRaises(OSError):
                self.exchange(c, None, b"")
        self.exchange(c, "h1", struct.pack(">I", 1 << 31))
        c.daemon.wait_for_log("a message of 2147483648 bytes is over the limit of 4 KiB")
        self.assertIn(b"not a valid FromAgent", self.exchange(c, "h1", b"\0\0\0\2\xff\xff"))
        self.assertIn(b"a hello must come first", self.exchange(c, "h1", b"\0\0\0\0"))
        self.assertEqual(len(c.daemon.lines("refused a peer at .*: it has no certificate")), 1)

        c.start_agent("h2")
        c.daemon.wait_for_log("it claims to be h2, but its certificate is for h1")
        c.agents["h2"].wait_for_log("it refused this agent: it claims to be h2")
        self.assertEqual(c.host_states(), {"h1": "unknown", "h2": "unknown"})

    def test_a_certificate_is_revoked_and_renewed_by_reloading(self):
        c = self.cluster(hosts=1, mode="dry-run")
        c.config["tls"]["crl"] = c.pki / "crl.pem"
        c.start()
        c.run("placerctl", "cert", "revoke", "h1", "--dir", c.pki)
        c.reload()
        c.wait(lambda: "has been revoked" in host_status(c, "h1").get("problem", ""), "the revocation")

        key = c.pki / "h1.key"
        old_key = key.read_bytes()
        self.assertIn("exists already", c.run("placerctl", "cert", "issue", "h1", "--dir", c.pki, status=1).stderr)
        self.assertEqual((key.read_bytes(), key.stat().st_mode & 0o777), (old_key, 0o600))
        key.unlink()
        (c.pki / "h1.pem").unlink()
        c.issue("h1")
        c.agents["h1"].send(signal.SIGHUP)
        c.wait_for_state("h1", "up")


class Tags(LabTest):
    def test_tags_reach_the_daemon_and_outlast_a_move_and_a_restart(self):
        c = self.cluster(hosts=2, mode="dry-run")
        h1, h2 = c.lab["h1"], c.lab["h2"]
        h1.start_guest("vm1")
        c.start()
        c.ctl("tag", "vm1", "web", "<é&'>", "--movable", "drain-only", "--apart", "db", "--soft")
        c.wait(lambda: vm(c, "vm1").get("tags") == ["web", "<é&'>"], "the tags")
        self.assertEqual(vm(c, "vm1")["movable"], "drain-only")
        c.ctl("tag", "vm1", "--only-on", "h2", "--remove", "web", "--movable", "always")
        c.wait(lambda: [action["to"] for action in c.json("plan")["actions"]] == ["h2"], "a plan to obey the rule")

        h1.migrate("vm1", h2)
        h2.virsh("destroy", "vm1")
        kept = c.json("tag", "vm1", "--uri", h2.uri)
        self.assertEqual(kept["tags"], ["<é&'>"])
        self.assertEqual([(rule["name"], rule["hard"]) for rule in kept["rules"]],
                         [("db", False), ("vm1-only-on", True)])
        c.ctl("tag", "vm1", "--clear", "--uri", h2.uri)
        self.assertNotIn("placerd:", h2.virsh("dumpxml", "vm1"))

    def test_mistakes_change_nothing(self):
        c = self.cluster(hosts=1, mode="dry-run")
        h1 = c.lab["h1"]
        h1.start_guest("vm1", transient=True)
        c.start()
        c.ctl("tag", "vm1", "frontend")
        before = h1.virsh("dumpxml", "vm1")
        for words, message in [(["vn1", "a"], 'did you mean "vm1"'),
                               (["vn1", "a", "--uri", h1.uri], 'did you mean "vm1"'),
                               (["vm1", "a", "--remove", "fronted"], 'did you mean "frontend"'),
                               (["vm1", "a", "--movable", "nevr"], 'did you mean "never"'),
                               (["vm1", "a", "--network", "10"], "--network"),
                               (["vm1", "a", "--only-on", "r=1", "--only-on", "r=2"], "both r=1 and r=2"),
                               (["vm1", "a" * 256], "limit of 255"),
                               (["vm1", "\x1b[2J"], "control characters")]:
            self.assertIn(message, c.ctl("tag", *words, status=2).stderr)
        self.assertEqual(h1.virsh("dumpxml", "vm1"), before)

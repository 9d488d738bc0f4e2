"""placerctl doctor, against real hosts with real faults."""
import re
import socket
import tempfile
from pathlib import Path

from harness import LabTest
from harness.product import program


def faults(cluster, *words, status):
    findings = cluster.json("doctor", *words, status=status)["findings"]
    assert all(finding["advice"] for finding in findings if finding["level"] != "ok"), findings
    return {(each["level"], each["check"], each["subject"]): each["message"] for each in findings
            if each["level"] != "ok"}


TUNNELS = {("note", "encryption", name): "tunnel" for name in ("h1", "h2")}


class DoctorTest(LabTest):
    def addressed_cluster(self, hosts, **settings):
        cluster = self.cluster(hosts, mode="dry-run", **settings)
        for host in cluster.lab.hosts:
            cluster.host_config(host.name)["migration_address"] = host.address
        return cluster

    def test_a_healthy_cluster_passes_and_a_trial_finds_a_broken_path(self):
        cluster = self.addressed_cluster(2)
        h1, h2 = cluster.lab.hosts
        h1.start_guest("web")
        self.assertEqual(set(faults(cluster, status=1)), {("problem", "daemon", None)})

        cluster.start()
        self.assertEqual(set(faults(cluster, status=0)), set(TUNNELS))
        self.assertRegex(cluster.ctl("doctor", "--migrate").stdout, r"ok +trial +2 trial migrations arrived")

        cluster.host_config("h2")["peer_uri"] = h2.uri + ".gone"
        cluster.reload()
        cluster.daemon.wait_for_log("reloaded")
        found = faults(cluster, "--migrate", status=1)
        self.assertEqual(set(found), {*TUNNELS, ("warning", "migration", "h2"), ("problem", "trial", "h1")})
        self.assertIn("cannot send a guest to h2", found["problem", "trial", "h1"])
        self.assertEqual((h1.guests("--all"), h2.guests("--all")), (["web"], []))

    def test_each_fault_is_found(self):
        cluster = self.addressed_cluster(3, power={"enabled": True})
        lab = cluster.lab
        h1, h2, h3 = lab.hosts
        h1.start_guest("web")
        h2.libvirtd.stop()
        (h2.home / "config/libvirt/libvirtd.conf").write_text((h1.home / "config/libvirt/libvirtd.conf").read_text())
        h2.start()

        cluster.config["shared_storage"] = [lab.root / "unmounted"]
        cluster.host_config("h3")["uri"] = h3.uri + ".gone"
        cluster.host_config("h3")["peer_uri"] = "qemu:///session"
        cluster.host_config("h1")["power"] = {"driver": "command", "off_command": ["true"], "on_command": ["true"]}
        cluster.host_config("h2")["power"] = {"driver": "command", "off_command": ["true", "h2"],
                                              "on_command": ["true"], "state_command": ["/no/such"]}
        for suffix in ("pem", "key"):
            (cluster.pki / f"h1.{suffix}").unlink()
        cluster.run("placerctl", "cert", "issue", "h1", "--dir", cluster.pki, "--lifetime", "2d")
        cluster.start_daemon()
        cluster.start_agent("h1")
        cluster.start_agent("h2")
        cluster.wait_until_reported("h1", "h2")

        expected = {
            ("problem", "libvirt", "h3"): "cannot connect to",
            ("problem", "agents", "h3"): "never connected",
            ("warning", "certificates", "h1"): "expires on",
            ("problem", "uuids", "h2"): "host UUID of h1",
            ("problem", "migration", "h3"): "means itself",
            **TUNNELS,
            ("problem", "storage", "h1"): "unmounted",
            ("problem", "storage", "h2"): "unmounted",
            ("warning", "power", "h1"): "powering it on has not been tested",
            ("problem", "power", "h2"): "/no/such",
            ("warning", "guests", "web"): re.escape(str(lab.storage)),
        }
        found = faults(cluster, status=1)
        found.pop(("warning", "daemon", None), None)
        self.assertEqual(set(found), set(expected))
        for key, pattern in expected.items():
            self.assertRegex(found[key], pattern)

    def test_a_uri_that_leads_to_another_host_is_found(self):
        cluster = self.addressed_cluster(2)
        h1, h2 = cluster.lab.hosts
        cluster.host_config("h1")["uri"], cluster.host_config("h2")["uri"] = h2.uri, h1.uri
        cluster.start()
        self.assertIn("its agent reports from host", faults(cluster, status=1)["problem", "libvirt", "h1"])

    def test_what_ssh_says_is_given_in_one_line(self):
        cluster = self.addressed_cluster(1)
        # libvirt runs it without root's privileges, so it could not be read in the lab's folder.
        ssh = Path(self.enterContext(tempfile.TemporaryDirectory())) / "ssh"
        # It waits for libvirt's first request. If it ended sooner, libvirt would report only a broken pipe.
        ssh.write_text("#!/bin/sh\nhead -c 1 >/dev/null\n"
                       "printf 'Warning: a new key.\\r\\nPermission denied.\\r\\n' >&2\nexit 255\n")
        ssh.chmod(0o755)
        cluster.host_config("h1")["uri"] = f"qemu+ssh://{cluster.lab.address}/system?command={ssh}"
        cluster.start()
        self.assertIn("Warning: a new key. Permission denied.", faults(cluster, status=1)["problem", "libvirt", "h1"])

    def test_the_daemon_stops_promptly_while_a_host_keeps_the_doctor_waiting(self):
        cluster = self.addressed_cluster(1)
        with socket.socket(socket.AF_UNIX) as unresponsive:
            unresponsive.bind(str(cluster.lab.root / "unresponsive"))
            unresponsive.listen()
            unresponsive.settimeout(60)
            cluster.host_config("h1")["uri"] = f"qemu+unix:///session?socket={cluster.lab.root}/unresponsive"
            cluster.start_daemon()
            doctor = cluster.lab.process("doctor", [program("placerctl"),
                                                    "--socket", cluster.socket, "doctor"])
            doctor.start()
            with unresponsive.accept()[0]:
                self.assertEqual(cluster.get("status")["mode"], "dry-run")
                cluster.daemon.stop()

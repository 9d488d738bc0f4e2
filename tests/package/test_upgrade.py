"""From the packages of 0.1.0 to these, and back, by the steps in CHANGELOG.md."""
from case import SERVICES, PackageTest, manual_steps
from harness.product import PROJECT

STATE = "/var/lib/placerd"


def certificate_steps(host):
    """The commands with which docs/migration.md gives a host's QEMU certificates."""
    blocks = [text.split("```")[0] for text in (PROJECT / "docs/migration.md").read_text().split("```sh\n")[1:]]
    steps, = (block for block in blocks if "placerctl cert qemu h1" in block)
    return steps.replace("h1.example", host).replace("h1", host)


class Upgrade(PackageTest):
    def setUp(self):
        """Leaves 0.1.0 paused in active mode, with h2 drained and its guest on h1."""
        super().setUp()
        self.hosts = h1, h2 = self.control, self.boot_second_host()
        self.install(h1, "previous/placerd", "previous/placer-agent")
        self.install(h2, "previous/placer-agent")
        self.start_guest(h2, "web1")
        self.first_run("qemu+ssh://root@h1/system", "qemu+ssh://root@h2/system", steps_per_host=1)
        self.operate(manual_steps("For `qemu+ssh` URIs"))
        self.operate("sudo cat /var/lib/placerd/.ssh/id_ed25519.pub | ssh root@h1 'cat >>.ssh/authorized_keys';"
                     "sudo -u placerd ssh root@h1 true")
        h1.run("sed -i 's/^mode: dry-run/mode: active/' /etc/placerd.yaml; systemctl reload placerd")
        self.wait_until_up("h1", "h2")
        self.operate("sudo placerctl drain h2 --wait; sudo placerctl pause")
        self.assertEqual(self.running_versions(), ["0.1.0"] * 3)

    def running_versions(self):
        """Of placerd, h1's agent and h2's agent."""
        return [machine.run(f"/proc/$(systemctl show --value --property=MainPID {service})/exe --version").split()[-1]
                for machine, service in zip((self.control, *self.hosts), (*SERVICES, "placer-agent"))]

    def findings(self, check):
        return [(each["subject"], each["message"]) for each in self.ask("doctor", None)["findings"]
                if each["check"] == check and each["level"] != "ok"]

    def remembered(self):
        self.wait(lambda: [each["name"] for each in self.ask("vms")["vms"]] == ["web1"], "web1 to be reported")
        status = self.ask("status")
        return {"paused": status["paused"], "drained": [host["name"] for host in status["hosts"] if host["drained"]],
                "moves": [{key: each[key] for key in ("id", "vm", "from", "to", "stage")}
                          for each in self.ask("history")["operations"]]}

    def placement(self):
        return [machine.run("virsh list --all --name") for machine in self.hosts]

    def test_placerd_and_then_the_agents_are_upgraded_under_a_running_guest(self):
        h1, h2 = self.hosts
        before, qemu = self.remembered(), h1.run("cat /run/libvirt/qemu/web1.pid")
        self.assertEqual((before["paused"], before["drained"], len(before["moves"])), (True, ["h2"], 1))
        checksums = h1.run("find /etc/placer* -type f -exec sha256sum {} +")

        self.install(h1, "placerd")
        new = h1.run("placerctl --version").split()[-1]
        self.assertEqual(self.running_versions(), [new, "0.1.0", "0.1.0"])
        self.assertEqual(self.remembered(), before)
        self.wait(lambda: self.findings("agents") == [(name, f"its agent is version 0.1.0, and placerd {new}")
                                                      for name in ("h1", "h2")], "doctor to list the old agents")
        self.assertEqual(h1.run("cat /run/libvirt/qemu/web1.pid"), qemu)
        h1.run("sha256sum --check", stdin=checksums + "\n")
        h1.run("test ! -e /usr/libexec/placerd")

        # Old agents keep working, and without QEMU's certificates the memory goes through the tunnel.
        self.assertEqual(["tunnel" in message for _, message in self.findings("encryption")], [True, True])
        self.operate("sudo placerctl resume; sudo placerctl undrain h2; sudo placerctl drain h1 --wait")
        self.assertEqual(self.placement(), ["", "web1"])

        for machine in self.hosts:
            self.install(machine, "placer-agent")
            self.operate(certificate_steps(machine.name))
        self.assertEqual(self.running_versions(), [new] * 3)
        self.wait(lambda: not self.findings("agents") and not self.findings("encryption"), "doctor to be content")
        self.operate("sudo placerctl undrain h1; sudo placerctl drain h2 --wait; sudo placerctl doctor --migrate")
        self.assertEqual(self.placement(), ["web1", ""])

        # The earlier `init` opened the HTTP port.
        health = "curl --silent --fail http://127.0.0.1:7448/healthz"
        h1.run(health)
        h1.run("sed -i '/^http:/d' /etc/placerd.yaml; systemctl restart placerd")
        h1.run(health, status=7)

    def test_a_copy_of_the_state_allows_going_back(self):
        run, before = self.control.run, self.remembered()
        run(f"systemctl stop placerd; cp -a {STATE} {STATE}.old")
        self.install(self.control, *SERVICES)
        self.assertEqual(self.remembered(), before)

        run("apt-get install --yes --allow-downgrades /build/previous/*.deb")
        self.assertIn("newer", self.journal("--unit=placerd --grep=state.db")[-1]["MESSAGE"])
        run(f"systemctl stop placerd; rm -r {STATE}; mv {STATE}.old {STATE}; systemctl start placerd")
        self.assertEqual(self.running_versions(), ["0.1.0"] * 3)
        self.assertEqual(self.remembered(), before)
        self.assertEqual(self.placement(), ["web1", ""])

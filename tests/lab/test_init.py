"""placerctl init, against real hosts."""
import json
import socket
import stat

from harness import LabTest


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class InitTest(LabTest):
    def test_its_files_run_a_cluster_in_dry_run(self):
        cluster = self.cluster(hosts=2)
        lab = cluster.lab
        h1, h2 = lab.hosts
        h1.start_guest("web")
        printed = cluster.run("placerctl", "init", f"one={h1.uri}", f"two={h2.uri}", "--address", cluster.listen).stdout
        self.assertRegex(printed, r"one: \d+ threads?, .*, 1 guest\n")
        self.assertIn("sudo cp -r placerd-site/agents/two/* /etc", printed)
        self.assertIn("test -e /etc/pki/qemu || sudo install -D -g", printed)

        site = lab.root / "placerd-site"
        pki = site / "agents/one/placerd/pki"
        self.assertNotEqual((pki / "qemu/ca-cert.pem").read_text(), (pki / "ca.pem").read_text(),
                            "QEMU's key must not pass for an agent's")
        keys = sorted(path.relative_to(site).as_posix() for path in site.rglob("*.key"))
        self.assertEqual(keys, ["agents/one/placerd/pki/agent.key", "agents/two/placerd/pki/agent.key",
                                "authority/ca.key", "authority/qemu/ca.key", "placerd/pki/daemon.key"])
        keys += [f"agents/one/placerd/pki/qemu/{role}-key.pem" for role in ("server", "client")]
        self.assertEqual({stat.S_IMODE((site / key).stat().st_mode) for key in keys}, {0o600})

        for path in site.rglob("placer*.yaml"):
            self.assertRegex(path.read_text(), r"\n  key: /etc/placerd/pki/\w+\.key\n")
            self.assertNotIn(": placerd/", path.read_text())
            path.write_text(path.read_text().replace(" /etc/placerd/", f" {path.parent}/placerd/"))

        config = site / "placerd.yaml"
        text = config.read_text()
        self.assertIn(f"  #- {lab.storage}\n", text, "a folder is offered, never taken to be shared")
        cluster.run("placerd", "--check", "--config", config)
        config.write_text(text.replace("  #- ", "  - ").replace("127.0.0.1:7448", cluster.http)
                          + f"control_socket: {cluster.socket}\nstate_dir: {cluster.state_dir}\n")

        daemon = cluster.process("daemon", "placerd", "--config", config)
        daemon.start()
        daemon.wait_until(cluster.socket.exists, "the control socket")
        for name in ("one", "two"):
            cluster.process(name, "placer-agent", "--config", site / "agents" / name / "placer-agent.yaml").start()
        cluster.wait_until_reported("one", "two")
        self.assertEqual(cluster.get("status")["mode"], "dry-run")
        self.assertIn("\n#http: 127.0.0.1:7448\n", text)
        host, port = cluster.http.split(":")
        self.assertRaises(ConnectionRefusedError, socket.create_connection, (host, int(port)))
        self.assertEqual(cluster.get("snapshot")["settings"]["shared_storage"], [str(lab.storage)])
        self.assertEqual([(vm["name"], vm["host"]) for vm in cluster.get("vms")["vms"]], [("web", "one")])

        cluster.run("placerctl", "cert", "revoke", "two", "--dir", site / "authority")

    def test_nothing_is_overwritten_or_left_half_done(self):
        cluster = self.cluster(hosts=2)
        h1, h2 = cluster.lab.hosts
        site = cluster.lab.root / "my site"
        site.mkdir()
        (site / "notes.txt").write_text("mine")

        def init(*words, status):
            return cluster.run("placerctl", "init", "--dir", site, *words, status=status)

        for words, status, message in [
                (["h1"], 2, "expected a libvirt URI"),
                ([h1.uri, h1.uri], 2, "is given twice"),
                ([f"a={h1.uri}", f"a={h2.uri}"], 2, "the name a is taken"),
                ([f"a={h1.uri}", f"../b={h2.uri}"], 2, "expected the name of a host"),
                ([h1.uri, "--address", "a b"], 2, "a b"),
                ([h1.uri, h2.uri + ".gone"], 1, "cannot connect to")]:
            self.assertIn(message, init(*words, status=status).stderr)
            self.assertEqual([path.name for path in site.iterdir()], ["notes.txt"])

        first, second = json.loads(init(h1.uri, h2.uri, "--json", status=0).stdout)["hosts"]
        self.assertEqual(second["name"], first["name"] + "-2", "the lab's hosts share one host name")
        before = tree(site)
        self.assertIn("overwrites nothing", init(h1.uri, status=1).stderr)
        self.assertEqual(tree(site), before)

"""placerd's options, its reloads, and its state directory."""
import re
import resource
import socket
import sqlite3
from pathlib import Path

from harness import LabTest, holds_for, wait_for
from moves import wait_for_end, wait_until_known

EXAMPLE = Path(__file__).resolve().parents[2] / "etc/placerd.yaml"


def hold(cluster):
    return cluster.get("status")["hold"]


class Options(LabTest):
    def test_check_says_what_is_wrong_and_starts_nothing(self):
        c = self.cluster(hosts=1, state_dir="new-state")
        c.write_config()
        self.assertIn("valid: mode active", c.run("placerd", "--config", c.config_path, "--check").stdout)
        self.assertIn("mode dry-run", c.run("placerd", "--config", c.config_path, "--check", "--dry-run").stdout)
        self.assertFalse((c.lab.root / "new-state").exists() or c.socket.exists())

        c.config["windw"] = "5m"
        c.write_config()
        for options in (["--check"], []):
            self.assertRegex(c.run("placerd", "--config", c.config_path, *options, status=2).stderr,
                             r'placerd.yaml:\d+:3: .*"windw"; did you mean "window"')
        self.assertIn("nowhere.yaml", c.run("placerd", "--config", "nowhere.yaml", status=2).stderr)
        self.assertIn("--help", c.run("placerd", "--chek", status=2).stderr)
        self.assertIn("--dry-run", c.run("placerd", "--help").stdout)
        self.assertRegex(c.run("placerd", "--version").stdout, r"^placerd \d+\.\d+")

    def test_the_example_is_valid_also_with_every_key_uncommented(self):
        c = self.cluster(hosts=0)
        example = EXAMPLE.read_text().replace("/etc/placerd/pki", str(c.pki))
        for text in (example, re.sub(r"(?m)^( *)#(?=\w|  )", r"\1", example)):
            c.config_path.write_text(text)
            done = c.run("placerd", "--config", c.config_path, "--check")
            self.assertIn("mode dry-run", done.stdout)
            self.assertEqual(done.stderr, "")

    def test_the_service_manager_is_kept_informed(self):
        c = self.cluster(hosts=1)
        manager = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        manager.bind(str(c.lab.root / "notify"))
        manager.settimeout(30)
        c.daemon.env |= {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "2000000"}

        def expect(line):
            wait_for(lambda: line in manager.recv(4096).decode().splitlines(), line)

        c.start_daemon()
        expect("READY=1")
        expect("WATCHDOG=1")
        c.start_agent("h1")
        expect("STATUS=active; 1 of 1 hosts up")
        c.reload(mode="nonsense")
        expect("RELOADING=1")
        expect("READY=1")
        c.daemon.stop()
        expect("STOPPING=1")


class Reload(LabTest):
    def test_a_good_file_applies_and_a_bad_one_changes_nothing(self):
        c = self.cluster(hosts=2, mode="dry-run",
                         rules=[{"name": "home", "type": "only-on", "vms": ["vm1"], "hosts": ["h2"]}])
        c.lab["h1"].start_guest("vm1")
        c.start()
        c.daemon.wait_for_log("proposed")

        c.reload(mode="active", thresholds={"cpu": {"high": 80}})
        self.assertRegex(c.daemon.wait_for_log("reload refused"), r"placerd.yaml:\d+:\d+: thresholds.cpu.high")
        self.assertEqual(c.get("status")["mode"], "dry-run")

        c.reload(thresholds=None, control_socket=c.lab.root / "elsewhere.sock")
        c.daemon.wait_for_log("a restart is needed to change control_socket$")
        self.assertEqual(wait_for_end(c, 2)["stage"], "done")
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": ["vm1"]})

    def test_the_dry_run_option_outlasts_a_reload(self):
        c = self.cluster(hosts=1)
        c.start_daemon("--dry-run")
        c.reload(mode="active")
        c.daemon.wait_for_log("reloaded")
        self.assertEqual(c.get("status")["mode"], "dry-run")

    def test_hosts_and_certificates_change_without_a_restart(self):
        c = self.cluster(hosts=2)
        first, second = c.config["hosts"]
        good = c.config["tls"]
        c.config.update(hosts=[first], tls=c.issue("elsewhere", "192.0.2.1"))
        c.start_daemon()
        c.start_agent("h2")
        c.agents["h2"].wait_for_log("certificate")

        c.reload(hosts=[second], tls=good)
        c.wait_until_reported("h2")
        self.assertEqual(c.host_states(), {"h2": "up"})


class State(LabTest):
    def test_a_second_daemon_is_refused(self):
        c = self.cluster(hosts=1)
        c.start_daemon()
        self.assertIn("another placerd is using", c.run("placerd", "--config", c.config_path, status=1).stderr)
        self.assertIsNone(hold(c))

    def test_state_from_a_newer_version_is_refused(self):
        c = self.cluster(hosts=1)
        c.start_daemon()
        c.daemon.stop()
        database = sqlite3.connect(c.state_dir / "state.db")
        database.execute("PRAGMA user_version = 999")
        database.close()
        self.assertIn("newer placerd", c.run("placerd", "--config", c.config_path, status=1).stderr)

    def test_with_damaged_state_it_says_so_and_does_nothing(self):
        c = self.cluster(hosts=2, rules=[{"name": "home", "type": "only-on", "vms": ["vm1"], "hosts": ["h2"]}])
        c.lab["h1"].start_guest("vm1")
        rubbish = b"rubbish " * 1000
        (c.state_dir / "state.db").write_bytes(rubbish)
        c.start()
        self.assertIn("state.db is damaged", hold(c))
        self.assertIn("state.db is damaged", c.ctl("drain", "h1", status=1).stderr)
        c.wait(lambda: c.json("plan")["actions"], "a plan")
        holds_for(lambda: c.lab["h2"].guests("--all") == [], "nothing moves", 2)
        c.daemon.stop()
        kept = {path.name: path.read_bytes() for path in c.state_dir.iterdir() if not path.name.startswith("load.db")}
        self.assertEqual(kept, {"state.db": rubbish})

    def test_with_a_full_disk_nothing_begins_until_there_is_room(self):
        c = self.cluster(hosts=2)
        c.lab["h1"].start_guest("vm1")
        c.start()
        wait_until_known(c, "vm1")
        c.ctl("pause")
        c.ctl("resume")
        _, most = resource.prlimit(c.daemon.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(c.daemon.pid, resource.RLIMIT_FSIZE, ((c.state_dir / "state.db-wal").stat().st_size, most))

        self.assertIn("full", c.ctl("drain", "h1", status=1).stderr)
        self.assertIn("full", hold(c))
        holds_for(lambda: c.lab["h2"].guests("--all") == [], "nothing moves", 3)

        resource.prlimit(c.daemon.pid, resource.RLIMIT_FSIZE, (most, most))
        c.wait(lambda: c.lab["h2"].guests() == ["vm1"], "the drain")
        self.assertIsNone(hold(c))

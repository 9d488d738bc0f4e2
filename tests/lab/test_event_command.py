"""The on_event command."""
import json
import re
import sys

from harness import LabTest
from harness.janitor import lab_pids
from harness.product import PROJECT
from moves import move, wait_until_known

RECORD = """
import json, os, sys
event = {key[8:]: value for key, value in os.environ.items() if key.startswith("PLACERD_")}
print("EVENT", json.dumps({**event, "arguments": sys.argv[1:]}) + "\\n", end="")
"""
RECORDER = [sys.executable, "-c", RECORD, "$PLACERD_VM; two words"]
ODD = "$(touch x); `y` \"α\""


def events(c, count):
    c.daemon.wait_for_log("^EVENT ", count)
    return [json.loads(line[6:]) for line in c.daemon.lines("^EVENT ")]


class EventCommandTest(LabTest):
    def agentless(self, names=("h1",), **on_event):
        c = self.cluster(hosts=0, on_event=on_event)
        c.config["hosts"] = [{"name": name, "uri": f"qemu+unix:///session?socket={c.lab.root}/none{n}"}
                             for n, name in enumerate(names)]
        return c

    def test_by_default_it_runs_only_for_problems(self):
        c = self.cluster(hosts=2, on_event={"command": RECORDER})
        c.host_config("h2")["peer_uri"] = f"qemu+unix:///session?socket={c.lab.root}/nobody-listens"
        c.lab["h1"].start_guest("a")
        c.start()
        wait_until_known(c, "a")
        move(c, "a", "h2")
        c.agents["h2"].stop()
        c.wait(lambda: "h2" in [each["HOST"] for each in events(c, 1)], "h2's silence")

        # On a crowded machine, either host may be late with a report at any time.
        failed, = [each for each in events(c, 2) if each["EVENT"] not in ("host_silent", "alarm")]
        self.assertRegex(failed.pop("MESSAGE"), "failed: migrate a from h1 to h2.*nobody-listens")
        self.assertRegex(failed.pop("TIME"), r"^\d{4}-.*Z$")
        self.assertEqual(failed, {"EVENT": "migrate_failed", "HOST": "h1", "VM": "a", "arguments": RECORDER[3:]})

    def test_chosen_events_come_in_order_and_names_stay_text(self):
        c = self.agentless([ODD], command=RECORDER, events=["drain", "paused"])
        c.start_daemon()
        for words in (["drain", ODD], ["undrain", ODD], ["pause"]):
            c.ctl(*words)
        self.assertEqual([(each["EVENT"], each["HOST"], each["VM"]) for each in events(c, 2)],
                         [("drain", ODD, ""), ("paused", "", "")])

    def test_damaged_state_is_an_alarm(self):
        c = self.agentless(command=RECORDER)
        (c.state_dir / "state.db").write_text("not a database" * 1000)
        c.start_daemon()
        alarm, = events(c, 1)
        self.assertEqual(alarm["EVENT"], "alarm")
        self.assertIn("damaged", alarm["MESSAGE"])

    def test_a_command_that_hangs_fails_or_is_missing_holds_nothing_up(self):
        c = self.agentless(command=["sh", "-c", "sleep 300 & wait"], events=["paused", "resumed"], timeout="300ms")
        c.start_daemon()
        before = lab_pids(c.lab.root)
        c.ctl("pause")
        c.ctl("resume")
        c.daemon.wait_for_log("sh has not ended within 300ms, so it is killed, on resumed")
        c.wait(lambda: lab_pids(c.lab.root) == before, "the command's own child to be killed")

        for count, (command, verb, message) in enumerate([
                ("false", "pause", "false exited with status 1, on paused"),
                ("./absent", "resume", f"{c.lab.root}/absent.*No such file")], 1):
            c.reload(on_event={"command": command, "events": ["paused", "resumed"]})
            c.daemon.wait_for_log("reloaded", count)
            c.ctl(verb)
            c.daemon.wait_for_log(message)

    def test_the_beginning_of_a_start_is_an_event(self):
        c = self.cluster(hosts=1, on_event={"command": RECORDER, "events": ["start_begun", "start_done"]})
        c.start()
        c.ctl("submit", "-", stdin=c.lab.domain_xml("new"))
        self.assertEqual([(each["EVENT"], each["VM"]) for each in events(c, 2)],
                         [("start_begun", "new"), ("start_done", "new")])

    def test_a_flood_is_bounded_and_does_not_delay_stopping(self):
        names = [f"h{n}" for n in range(1100)]
        c = self.agentless(names, command=["sleep", "300"], events="drain", timeout="1h")
        c.start_daemon()
        c.ctl("drain", *names[:550])
        c.ctl("drain", *names[550:])
        c.daemon.stop()
        self.assertEqual(len(c.daemon.lines("cannot keep up")), 1)
        self.assertEqual(len(c.daemon.lines("still waiting: (999|1000)$")), 1)

    def test_mistakes_in_the_file_are_named_and_every_documented_event_is_real(self):
        for on_event, message in [({"command": "true", "events": ["migrate_faild"]}, 'mean "migrate_failed"'),
                                  ({"command": "page me"}, "no shell"), ({"events": "alarm"}, "command")]:
            c = self.agentless(**on_event)
            c.write_config()
            self.assertIn(message, c.run("placerd", "--config", c.config_path, "--check", status=2).stderr)

        table = (PROJECT / "docs/monitoring.md").read_text().split("| Event |")[1].split("\n\n")[0]
        c.config["on_event"] = {"command": "true", "events": re.findall(r"`(\w+)`", table)}
        c.write_config()
        c.run("placerd", "--config", c.config_path, "--check")
        sources = "".join(path.read_text() for path in (PROJECT / "lib/control").rglob("*.c"))
        made = {f"{kind}_{stage}" for kind in ("migrate", "start", "power_on", "power_off", "fence", "fence_test")
                for stage in ("begun", "done", "failed")}
        self.assertEqual([name for name in c.config["on_event"]["events"]
                          if f'"{name}"' not in sources and name not in made], [])
        c.config["on_event"]["events"] = sorted(made)
        c.write_config()
        c.run("placerd", "--config", c.config_path, "--check")

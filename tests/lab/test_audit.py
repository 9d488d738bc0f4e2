"""Who ordered what: the history, approval, reloads, and what a script needs of an order."""
import json
import os
import pwd
import re
import urllib.request

from harness import LabTest
from harness.etcd import Etcd
from standby import pair, wait_for_lead
from stored import absent_hosts, run_sql

ME = pwd.getpwuid(os.geteuid()).pw_name


def entries(c, *options):
    return c.json("history", *options)["entries"]


def summaries(c, *options):
    return [each["summary"] for each in entries(c, *options)]


class WithoutHosts(LabTest):
    def site(self, **settings):
        c = self.cluster(hosts=0, **settings)
        c.config["hosts"] = absent_hosts(c)
        return c

    def test_orders_are_recorded_filtered_and_paged_and_reach_a_standby(self):
        one = self.site()
        two = pair(one, Etcd(one, 1, False), lease="5m")
        one.start_daemon()
        wait_for_lead(one)
        why = "Zoë's \"disk\"\n\x1b[31m"
        one.ctl("drain", "h1", "h2", "--stopped", "--reason", why, env={"USER": "eve", "LOGNAME": "eve"})
        one.ctl("pause", "new", "cables")
        self.assertEqual(one.json("undrain", "h3"), {"changed": False, "message": "h3 is already in service"})
        self.assertEqual(one.ctl("pause").stdout, "Nothing changed: placerd is already paused.\n")
        one.ctl("drain", "h9", status=2)
        self.assertEqual(one.json("resume", "--reason", "done"), {"changed": True})
        self.assertIn("1024 bytes", one.ctl("resume", "--reason", "x" * 1025, status=2).stderr)

        recorded = entries(one)
        self.assertEqual([(each["summary"], each["outcome"], each["reason"], each["hosts"]) for each in recorded], [
            ("drain h1 h2 --stopped", "accepted", why, ["h1", "h2"]),
            ("pause", "accepted", "new cables", []),
            ("undrain h3", "unchanged", None, ["h3"]),
            ("pause", "unchanged", None, []),
            ("drain h9", "refused", None, []),
            ("resume", "accepted", "done", [])])
        self.assertEqual({each["user"] for each in recorded}, {ME})
        table = one.ctl("history").stdout
        self.assertEqual((len(table.splitlines()), "\x1b" in table), (7, False))

        for options, wanted in [(["--kind", "drain,undrain"], [0, 2, 4]), (["--kind", "operation"], []),
                                (["--kind", "pause", "--kind", "resume", "--outcome", "accepted"], [1, 5]),
                                (["--host", "h2"], [0]), (["--user", "eve"], []),
                                (["--user", ME, "--kind", "order", "--since", "1h"], range(6)),
                                (["--until", recorded[2]["time"]], [0, 1]), (["--until", "1h"], [])]:
            self.assertEqual(entries(one, *options), [recorded[n] for n in wanted], options)
        self.assertIn('did you mean "drain"', one.ctl("history", "--kind", "drian", status=2).stderr)
        last = one.json("history", "--limit", "3")
        first = one.json("history", "--limit", "3", "--before", str(last["next"]))
        self.assertEqual((first["entries"] + last["entries"], "next" in first), (recorded, False))

        two.start_daemon()
        two.wait(lambda: entries(two) == recorded, "the standby to have the orders")
        one.daemon.stop()
        wait_for_lead(two)
        two.ctl("undrain", "h1")
        two.restart_daemon()
        self.assertEqual(summaries(two), [each["summary"] for each in recorded] + ["undrain h1"])

    def test_a_refused_reload_shows_until_one_succeeds(self):
        c = self.site()
        c.start_daemon()

        def metric():
            with urllib.request.urlopen(f"http://{c.http}/metrics") as reply:
                return re.findall(r"^placerd_config_last_reload_successful (.*)", reply.read().decode(), re.M)

        def findings():
            return c.ctl("doctor", status=1).stdout
        self.assertEqual((c.get("status")["reload_refused"], metric()), (None, ["1"]))
        c.reload(intreval="7s")
        refusal = c.wait(lambda: c.get("status")["reload_refused"], "the refusal")
        self.assertIn('did you mean "interval"', refusal["message"])
        self.assertIn("intreval", c.ctl("status").stdout)
        self.assertIn("intreval", findings())
        self.assertEqual(metric(), ["0"])
        self.assertEqual(c.json("reload", status=1)["error"]["code"], "refused")

        c.config |= {"intreval": None, "listen": f"{c.lab.address}:{c.lab.free_port()}"}
        c.write_config()
        self.assertEqual(c.json("reload", "--reason", "typo"), {"changed": True, "restart_needed": "listen"})
        self.assertEqual((c.get("status")["reload_refused"], metric()), (None, ["1"]))
        self.assertNotIn("intreval", findings())
        self.assertEqual([(each["user"], each["outcome"], each["reason"]) for each in entries(c, "--kind", "reload")],
                         [(ME, "refused", None), (ME, "refused", None), (ME, "accepted", "typo")])

    def test_with_json_every_failure_is_one_document_on_standard_output(self):
        c = self.site()
        commands = re.findall(r"^  ([a-z]+)  ", c.ctl("--help").stdout.partition("Options")[0], re.M)
        self.assertGreater(len(commands), 25)
        for words in [[command, "--no-such-option"] for command in commands] + [[], ["stauts"], ["migrate"]]:
            done = c.ctl(*words, "--json", status=2)
            self.assertEqual(f"placerctl: {json.loads(done.stdout)['error']['message']}\n", done.stderr)
        self.assertEqual(c.json("status", status=1)["error"]["code"], "unreachable")
        c.start_daemon()
        for words, status, code in [(["drain", "h9"], 2, "not_found"), (["snapshot", "0"], 2, "invalid"),
                                    (["power", "on", "h1"], 1, "refused")]:
            self.assertEqual(c.json(*words, status=status)["error"]["code"], code)
        self.assertLessEqual({"findings", "error"}, c.json("doctor", status=1).keys())


class WithGuests(LabTest):
    def test_only_what_was_listed_is_approved_and_a_move_by_hand_is_noted(self):
        c = self.cluster(hosts=2, mode="approve")
        h1, h2 = c.lab.hosts
        h1.start_guest("a")
        h2.start_guest("b")
        c.start()

        def wait_for_proposal(vm):
            return c.wait(lambda: [each["id"] for each in c.get("status")["proposals"] if each["vm"] == vm], vm)[0]
        c.ctl("drain", "h1")
        seen = wait_for_proposal("a")
        self.assertIn("migrate a", c.ctl("proposals").stdout)
        c.ctl("undrain", "h1")
        c.ctl("drain", "h2")
        other = wait_for_proposal("b")
        answer = c.json("approve", "--all", "--wait", status=1)
        self.assertEqual((answer["changed"], answer["approved"]), (False, []))
        self.assertIn(f"last listed: {other};", answer["error"]["message"])
        c.ctl("reject", "--all", status=1)
        self.assertEqual(c.lab.placement(), {"h1": ["a"], "h2": ["b"]})

        c.ctl("proposals")
        self.assertTrue(c.json("approve", "--all", "--wait", "--reason", "looks right")["changed"])
        self.assertFalse(c.json("approve", str(other), "--wait")["changed"])
        self.assertEqual(c.json("migrate", "b", "h1", "--wait"),
                         {"changed": False, "message": "b is already on h1", "operations": []})
        self.assertEqual([(vm["name"], vm["host_uri"]) for vm in c.json("vms", "--vm", "b")["vms"]], [("b", h1.uri)])
        self.assertEqual(c.json("vms", "--vm", "c", status=2)["error"]["code"], "not_found")
        self.assertEqual([(each["summary"], each["outcome"]) for each in entries(c, "--vm", "b")],
                         [("migrate b from h2 to h1", "done"), (f"approve {other}", "accepted"),
                          ("migrate b h1", "unchanged")])

        c.ctl("undrain", "h2")
        c.wait(lambda: run_sql(c.state_dir / "state.db", "SELECT 1 FROM history WHERE stage = 'expired'"), "an expiry")
        self.assertEqual(entries(c, "--vm", "a"), [])
        for option in (["--expired"], ["--outcome", "expired"]):
            self.assertEqual([each["id"] for each in entries(c, "--vm", "a", *option)], [seen])

        h1.migrate("a", h2)
        self.assertEqual(c.wait(lambda: summaries(c, "--kind", "manual"), "the move"), ["migrate a from h1 to h2"])

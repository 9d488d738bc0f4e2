"""placerctl on cluster files, with no daemon and no libvirt."""
import http.server
import json
import re
import socketserver
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from harness import run_program
from harness.product import program

ODD_HOST = "rack 1/\"α\" 主机 & 50%+"
ODD_VM = "вэб 'one' 🙂"
CONTROLS = "\x1b\x07\x7f\x9b\u202e"


def host(name, **more):
    return {"name": name, "cpus": 8, "memory": "16GiB", **more}


def vm(name, on, **more):
    return {"name": name, "host": on, "vcpus": 2, "memory": "2GiB", "cpu_used": 1, **more}


def moves(plan):
    return sorted((action["vm"], action["from"], action["to"])
                  for action in plan["actions"] if action["type"] == "migrate")


class CliTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.home = Path(folder.name)
        self.write([host("h1"), host("h2")], [vm("web1", "h1"), vm("db1", "h2")])

    def write(self, hosts, vms, rules=(), **settings):
        (self.home / "c.yaml").write_text(json.dumps(
            {"version": 1, "settings": {"failover": 0, **settings}, "hosts": hosts, "vms": vms, "rules": list(rules)},
            ensure_ascii=False).translate({ord(c): f"\\u{ord(c):04x}" for c in CONTROLS}), encoding="utf-8")

    def ctl(self, *words, env={}, **options):
        env = {"PLACERD_SOCKET": str(self.home / "none.sock"), **env}
        return run_program("placerctl", *words, home=self.home, env=env, **options)

    def offline(self, *words, **options):
        return self.ctl(*words, "--cluster", "c.yaml", **options)

    def json(self, *words, **options):
        return json.loads(self.offline(*words, "--json", **options).stdout)

    def refused(self, *words, status=2):
        done = self.ctl(*words, status=status)
        self.assertEqual(done.stdout, "")
        return done.stderr


class Usage(CliTest):
    def test_every_command_has_help_with_an_example(self):
        names = re.findall(r"^  ([a-z]+) {2,}[A-Z]", self.ctl("--help").stdout, re.M)
        self.assertLessEqual({"status", "plan", "drain", "submit", "power", "cert"}, set(names))
        for name in names:
            text = self.ctl(name, "--help").stdout
            self.assertTrue(text.startswith(f"Usage: placerctl {name}"), text)
            self.assertIn(f"placerctl {name}", text.partition("Examples:")[2])
        self.assertEqual(self.ctl("help", "drain").stdout, self.ctl("drain", "-h").stdout)

    def test_version(self):
        self.assertRegex(self.ctl("--version").stdout, r"^placerctl \d+\.\d+\.\d+\n$")

    def test_typos_get_suggestions(self):
        for words, meant in [(["stauts"], "status"), (["plan", "--clutser", "c.yaml"], "--cluster"),
                             (["power", "tset", "h1"], "test"), (["queue", "cancle", "1"], "cancel"),
                             (["explain", "wbe1", "--cluster", "c.yaml"], "web1"),
                             (["plan", "--cluster", "c.yaml", "--drain", "H1"], "h1"),
                             (["plan", "--cluster", "c.yaml", "--policy", "balnce"], "balance"),
                             (["plan", "--cluster", "c.yaml", "--set", "failovr=1"], "failover")]:
            with self.subTest(words):
                self.assertIn(f'did you mean "{meant}"', self.refused(*words))

    def test_bad_usage_is_status_2_before_the_daemon_is_asked(self):
        for words, cause in [([], "expected a command"), (["drain"], "HOST"), (["status", "now"], '"now"'),
                             (["approve"], "--all"), (["approve", "1", "--all"], "--all"), (["reject", "x"], '"x"'),
                             (["snapshot", "0"], "whole number"), (["history", "--limit", "many"], '"many"'),
                             (["plan", "--policy"], "--policy"), (["power", "off"], "HOST"),
                             (["drain", "h1", "--check", "--wait"], "--check"),
                             (["drain", "h1", "--cluster", "c.yaml"], "--check"),
                             (["migrate", "a", "--timeout", "5"], "--timeout"), (["place", "--vcpus", "1"], "--memory"),
                             (["submit", "missing.xml"], "missing.xml: No such file"), (["submit", "."], "directory"),
                             (["submit", "/dev/zero"], "4 MiB"),
                             (["plan", "--cluster", "missing.yaml"], "missing.yaml")]:
            with self.subTest(words):
                self.assertIn(cause, self.refused(*words))

    def test_a_missing_daemon_is_status_1_and_names_the_socket(self):
        self.assertRegex(self.refused("status", status=1), r"none\.sock.*is it running")
        self.assertIn("other.sock", self.refused("--socket", "other.sock", "status", status=1))
        self.assertIn("other.sock", self.refused("status", "--socket=other.sock", status=1))
        self.assertIn("too long", self.refused("status", "--socket", "x" * 200, status=1))

    def test_json_may_come_before_or_after_the_command(self):
        self.assertEqual(json.loads(self.offline("--json", "plan").stdout), self.json("plan"))

    def test_output_that_cannot_be_written_is_a_failure(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([program("placerctl"), "--help"], stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertIn("No space left", done.stderr)

    def test_an_unknown_policy_in_the_file_is_located(self):
        self.write([host("h1")], [], policy="balnce")
        self.assertRegex(self.refused("plan", "--cluster", "c.yaml"), r"c\.yaml:1:\d+: settings\.policy.*balance")
        self.assertEqual(self.json("plan", "--policy", "balance")["policy"], "balance")


class Approval(CliTest):
    def test_all_leaves_a_proposal_that_was_listed_only_in_part(self):
        """A long list in `status` can end in the middle of a proposal."""
        moves = [{"id": n, "batch": batch, "stage": "proposed", "created": "2030-01-01T00:00:00Z"}
                 for n, batch in ((1, 1), (2, 2), (3, 2))]
        shown, approved = moves[:2], []

        class Daemon(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps({"operations": shown}).encode())

            def do_POST(self):
                approved.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["id"])
                self.do_GET()

        server = socketserver.UnixStreamServer(str(self.home / "none.sock"), Daemon)
        self.addCleanup(server.server_close)
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        self.ctl("proposals")
        shown = moves
        self.assertIn("last listed: 2;", self.ctl("approve", "--all", status=1).stderr)
        self.assertEqual(approved, [1])


class WhatIfs(CliTest):
    def test_an_even_cluster_needs_nothing(self):
        self.assertEqual(self.json("plan")["actions"], [])
        self.assertIn("No actions", self.offline("plan").stdout)

    def test_drain(self):
        self.assertEqual(moves(self.json("plan", "--drain", "h1")), [("web1", "h1", "h2")])
        plan = self.json("plan", "--drain", "h1", "--drain", "h2")
        self.assertEqual((plan["actions"], {item["kind"] for item in plan["unresolved"]}), ([], {"drain"}))

    def test_fail(self):
        actions = self.json("plan", "--fail", "h1")["actions"]
        self.assertEqual([(each["type"], each["vm"], each["to"]) for each in actions], [("start", "web1", "h2")])

    def test_set(self):
        plan = self.json("plan", "--set", "thresholds.cpu.low=5%", "--set", "thresholds.cpu.high=10%")
        self.assertEqual({(item["kind"], item["subject"]) for item in plan["unresolved"]},
                         {("overload", "h1"), ("overload", "h2")})
        self.assertIn("80%", self.refused("plan", "--cluster", "c.yaml", "--set", "thresholds.cpu.high=80"))

    def test_explain_takes_what_if_options_too(self):
        def can_take(*words):
            return {each["name"]: each["possible"] for each in self.json("explain", "web1", *words)["verdicts"]}["h2"]
        self.assertTrue(can_take())
        self.assertFalse(can_take("--drain", "h2"))

    def test_explain_asks_which_when_a_vm_and_a_host_share_a_name(self):
        self.write([host("h1"), host("same")], [vm("same", "h1")])
        self.assertIn("--vm or --host", self.refused("explain", "same", "--cluster", "c.yaml"))
        self.assertEqual([self.json("explain", "same", flag)["kind"] for flag in ("--vm", "--host")], ["vm", "host"])


class DrainCheck(CliTest):
    def test_lists_moves_load_blockers_and_stopped_guests(self):
        self.write([host("h1"), host("h2")],
                   [vm("web1", "h1"), vm("pinned", "h1", movable="never"), vm("old", "h1", state="stopped")])
        check = self.json("drain", "h1", "--check", status=1)
        self.assertEqual(moves(check), [("web1", "h1", "h2")])
        self.assertEqual([each["after"]["cpu"] for each in check["hosts"]], [0.125, 0.125])
        self.assertEqual([(each["vm"], each["transient"]) for each in check["blockers"]], [("pinned", False)])
        self.assertIn("never", check["blockers"][0]["reason"])
        self.assertEqual(check["stopped"], [{"vm": "old", "host": "h1"}])
        self.assertEqual(self.json("drain", "h1", "--check", "--stopped", status=1)["stopped"][0]["to"], "h2")
        self.assertRegex(self.offline("drain", "h1", "--check", status=1).stdout,
                         r"(?s)migrate web1 from h1 to h2.*--stopped.*old.*Blockers:.*pinned")

    def test_the_limit_on_one_plan_blocks_nothing(self):
        self.write([host("h1"), host("h2")], [vm("a", "h1"), vm("b", "h1")], max_moves=1)
        self.assertEqual(len(moves(self.json("drain", "h1", "--check"))), 2)

    def test_a_silent_host_is_not_taken_for_empty(self):
        self.write([host("h1", state="unknown"), host("h2")], [])
        self.assertIn("not reporting", self.json("drain", "h1", "--check", status=1)["blockers"][0]["reason"])

    def test_room_that_a_move_in_flight_will_free_is_worth_waiting_for(self):
        self.write([host("h1"), host("h2"), host("h3")],
                   [vm("big", "h1", memory="10GiB"), vm("leaving", "h2", memory="10GiB", migrating_to="h3")])
        self.assertEqual([(each["vm"], each["transient"])
                          for each in self.json("drain", "h1", "--check", status=1)["blockers"]], [("big", True)])


class Place(CliTest):
    def test_advises_the_host_that_has_room(self):
        self.write([host("h1"), host("h2")], [vm("big", "h1", memory="12GiB")],
                   templates=[{"name": "large", "vcpus": 2, "memory": "8GiB"}])
        self.assertEqual(self.json("place", "--vcpus", "2", "--memory", "8 GB")["host"], "h2")
        self.assertEqual(self.json("place", "--template", "large")["host"], "h2")
        self.assertIn('did you mean "large"', self.offline("place", "--template", "lagre", status=2).stderr)
        self.assertIn('did you mean "mixed-small"', self.offline("place", "--template", "mixed-smal", status=2).stderr)

    def test_honours_the_rules_that_the_name_falls_under(self):
        self.write([host("h1"), host("h2")], [vm("db1", "h1"), vm("big", "h2", memory="8GiB", cpu_used=2)],
                   rules=[{"name": "db", "type": "apart", "vms": ["db*"]}])
        size = ["--vcpus", "1", "--memory", "1GiB"]
        self.assertEqual([self.json("place", *size, "--name", name)["host"] for name in ("web", "db2")], ["h1", "h2"])

    def test_a_glob_matches_by_characters_in_any_locale(self):
        self.write([host("h1"), host("主机")], [vm("big", "主机", memory="8GiB", cpu_used=2)],
                   rules=[{"name": "pin", "type": "only-on", "vms": ["б?"], "hosts": ["[主副]机"]}])
        advice = self.json("place", "--template", "mixed-small", "--name", "бд", env={"LC_ALL": "C"})
        self.assertEqual(advice["host"], "主机")

    def test_gives_no_host_where_room_must_first_be_made(self):
        self.write([host("h1"), host("h2")], [vm("a", "h1", memory="6GiB"), vm("b", "h2", memory="6GiB")])
        done = self.offline("place", "--vcpus", "1", "--memory", "12GiB", status=1)
        self.assertEqual(done.stdout, "")
        self.assertIn("submit would make some", done.stderr)

    def test_names_the_tagged_vm_that_has_room_for_a_container(self):
        dock = {"tags": ["container-host"], "vcpus": 2, "memory_used": "100MiB"}
        self.write([host("h1")], [vm("plain", "h1"), vm("full", "h1", cpu_used=1.8, **dock),
                                  vm("roomy", "h1", cpu_used=1, **dock)])
        container = ["place", "--container", "--memory", "512MiB", "--vcpus"]
        self.assertEqual([self.json(*container, size)["vm"] for size in ("0.1", "0.5")], ["full", "roomy"])
        self.assertIn("no container host has room", self.offline(*container, "1.5", status=1).stderr)
        self.assertIn("--name", self.offline(*container, "1", "--name", "x", status=2).stderr)

    def test_refuses_what_can_never_fit_and_sizes_with_no_unit(self):
        self.assertIn("16 GiB", self.offline("place", "--vcpus", "1", "--memory", "1TiB", status=1).stderr)
        self.assertIn("memory:", self.offline("place", "--vcpus", "1", "--memory", "4096", status=2).stderr)


class Names(CliTest):
    def test_any_script_works_in_any_locale(self):
        self.write([host(ODD_HOST), host("h2")], [vm(ODD_VM, ODD_HOST)])
        for locale in ("C", "C.UTF-8", "xx_YY.ISO-8859-1"):
            with self.subTest(locale):
                env = {"LC_ALL": locale}
                self.assertIn(f"migrate {ODD_VM} from {ODD_HOST} to h2",
                              self.offline("plan", "--drain", ODD_HOST, env=env).stdout)
                self.assertEqual(self.json("explain", ODD_VM, env=env)["name"], ODD_VM)

    def test_a_name_that_looks_like_an_option_follows_two_dashes(self):
        self.write([host("h1")], [vm("--json", "h1")])
        self.assertIn("--json", self.ctl("explain", "--cluster", "c.yaml", "--", "--json").stdout)

    def test_control_characters_never_reach_the_terminal(self):
        name = f"a{CONTROLS}\nb"
        self.write([host(name), host("h2")], [vm(name + "1", name), vm(name + "2", name, movable="never")])
        for words in (["vms"], ["plan", "--drain", name], ["explain", name], ["explain", name + "1"],
                      ["drain", name, "--check"], ["explain", name + "3"], [name], ["plan", "--" + name]):
            for form in ([], ["--json"]):
                with self.subTest(words=words, form=form):
                    done = self.offline(*words, *form, status=None)
                    self.assertRegex(done.stdout + done.stderr, r"a\\")
                    self.assertNotRegex(done.stdout + done.stderr, f"[{CONTROLS}]|\nb")
        self.assertEqual(self.json("vms")["vms"][0]["host"], name)

    def test_bytes_that_are_not_utf8_name_nothing(self):
        self.assertIn("unknown VM or host", self.offline("explain", "web\udcff", status=2).stderr)

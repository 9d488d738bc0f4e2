"""The state in etcd: how it gets there and back, and what placerd will not touch. No host is needed."""
import json
import shutil
import socket

from harness import LabTest, holds_for
from harness.etcd import Etcd
from standby import LossyRelay, hold, pair, wait_for_hold, wait_for_lead
from stored import FIXTURES, absent_hosts, add_history, drained, move_state_away, run_sql


class SharedState(LabTest):
    def site(self, hosts=3, members=1, tls=False, lease="5m"):
        one = self.cluster(hosts=0)
        one.config["hosts"] = absent_hosts(one, hosts)
        self.etcd = Etcd(one, members, tls)
        return one, pair(one, self.etcd, lease=lease)

    def lead(self, daemon):
        daemon.start_daemon()
        wait_for_lead(daemon)

    def follow(self, daemon, *hosts):
        daemon.wait(lambda: drained(daemon) == list(hosts), f"{daemon.daemon.name} to have {hosts} drained")

    def assert_refuses_to_lead(self, daemon, why):
        revision = self.etcd.revision()
        daemon.start_daemon()
        wait_for_hold(daemon, why)
        self.assertIn(why, daemon.ctl("pause", status=1).stderr)
        daemon.daemon.stop()
        self.assertEqual(self.etcd.revision(), revision)


class Writes(SharedState):
    def test_etcd_refuses_the_write_of_a_leader_that_does_not_know_it_was_replaced(self):
        one, _ = self.site()  # its lease is too long to be renewed during the test
        self.lead(one)
        one.ctl("drain", "h1")
        before = self.etcd.contents("/placerd/journal")
        self.etcd.put("/placerd/leader", "three")
        self.assertIn("no longer leads", one.ctl("drain", "h2", status=1).stderr)
        one.daemon.wait_for_log("etcd refused its write")
        wait_for_hold(one, "three leads")
        self.assertEqual((drained(one), self.etcd.contents("/placerd/journal")), (["h1"], before))

        self.etcd.delete("/placerd/leader")
        wait_for_lead(one)
        one.ctl("drain", "h3")
        self.assertEqual(drained(one), ["h1", "h3"])

    def test_a_commit_may_pass_the_limits_of_a_transaction_and_the_journal_stays_short(self):
        one, two = self.site(hosts=300)
        self.lead(one)
        names = [host["name"] for host in one.config["hosts"]]
        one.ctl("drain", *names)
        large = one.lab.domain_xml("large").replace("</name>", f"</name><description>{'é' * 900_000}</description>")
        one.ctl("submit", "-", "--max-wait", "forever", stdin=large)
        two.start_daemon()
        self.follow(two, *names)
        self.assertEqual([each["vm"] for each in two.json("queue")["requests"]], ["large"])

        one.ctl("undrain", *names[1:])
        self.follow(two, "h1")
        _, first, last = self.etcd.contents("/placerd/head")["/placerd/head"].split()
        entries = {int(key.split("/")[3]) for key in self.etcd.contents("/placerd/journal")}
        self.assertGreater(int(first), 1)
        self.assertEqual(entries, set(range(int(first), int(last) + 1)))

    def test_a_write_whose_reply_is_lost_counts_once_however_late_it_is_repeated(self):
        one, two = self.site()
        relay = LossyRelay(one.lab, self.etcd)
        one.config["store"]["etcd"] = [relay.url, *self.etcd.urls]
        self.lead(one)
        one.ctl("drain", "h1")
        relay.losing = True
        one.ctl("drain", "h2")
        one.ctl("undrain", "h2")
        self.assertNotIn("succeeded", self.etcd.call("kv/txn", **relay.lost))
        one.ctl("drain", "h3")
        two.start_daemon()
        self.follow(two, "h1", "h3")
        self.assertEqual(one.daemon.lines("no longer leads"), [])

    def test_no_reply_passes_the_limit_of_older_etcds(self):
        one, two = self.site()
        relay = LossyRelay(one.lab, self.etcd)
        two.config["store"]["etcd"] = [relay.url]
        self.lead(one)
        names = [f"large{n}" for n in range(5)]
        for name in names:
            xml = one.lab.domain_xml(name).replace("</name>", f"</name><description>{'x' * 950_000}</description>")
            one.ctl("submit", "-", "--max-wait", "forever", stdin=xml)
        one.daemon.stop()
        self.lead(two)
        self.assertEqual([each["vm"] for each in two.json("queue")["requests"]], names)
        self.assertLess(relay.longest_bytes * 3 // 4, 4 << 20)  # The limit applies before base64.

    def test_a_member_that_hangs_is_passed_over(self):
        one, _ = self.site(lease="10s")
        silent = self.enterContext(socket.create_server((one.lab.address, one.lab.free_port())))
        one.config["store"]["etcd"] = ["http://%s:%d" % silent.getsockname(), *self.etcd.urls]
        self.lead(one)
        one.ctl("drain", "h1")

    def test_any_one_of_three_members_may_fail(self):
        one, two = self.site(members=3, lease="10s")
        self.lead(one)
        two.start_daemon()
        self.etcd.members[0].kill()
        one.wait(lambda: any(each.ctl("drain", "h1", status=None).returncode == 0 for each in (one, two)), "a drain")
        for daemon in (one, two):
            self.follow(daemon, "h1")

    def test_both_ends_of_tls_are_verified(self):
        one, two = self.site(tls=True)
        one.run("placerctl", "cert", "ca", "--dir", "other")
        one.config["store"]["tls"] = self.etcd.config["tls"] | {"ca": "other/ca.pem"}
        two.config["store"]["tls"] = {"ca": self.etcd.config["tls"]["ca"]}
        self.assert_refuses_to_lead(one, "certificate")
        self.assert_refuses_to_lead(two, "cannot use etcd")
        two.config["store"]["tls"] = self.etcd.config["tls"]
        self.lead(two)


class Lineage(SharedState):
    def test_a_lone_daemon_brings_its_state_along_and_takes_it_back(self):
        one, two = self.site()
        store = one.config.pop("store")
        one.start_daemon()
        one.ctl("drain", "h1")
        one.reload(store=store)
        one.daemon.wait_for_log("a restart is needed to change store")
        one.restart_daemon()
        wait_for_lead(one)
        two.start_daemon()
        one.ctl("drain", "h2")
        self.follow(two, "h1", "h2")

        two.daemon.stop()
        one.daemon.stop()
        store = two.config.pop("store")
        self.lead(two)
        two.ctl("undrain", "h1")
        two.daemon.stop()
        two.config["store"] = store
        self.assert_refuses_to_lead(two, "is not the one in state_dir")
        self.etcd.delete("/placerd/")
        self.lead(two)
        self.assertEqual(drained(two), ["h2"])

    def test_only_the_last_leader_puts_back_what_etcd_has_lost(self):
        one, two = self.site()
        self.lead(one)
        two.start_daemon()
        one.ctl("drain", "h1")
        self.follow(two, "h1")
        two.daemon.stop()
        backup = self.etcd.contents()
        del backup["/placerd/leader"]
        one.ctl("drain", "h2")
        one.daemon.stop()

        for key, value in backup.items():
            self.etcd.put(key, value)
        self.assert_refuses_to_lead(one, "is older than the one in state_dir")
        self.etcd.delete("/placerd/")
        self.assert_refuses_to_lead(two, "is gone")
        self.lead(one)
        two.start_daemon()
        self.follow(two, "h1", "h2")

    def test_a_fork_from_a_restored_etcd_is_refused_until_the_operator_chooses(self):
        one, two = self.site()
        self.lead(one)
        one.ctl("drain", "h1")
        one.daemon.stop()
        self.etcd.restart(save_to=one.lab.root / "etcd-backup")
        self.lead(one)
        one.ctl("drain", "h2")
        one.daemon.stop()
        newest = int(self.etcd.contents()["/placerd/head"].split()[2])

        self.etcd.restart(restore_from=one.lab.root / "etcd-backup")
        self.lead(two)
        while int(self.etcd.contents()["/placerd/head"].split()[2]) <= newest:
            two.ctl("undrain", "h3")
            two.ctl("drain", "h3")
        two.daemon.stop()
        self.assert_refuses_to_lead(one, "has forked from the one in state_dir")
        self.assertIn("etcdctl del --prefix /placerd/", one.daemon.lines("has forked")[0])

        self.etcd.delete("/placerd/")
        self.lead(one)
        self.assertEqual(drained(one), ["h1", "h2"])
        two.start_daemon()
        wait_for_hold(two, "move state.db* out of state_dir")
        two.daemon.stop()
        move_state_away(two)
        two.start_daemon()
        self.follow(two, "h1", "h2")

    def test_another_clusters_state_is_refused(self):
        one, two = self.site()
        self.lead(one)
        one.ctl("drain", "h1")
        one.daemon.stop()
        one.run("placerctl", "cert", "ca", "--dir", "other")
        one.run("placerctl", "cert", "issue", "daemon", "--dir", "other", "--address", one.lab.address)
        ours = two.config
        authority = {"tls": {"ca": "other/ca.pem", "cert": "other/daemon.pem", "key": "other/daemon.key"}}
        hosts = {"hosts": [host | {"uri": host["uri"] + "-elsewhere"} for host in ours["hosts"]]}
        for theirs, why in ((authority, "its agents have another authority"), (hosts, "none of its hosts")):
            two.config = ours | theirs
            self.assert_refuses_to_lead(two, f"belongs to another cluster: {why}")
            self.assertEqual(run_sql(two.state_dir / "state.db", "SELECT key FROM records WHERE NOT local"), [])
        shutil.copy(one.state_dir / "state.db", two.state_dir)
        two.config = ours | authority | hosts
        self.assert_refuses_to_lead(two, "give each cluster its own store.prefix")

        # A site that was seeded from a backup has the state's id, and may well have the same authority.
        self.lead(one)
        two.config = ours | hosts
        one.daemon.stop()
        self.assert_refuses_to_lead(two, "belongs to another cluster: none of its hosts")

        # A cluster may replace its own hosts, and a new daemon then joins with the new ones.
        self.lead(one)
        one.reload(**hosts)
        one.daemon.wait_for_log("reloaded")
        one.ctl("drain", "h2")
        move_state_away(two)
        two.config = ours | hosts
        two.start_daemon()
        self.follow(two, "h1", "h2")

    def test_all_the_history_from_before_etcd_reaches_a_standby(self):
        one, two = self.site()
        shutil.copy(FIXTURES / "v1/state.db", one.state_dir)
        run_sql(one.state_dir / "state.db", "DELETE FROM records WHERE key = 'bookmark'")
        add_history(one, 300, 1500)
        self.lead(one)
        two.start_daemon()

        def ended(daemon):
            return run_sql(daemon.state_dir / "state.db", "SELECT * FROM history WHERE ended_ms > 0 ORDER BY id")
        self.assertGreater(len(ended(one)), 1201)
        two.wait(lambda: ended(two) == ended(one), "the standby to have the history")
        self.assertEqual(len(two.json("history", "--limit", "1000")["operations"]), 1000)


class Schema(SharedState):
    def test_a_newer_or_damaged_state_is_left_untouched(self):
        one, two = self.site()
        self.lead(one)
        one.ctl("drain", "h1")
        one.ctl("drain", "h2")
        one.daemon.stop()
        intact = self.etcd.contents()
        entry = next(key for key, value in intact.items() if "host/h1" in value)

        for key, value, why in [
                ("/placerd/schema", "999", "from a newer placerd: its schema is version 999"),
                ("/placerd/head", "1 2", "damaged: /placerd/head"),
                (entry, intact[entry][:-9], "cut short"),
                (entry, intact[entry].replace("'on'", "'dozing'"), "host/h1 is damaged"),
                (entry, None, "a part of it is missing")]:
            with self.subTest(why):
                if value:
                    self.etcd.put(key, value)
                else:
                    self.etcd.delete(key)
                self.assert_refuses_to_lead(two, why)
                self.etcd.put(key, intact[key])
        self.lead(two)
        self.assertEqual(drained(two), ["h1", "h2"])

    def test_a_standby_stays_one_when_the_leader_has_upgraded_the_schema(self):
        one, two = self.site()
        self.lead(one)
        two.start_daemon()
        wait_for_hold(two, "one leads")
        one.daemon.kill()
        self.etcd.put("/placerd/schema", "999")
        self.etcd.revoke_leader()
        wait_for_hold(two, "no leader is known; the state under /placerd/ in etcd is from a newer placerd")
        holds_for(lambda: not self.etcd.contents("/placerd/leader"), "it does not campaign", 1)

    def assert_is_the_fixture(self, daemon):
        status = daemon.get("status")
        self.assertEqual((status["pause_reason"], drained(daemon), hold(daemon)), ("new disks", ["h1"], ""))
        self.assertEqual([host["power"] for host in status["hosts"]], ["on", "on", "off"])
        self.assertEqual([(each["vm"], each["to"]) for each in status["operations"]], [("moving", "h2")])
        self.assertEqual([each["vm"] for each in daemon.json("queue")["requests"]], ["waiting"])
        self.assertEqual([(each["type"], each["stage"]) for each in daemon.get("history")["operations"][:3]],
                         [("power_off", "done"), ("migrate", "done"), ("migrate", "failed")])

    def test_the_state_of_every_version_is_loaded(self):
        for version in sorted(FIXTURES.glob("v*")):
            one, two = self.site()
            del one.config["store"]
            shutil.copy(version / "state.db", one.state_dir)
            for key, value in json.loads((version / "etcd.json").read_text()).items():
                self.etcd.put(key, value)
            self.etcd.delete("/placerd/cluster")  # Each lab has its own authority and URIs.
            for daemon in (one, two):
                self.lead(daemon)
                self.assert_is_the_fixture(daemon)
        two.ctl("resume")
        self.assertEqual(self.etcd.contents("/placerd/schema"), {"/placerd/schema": version.name[1:]})

    def test_a_state_of_version_1_gains_a_lineage_and_its_daemons_go_on(self):
        one, two = self.site()
        for daemon in (one, two):
            daemon.state_dir.mkdir(exist_ok=True)
            shutil.copy(FIXTURES / "v1/state.db", daemon.state_dir)
        for key, value in json.loads((FIXTURES / "v1/etcd.json").read_text()).items():
            self.etcd.put(key, value)
        self.lead(one)
        self.assert_is_the_fixture(one)
        one.ctl("drain", "h2")
        self.assertRegex(self.etcd.contents()["/placerd/lineage"], "^27 [0-9a-f]{16}$")
        one.daemon.stop()
        self.lead(two)
        self.assertEqual(drained(two), ["h1", "h2"])

"""What the dashboard shows while an operator drains and recovers hosts. A browser is costly, so each story is long."""
import getpass

from browser import Browser
from harness import DIRTY, LabTest
from harness.etcd import Etcd
from harness.redfish import RedfishBmc
from recovery import RecoveryTest, add_bmc, wait_until_protected
from relays import MigrationProxy
from standby import pair, start_both

LONG = "customer4711" + "_production_database_replica" * 4
LONG_HOST = "rack17" + "compute" * 8


class DrainStory(LabTest):
    def check_approval(self, c, page):
        c.ctl("drain", "h1")
        c.wait(lambda: c.get("status")["proposals"], "a proposal")
        c.ctl("undrain", "h1")
        c.wait(lambda: c.json("history", "--outcome", "expired")["entries"], "the proposal to expire")

        c.ctl("drain", "h1", "--reason", "new <b>fans</b>")
        page.wait_for_text("#details .card", "1 guest still to leave. Reason: new <b>fans</b>")
        page.wait_for_texts("#details .card .badge", "draining")
        page.wait_for_text("#details .summary", "h1 is being drained")
        page.wait_for_text("#details .summary", "wait for your approval")
        page.wait_for_text("#figures", "1 of 31 not reporting, 1 draining")
        page.wait_for_text("#problems li", f"Move {LONG} from h1 to h2")
        self.assertEqual(page.texts("#banners code"), ["placerctl approve"])
        page.assert_fits_a_phone()
        batch = str(c.wait(lambda: c.get("status")["proposals"], "another proposal")[0]["batch"])
        page.wait_for_texts("#problems code", f"placerctl approve {batch}")
        c.ctl("approve", batch)
        return batch

    def check_failed_move(self, c, page, proxy):
        page.wait_for_text("#details-facts li", "iB left")
        page.wait_for_texts("#details .guests .moving", LONG)
        page.wait_for_text("#details .summary", "h1 is being drained")
        c.wait(lambda: proxy.holding, "the proxy to hold the move")
        proxy.cut()
        page.wait_for_text("#details-history tr", "failed")
        failure = next(each for each in c.get("history")["operations"] if each["stage"] == "failed")
        self.assertIn(failure["detail"].replace("\n", " "), page.wait_for_text("#past tr", "failed"))
        self.assertEqual(page.texts("#past tr:has(.bad) .action a"), [LONG, "h1", "h2"])
        page.wait_for_text("#past tr:has(.bad) .why a", "h1")
        page.wait_for_text("#problems .list", f"Failed in the last hour 1Move {LONG}")
        page.assert_fits_a_phone()

    def check_drained(self, c, page):
        c.ctl("migrate", LONG, "h2", "--wait")
        page.wait_for_texts("#details .card .badge", "drained")
        page.wait_for_text("#details .summary", "h1 is drained")
        page.wait_for_texts("#details .guests a", "idle")
        page.wait_for_text("#details-history tr", "done")
        page.wait_for_text("#figures", "1 of 31 not reporting, 1 drained")
        page.wait_for_text("#details .verdicts code", "placerctl migrate")
        self.assertNotIn("`", page.texts("body")[0])

    def check_outage(self, c, page):
        c.daemon.stop()
        page.wait_for_text("#details-outage", "Stale")
        page.wait_for_text("#details-reasons .lapse", "Out of date")
        time, banner = page.texts("#details-title small, #details-outage .outage")
        self.assertEqual(banner, f"Stale placerd does not answer. All below is from {time.removeprefix('as of ')}.")
        self.assertTrue(page.is_in_sight("#details-outage"))
        page.assert_fits_a_phone()
        c.start_daemon()
        c.ctl("undrain", "h1")
        page.wait_for_texts("#details .card .badge", "up")
        page.wait_for_text("#details .summary", "h1 is underloaded")
        page.wait_for_texts("#details :is(.outage, .lapse)")

    def check_history_filters(self, page, batch):
        user = getpass.getuser()
        page.choose("history-kind", "order")
        page.wait_for_texts("#past .action", "Undrain h1", f"Migrate {LONG} h2", f"Approve {batch}", "Drain h1",
                            "Undrain h1", "Drain h1")
        self.assertEqual(set(page.texts("#past .who")), {user})
        self.assertEqual(page.texts("#past .action a")[:3], ["h1", LONG, "h2"])
        page.enter("history-user", "somebody-else")
        page.wait_for_texts("#past", "Nothing matches.")
        page.enter("history-user", "")

        page.choose("history-kind", "operation")
        page.wait_for_texts("#past .outcome", "done", "failed")
        page.click("#history-expired")
        page.wait_for_texts("#past .outcome", "done", "failed", "expired")
        page.choose("history-outcome", "failed")
        page.wait_for_texts("#past :is(.who, .outcome)", "placerd", "failed")
        page.enter("history-subject", LONG_HOST)
        page.wait_for_texts("#past", "Nothing matches.")
        page.enter("history-subject", LONG)
        page.wait_for_texts("#past .outcome", "failed")
        page.assert_fits_a_phone()

    def test_a_dialog_follows_a_drain_a_failed_move_and_an_outage(self):
        c = self.cluster(hosts=2, mode="approve", tolerance=1)
        c.config["hosts"].append({"name": LONG_HOST, "uri": f"qemu+unix:///session?socket={c.lab.root}/none"})
        proxy = MigrationProxy(c, "h2")
        c.lab["h1"].start_guest(LONG)
        c.lab["h1"].set_load(LONG, DIRTY)  # so that it has memory for the proxy to hold up
        c.lab["h1"].set_load(LONG, 0)
        c.lab["h1"].define_guest("idle")
        c.start()
        page = Browser(c)
        page.open("#host=h1")
        page.wait_for_texts("#details .card .badge", "up")
        batch = self.check_approval(c, page)
        self.check_failed_move(c, page, proxy)
        self.check_drained(c, page)
        self.check_outage(c, page)

        page.click("#details-history .action a[href^='#vm=']")
        page.wait_for_text("#details-facts", "On h2 · running")
        page.assert_fits_a_phone()
        c.lab["h2"].virsh("destroy", LONG)
        page.wait_for_text("#details-facts", "On h2 · stopped")
        page.wait_for_text("#details .summary", "is stopped")
        page.click("#close")
        self.check_history_filters(page, batch)
        self.assertEqual(page.console_errors(), [])


class RecoveryStory(RecoveryTest):
    def check_protection(self, c, page):
        page.wait_for_text("#figures", "0 of 2automatic recovery")
        self.assertIn("db1, web1", page.wait_for_text("#problems li", "has not passed placerctl fence test h1"))
        page.assert_fits_a_phone()
        page.open("#vm=db1")
        page.wait_for_texts("#details-recovery .badge", "not protected")
        c.ctl("fence", "test", "h1")
        wait_until_protected(c, 2)
        page.wait_for_texts("#details-recovery .badge", "protected")
        page.click("#close")
        page.wait_for_text("#figures", "2 of 2automatic recovery")
        page.wait_for_texts("#problems", "Nothing needs you.")

    def check_recovery(self, c, page):
        c.stop_host("h1")
        page.wait_for_texts(".card.suspect .guests .unknown", "db1", "web1")
        page.wait_for_text("#banners", "Alarm h1 seems to be dead")
        self.assertEqual(page.texts("#problems h3")[0], "Alarms 1")
        self.assertEqual(page.texts("#problems .list:first-child :is(a, code)"), ["h1", "placerctl recover h1"])
        page.assert_fits_a_phone()

        c.ctl("recover", "h1", "--wait")
        self.assertIn("placerctl power on h1", page.wait_for_text("#problems li", "2 of 2 guests restarted elsewhere"))
        page.wait_for_texts(".card.fenced h3", "h1")
        page.wait_for_text("#figures", "Guests2running or paused")
        page.wait_for_text("#past tr", "Restart db1 on h2")
        page.wait_for_text("#past tr", "Fence h1")
        page.assert_fits_a_phone()
        page.click(".card.fenced h3 a")
        page.wait_for_text("#details-recovery li", "db1 runs on h2 after a recovery")
        page.assert_fits_a_phone()
        page.click("#close")

    def check_power(self, c, page):
        c.ctl("power", "on", "h1", "--wait")
        page.wait_for_text("#figures", "2 of 2all reporting")
        c.wait(lambda: not c.lab["h1"].defined(), "the stale definitions to be removed")
        c.wait(lambda: c.ctl("power", "off", "h1", "--wait", status=None).returncode == 0, "h1 to be powered off")
        page.wait_for_text("#figures", "1 of 21 off")
        page.wait_for_texts(".card .badge", "up", "off")
        self.assertEqual(page.texts(".card.off :is(.meter, .lapse)"), [])
        page.wait_for_texts("#problems h3", "Unprotected guests 2")
        page.assert_fits_a_phone()

    def check_standby(self, page, standby):
        page.driver.get(f"http://{standby.http}/")
        page.wait_for_text("#banners", "Standby one leads")
        self.assertEqual((page.driver.title, page.texts("#identity .badge")), ("[standby] placerd", ["standby"]))
        self.assertEqual(page.texts("#problems"), ["A standby does not plan. See the leader's dashboard."])
        page.assert_fits_a_phone()

    def test_protection_a_recovery_a_powered_off_host_and_the_standby(self):
        c = self.site(mode="auto", after="1s", start_delay="1h")  # so a dead host is left to the operator
        add_bmc(c, RedfishBmc, "h1")
        c.host_config("h1")["power"]["waive_test"] = True
        c.config["power"] = {"min_hosts_on": 1}
        for name in ("db1", "web1"):
            c.lab["h1"].start_guest(name)
        standby = pair(c, Etcd(c))
        start_both(c, standby)
        page = Browser(c)
        page.open()
        self.check_protection(c, page)
        self.check_recovery(c, page)
        self.check_power(c, page)
        self.check_standby(page, standby)
        self.assertEqual(page.console_errors(), [])

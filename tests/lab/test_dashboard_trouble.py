"""What the dashboard shows of stuck work: guests that wait, a host that dies in a copy, and a cut-off daemon."""
from browser import Browser
from harness.etcd import Etcd
from local_storage import LocalStorage, hold_copy, order_copy, wait_for_copy, wait_for_disks
from recovery import RecoveryTest
from standby import wait_for_lead

JOBS = ["job1", "job2", "job3", "job10"]


class TroubleStory(RecoveryTest):
    def check_link_to_a_section(self, c, page):
        page.open("#history")
        page.wait_for_text("#past", "Nothing has happened yet.")
        page.wait_for_text("#room", "the most common size")
        page.wait_for_text(".chart", "Load")
        c.wait(lambda: page.is_in_sight("#history-title"), "the history to come into sight")

    def check_move_by_hand(self, c, page):
        c.lab["h3"].migrate("web1", c.lab["h2"])
        page.wait_for_texts("#past :is(.who, .action)", "by hand", "Migrate web1 from h3 to h2")
        self.assertEqual(page.texts("#past .action a"), ["web1", "h3", "h2"])

    def check_waiting_guests(self, c, page):
        c.ctl("drain", "h3")
        for name in JOBS:
            c.ctl("submit", "-", stdin=c.lab.domain_xml(name))
        page.wait_for_text("#figures", "4 waiting")
        page.wait_for_text("#problems h3", "Unresolved 4")
        listed = "#problems .list:has([data-list=Unresolved]) li .title a"
        page.wait_for_texts(listed, *JOBS[:3])
        page.click("[data-list=Unresolved]")
        page.wait_for_texts(listed, *JOBS)
        page.assert_fits_a_phone()
        page.click(listed)
        page.wait_for_text("#details .verdicts li", "rule jobs")
        page.click("#close")
        for name in JOBS:
            c.ctl("queue", "cancel", name)
        c.ctl("undrain", "h3")

    def check_death_during_a_copy(self, c, page):
        order_copy(c, "db1", "h2")
        move = wait_for_copy(c)
        hold_copy(c.lab["h1"], "db1")
        c.stop_host("h1")
        page.wait_for_text(".card.silent", "h1")
        page.wait_for_text("#lists .list", "Disk copies 1db1 on h2copying")
        c.wait(lambda: c.get("status")["alarms"], "the outcome to be unknown")
        c.ctl("cancel", str(move["id"]))
        page.wait_for_text("#problems .list", "Disk copies in doubt 1db1 on h2in doubt")
        c.ctl("recover", "h1", "--confirm-down")
        page.wait_for_text("#problems li", "db2blocked")
        page.assert_fits_a_phone()

    def check_cut_off(self, c, page, etcd):
        for name in ("h2", "h3"):
            c.agents[name].kill()
        page.wait_for_text("#banners", "Not acting 2 of 2 hosts fell silent together")
        page.wait_for_text("#problems code", "placerctl resume --accept-silence")
        etcd.members[0].kill()
        page.wait_for_text("#banners", "About to step down")
        page.assert_fits_a_phone()

    def test_waiting_guests_a_death_during_a_copy_and_a_daemon_that_is_cut_off(self):
        c = self.site(hosts=3)
        etcd = Etcd(c)
        c.config.update(migration={"bandwidth": "1MiB/s", "tls": False}, store=etcd.config | {"lease": "60s"},
                        rules=[{"name": "jobs", "type": "only-on", "vms": JOBS, "hosts": ["h3"]}])
        storage = LocalStorage(c.lab)
        for name in ("db1", "db2"):
            storage.start_writer(c.lab["h1"], name)
        c.lab["h3"].start_guest("web1")
        c.start()
        wait_for_lead(c)
        wait_for_disks(c, "db1")
        page = Browser(c)
        self.check_link_to_a_section(c, page)
        page.open()
        self.check_move_by_hand(c, page)
        self.check_waiting_guests(c, page)
        self.check_death_during_a_copy(c, page)
        self.check_cut_off(c, page, etcd)
        self.assertEqual(page.console_errors(), [])

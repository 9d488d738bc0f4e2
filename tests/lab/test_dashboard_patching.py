"""What the dashboard shows of capacity, a rolling maintenance, disk copies and a long history."""
import getpass
import json

from browser import Browser
from harness import LabTest
from harness.product import program
from local_storage import LocalStorage, hold_copy, release_copy, wait_for_copy, wait_for_disks
from monitoring import get


class PatchingStory(LabTest):
    def check_capacity(self, c, page):
        page.wait_for_text("#room", "of 1 vCPU and 32 MiB, the most common size")
        page.enter("vcpus", "1")
        page.enter("memory", "0.25")
        # Each host has 1 GiB, so a fourth would take it above its high threshold.
        page.wait_for_text("#room .panel", "6 guestsof 1 vCPU and 256 MiB")
        self.assertIn(json.loads(get(c.http, "/v1/capacity")[1])["trend"]["text"], page.texts("#room .note"))
        page.wait_for_text("#room", "Allocated memory32 MiB of 2 GiB")

    def check_maintenance(self, c, page):
        client = c.lab.process("maintain", [program("placerctl"), "--socket", c.socket, "maintain", "h1", "h2",
                                            "--copy-storage", "--exec", "true", "--health", "false",
                                            "--reason", "new kernel"])
        client.start()
        wait_for_copy(c)
        hold_copy(c.lab["h1"], "db1")
        page.wait_for_text("#lists .maintenance", "new kernel0 of 2 hosts done")
        page.wait_for_text("#lists .maintenance li", "h1draining")
        page.wait_for_text("#lists li", "Disks: ")
        page.wait_for_text("#lists li", "db1 on h2copying")
        page.assert_fits_a_phone()

        release_copy(c.lab["h1"], "db1")
        self.assertEqual(client.wait(), 1)
        failed = page.wait_for_text("#problems .maintenance", "h1failed: health check")
        self.assertIn(f"by {getpass.getuser()}", failed)
        self.assertIn("--resume", failed)
        page.wait_for_text(".card.drained", "It runs no guests. Reason: new kernel")
        self.assertIn("to be removed after", page.wait_for_text("#lists li", "db1 on h1stale"))
        page.assert_fits_a_phone()
        page.click(".card.drained h3 a")
        page.wait_for_text("#details-disks li", "in stale copies")
        page.assert_fits_a_phone()
        page.click("#close")
        page.click(".guests a")  # by its UUID
        page.wait_for_text("#details-disks li", "db1 on h1stale")
        page.click("#close")

    def check_refused_reload(self, c, page):
        c.reload(tolerence=1)
        page.wait_for_text("#problems .list:has(h3)", "tolerence")

    def check_history_pages(self, c, page):
        for n in range(20):
            c.request("POST", "/v1/pause", {"reason": f"number {n}"})
        page.wait_for_texts("#past .why .note", *(f"number {n}" for n in range(19, 4, -1)))
        page.click("#older")
        page.wait_for_text("#past tr:first-child", "number 4")
        self.assertEqual(page.texts("#history-page"), ["Page 2"])
        page.click("#newer")
        page.wait_for_text("#past tr:first-child", "number 19")

    def test_capacity_a_rolling_maintenance_that_copies_disks_and_the_pages_of_history(self):
        c = self.cluster(hosts=2, tolerance=1, migration={"bandwidth": "1MiB/s", "tls": False})
        LocalStorage(c.lab).start_writer(c.lab["h1"], "db1")
        c.start()
        wait_for_disks(c, "db1")
        page = Browser(c)
        page.open()
        self.check_capacity(c, page)
        self.check_maintenance(c, page)
        self.check_refused_reload(c, page)
        self.check_history_pages(c, page)
        self.assertEqual(page.console_errors(), [])

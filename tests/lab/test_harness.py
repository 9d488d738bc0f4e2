"""The harness itself: the behaviour that the other lab tests rely on."""
import fcntl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import DIRTY, LabTest, wait_for
from harness.janitor import kill_all, lab_pids
from harness.product import check_output


class HarnessTest(LabTest):
    def test_a_guest_keeps_its_load_through_a_move_but_not_a_reboot(self):
        lab = self.lab(2)
        h1, h2 = lab.hosts
        h1.start_guest("web 1", load=0.1)
        h1.migrate("web 1", h2)
        self.assertEqual(lab.placement(), {"h1": [], "h2": ["web 1"]})
        self.assertEqual(h2.load("web 1"), 0.1)
        for load in (DIRTY, 1):
            h2.set_load("web 1", load)
        h2.virsh("reset", "web 1")
        wait_for(lambda: h2.load("web 1") == 0, "the guest to come up idle")

    def test_guests_outlive_libvirtd_but_not_their_host(self):
        host, = self.lab(1).hosts
        host.start_guest("vm1")
        host.libvirtd.kill()
        host.start()
        self.assertEqual(host.guests(), ["vm1"])
        host.stop()
        host.start()
        wait_for(lambda: host.guests("--inactive") == ["vm1"], "libvirtd to find the guest gone")

    def test_placement_can_be_read_while_a_bmc_stops_or_starts_a_host(self):
        lab = self.lab(1)
        # A libvirtd that is slow to open its socket.
        lab["h1"].libvirtd.argv[:0] = ["sh", "-c", 'sleep 0.5 && exec "$@"', "sh"]
        with ThreadPoolExecutor(1) as bmc:
            for step, expected in [(lab["h1"].stop, {}), (lab["h1"].start, {"h1": []})]:
                switch = bmc.submit(step)
                while not switch.done():
                    self.assertIn(lab.placement(), ({}, {"h1": []}))
                switch.result()
                self.assertEqual(lab.placement(), expected)

    def test_killed_processes_have_released_their_locks(self):
        lab = self.lab()
        # The kernel undoes a process's mappings before it closes its files, and so many take it a while.
        script = "import fcntl, mmap, signal; fcntl.flock(disk := open('disk', 'w'), fcntl.LOCK_EX); " \
                 "maps = [mmap.mmap(-1, 4096) for _ in range(50000)]; print('ready'); signal.pause()"
        holder = lab.process("holder", [sys.executable, "-uc", script])
        holder.start()
        holder.wait_for_log("ready")
        with open(Path(holder.env["HOME"], "disk")) as disk:
            self.assertRaises(BlockingIOError, fcntl.flock, disk, fcntl.LOCK_EX | fcntl.LOCK_NB)
            kill_all(lab.root)
            fcntl.flock(disk, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def test_a_killed_test_leaves_nothing_behind(self):
        script = "from harness import Lab; lab = Lab(1); lab['h1'].start_guest('vm1'); print(lab.root); input()"
        with subprocess.Popen([sys.executable, "-uc", script], cwd=Path(__file__).parent, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as test:
            root = Path(test.stdout.readline().strip())
            self.assertGreaterEqual(len(lab_pids(root)), 2)
            test.kill()
        wait_for(lambda: not root.exists(), "the lab's folder to go")
        self.assertEqual(lab_pids(root), [])

    def test_an_unclean_end_is_a_failure(self):
        # It is asked to stop before it has set its handler, and must get the signal only afterwards.
        script = "import signal, sys, time; signal.signal(signal.SIGTERM, lambda *_: sys.exit(3)); time.sleep(600)"
        process = self.lab().process("sleeper", [sys.executable, "-c", script])
        process.start()
        self.assertRaisesRegex(AssertionError, "status 3", process.stop)
        for report in ("==7==ERROR: LeakSanitizer: detected memory leaks", "a.c:1:2: runtime error: overflow"):
            self.assertRaisesRegex(AssertionError, "reported a bug", check_output, "placerd", f"ready\n{report}\n")

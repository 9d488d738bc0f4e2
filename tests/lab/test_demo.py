"""`make demo`, as a newcomer sees it."""
import os
import re
import signal
import sys
from pathlib import Path

from harness import LabTest
from harness.janitor import lab_pids
from harness.product import program
from monitoring import get
from run import LIMIT_S


class DemoTest(LabTest):
    def demo(self):
        env = {"PLACERD_BIN": os.fspath(program("placerd").parent)}
        return self.lab().process("demo", [sys.executable, Path(__file__).with_name("demo.py")], env)

    def test_it_shows_a_live_move_and_cleans_up_on_ctrl_c(self):
        demo = self.demo()
        demo.start("--stay")
        root = Path(re.search(r"--socket (\S+)", demo.wait_for_log("--socket"))[1]).parent
        # Whether the forecast or the window's mean passes the threshold first depends on timing.
        self.assertRegex(demo.log(), r"(?s)\$ placerctl history.*web1 .*(overloaded|at risk)"
                                     r".*web1 moved from h1 to h\d, live")
        self.assertTrue(lab_pids(root))
        status, page = get(re.search(r"dashboard is at http://(\S+)/", demo.log())[1], "/")
        self.assertEqual((status, page[:15]), (200, "<!DOCTYPE html>"))

        demo.send(signal.SIGINT)
        self.assertEqual(demo.wait(), 0)
        self.assertFalse(root.exists())
        self.assertEqual(lab_pids(root), [])

    def test_it_shows_a_recovery(self):
        demo = self.demo()
        demo.start("recovery")
        self.assertEqual(demo.wait(LIMIT_S), 0)
        self.assertRegex(demo.log(), r"(?s)\$ placerctl recover h1 --wait.*web1 runs on h\d.*stamped\s+in\s+another"
                                     r".*web2 was restarted on h\d, and never ran twice")

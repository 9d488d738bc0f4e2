"""The base class of lab tests."""
import sys
import unittest
from typing import Any

from .cluster import Cluster
from .lab import Lab
from .process import T


def busy(test: T) -> T:
    """Marks a test or class whose guests must keep a processor busy, so that the runner runs it alone."""
    setattr(test, "needs_whole_machine", True)
    return test


class LabTest(unittest.TestCase):
    maxDiff = None

    def lab(self, hosts: int = 0) -> Lab:
        """Starts hosts that are stopped when the test ends."""
        lab = Lab(hosts)
        self.addCleanup(lab.close)
        # The runner shows what a test prints only when it fails.
        self.addCleanup(lambda: sys.stderr.write(lab.logs()))
        return lab

    def cluster(self, hosts: int = 2, **settings: Any) -> Cluster:
        """Starts hosts, and configures placerd and the agents without starting them. `settings` go in placerd.yaml."""
        cluster = Cluster(self.lab(hosts), **settings)
        self.addCleanup(cluster.close)
        return cluster

"""The base class of lab tests."""
import sys
import unittest
from typing import Any

from .cluster import Cluster
from .lab import Lab
from .process import T


def busy(test: T) -> T:
    """Marks a test or class that has busy guests, which the runner gives the machine to itself."""
    setattr(test, "needs_whole_machine", True)
    return test


class LabTest(unittest.TestCase):
    maxDiff = None

    def lab(self, hosts: int = 0) -> Lab:
        """Running hosts that end with the test."""
        lab = Lab(hosts)
        self.addCleanup(lab.close)
        # The runner shows what a test prints only when it fails.
        self.addCleanup(lambda: sys.stderr.write(lab.logs()))
        return lab

    def cluster(self, hosts: int = 2, **settings: Any) -> Cluster:
        """Running hosts, with placerd and the agents configured but not started. `settings` go in placerd.yaml."""
        cluster = Cluster(self.lab(hosts), **settings)
        self.addCleanup(cluster.close)
        return cluster

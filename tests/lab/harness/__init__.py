"""Real libvirt hosts, QEMU guests and placerd on one machine, with neither root nor KVM. See docs/testing.md."""
from .case import LabTest, busy
from .cluster import Cluster
from .guest import DIRTY, domain_xml
from .host import Host
from .lab import Lab
from .process import Process, holds_for, wait_for
from .product import run_program

__all__ = ["DIRTY", "Cluster", "Host", "Lab", "LabTest", "Process", "busy", "domain_xml", "holds_for",
           "run_program", "wait_for"]

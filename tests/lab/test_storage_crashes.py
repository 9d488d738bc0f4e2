"""placerd and each libvirtd are killed at every step of a move that carries disks, snapshots or checkpoints."""
import threading

from harness import LabTest
from local_storage import LocalStorage, copies, order_copy, wait_for_disks
from moves import wait_until_known
from relays import PROCEDURE_UPLOAD, DaemonRelay, procedure
from snapshots import back_up, checkpoints, snapshot_tree, start_with_snapshots

# The procedures of libvirt's remote protocol that change something, in the order of a move.
DISK_STEPS = {"create a volume": 93, "upload": PROCEDURE_UPLOAD, "migrate": 305, "define a checkpoint": 411,
              "delete a volume": 94}
SNAPSHOT_STEPS = {"delete a snapshot": 193, "migrate": 305, "define a snapshot": 185}
STATUS_OK = bytes(4)


class Trigger(DaemonRelay):
    """Between placerd and a libvirtd. When an armed procedure succeeds, it calls its function and loses the reply."""

    def __init__(self, cluster, host, armed):
        super().__init__(cluster, host.name)
        self.armed = armed

    def on_reply(self, message):
        if message[24:28] == STATUS_OK and (action := self.armed.pop(procedure(message), None)):
            action()
            raise ConnectionResetError
        return message


class StorageCrashes(LabTest):
    def setUp(self):
        self.cluster_ = self.cluster(migration={"tls": False, "keep_stale": "0s"})
        self.storage = LocalStorage(self.cluster_.lab)
        self.armed = {}
        for host in self.cluster_.lab.hosts:
            Trigger(self.cluster_, host, self.armed)

    def crash(self, name, step, victim):
        """Orders a move, kills the victim at that step, and returns the guest's host once all has settled."""
        cluster = self.cluster_
        source = cluster.lab.host_of(name)
        target = next(host for host in cluster.lab.hosts if host is not source)
        process = {"placerd": cluster.daemon, "source": source.libvirtd, "target": target.libvirtd}[victim]
        killed = threading.Event()
        self.armed[step] = lambda: (process.kill(), killed.set())
        order_copy(cluster, name, target.name)
        cluster.wait(killed.is_set, "the step")
        if victim == "placerd":
            cluster.start_daemon()
        else:
            (source if victim == "source" else target).start()

        def settled():
            status = cluster.get("status")
            return not status["operations"] and not status["alarms"] and not copies(cluster)
        cluster.wait(settled, "the move to end and its copies to be removed")
        return cluster.lab.host_of(name)

    def crash_at_every_step(self, victim):
        cluster, storage = self.cluster_, self.storage
        h1 = cluster.lab.hosts[0]
        # libvirt's client leaks itself when a relay accepts its connection and then drops it.
        cluster.daemon.env["ASAN_OPTIONS"] += ":detect_leaks=0"
        storage.start_writer(h1, "db", devices=storage.make_iso(h1, "seed.iso"))
        back_up(h1, "db", cluster.lab.root / "full.qcow2", "monday")
        start_with_snapshots(storage, h1, "web")
        tree = snapshot_tree(h1, "web")
        cluster.start()
        wait_for_disks(cluster, "db")
        wait_until_known(cluster, "web")

        for what, step in DISK_STEPS.items():
            print(f"killing {victim} at: {what}")
            host = self.crash("db", step, victim)
            other = next(each for each in cluster.lab.hosts if each is not host)
            storage.check_writer(host, "db")
            self.assertEqual((checkpoints(host, "db"), storage.files(host)), (["monday"], ["db", "seed.iso"]))
            self.assertNotIn("db", other.defined() + storage.files(other))
            if what in ("create a volume", "upload"):
                self.assertEqual(storage.files(other), [])
        for what, step in SNAPSHOT_STEPS.items():
            print(f"killing {victim} at: {what}")
            cluster.wait(lambda: snapshot_tree(cluster.lab.host_of("web"), "web") == tree, "the snapshots")
            host = self.crash("web", step, victim)
            cluster.wait(lambda: snapshot_tree(host, "web") == tree, "the snapshots")
        host.virsh("snapshot-revert", "web", "right")

    def test_placerd_is_killed(self):
        self.crash_at_every_step("placerd")

    def test_the_source_s_libvirtd_is_killed(self):
        self.crash_at_every_step("source")

    def test_the_target_s_libvirtd_is_killed(self):
        self.crash_at_every_step("target")

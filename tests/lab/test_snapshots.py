"""Snapshots and backup checkpoints go along with their guest. See docs/storage.md."""
from harness import LabTest
from local_storage import LocalStorage, count_records, define, disk_xml, qemu_img, wait_for_disks
from moves import move, wait_until_known
from relays import PROCEDURE_OPEN, LibvirtRelay, procedure
from snapshots import back_up, checkpoints, snapshot_tree, start_with_snapshots

TREE = (["left root", "right root", "root"], "left")


class FailsOnce(LibvirtRelay):
    """Breaks the first migration to a host, after placerd has taken the snapshots off the source."""

    def __init__(self, cluster, host):
        super().__init__(cluster.lab, host, cluster.lab.root / "peer.sock")
        cluster.host_config(host.name)["peer_uri"] = self.uri
        self.failed = False

    def on_call(self, message):
        if procedure(message) == PROCEDURE_OPEN and not self.failed:
            self.failed = True
            raise ConnectionResetError


class Snapshots(LabTest):
    def test_the_tree_is_the_same_after_a_failed_a_live_and_a_stopped_move(self):
        cluster = self.cluster()
        storage = LocalStorage(cluster.lab)
        h1, h2 = cluster.lab.hosts
        relay = FailsOnce(cluster, h2)
        start_with_snapshots(storage, h1, "web")
        self.assertEqual(snapshot_tree(h1, "web"), TREE)
        cluster.start()
        wait_until_known(cluster, "web")

        self.assertEqual((move(cluster, "web", "h2")["stage"], relay.failed), ("failed", True))
        self.assertEqual(snapshot_tree(h1, "web"), TREE)

        self.assertEqual(move(cluster, "web", "h2")["stage"], "done")
        self.assertEqual((snapshot_tree(h2, "web"), h1.defined()), (TREE, []))
        h2.virsh("snapshot-revert web right; snapshot-revert web left; destroy web")

        cluster.wait(lambda: cluster.get("vms")["vms"][0]["state"] == "stopped", "web to be reported as stopped")
        self.assertEqual(move(cluster, "web", "h1")["stage"], "done")
        self.assertEqual((snapshot_tree(h1, "web"), h2.defined()), (TREE, []))
        h1.virsh("snapshot-revert", "web", "root")
        self.assertEqual(h1.guests(), ["web"])

    def test_incremental_backups_go_on_after_a_move_on_shared_and_on_copied_disks(self):
        cluster = self.cluster(migration={"tls": False})
        storage = LocalStorage(cluster.lab)
        h1, h2 = cluster.lab.hosts
        storage.start_writer(h1, "copied")
        storage.make_disk(cluster.lab.storage / "shared.qcow2")
        define(h1, "shared", disk_xml(cluster.lab.storage / "shared.qcow2", "vda", "qcow2", "<boot order='1'/>"))
        h1.virsh("start", "shared")
        cluster.start()
        wait_for_disks(cluster, "copied")
        wait_until_known(cluster, "shared")
        for name in ("copied", "shared"):
            full, first, second = (cluster.lab.root / f"{name}-{n}.qcow2" for n in range(3))
            back_up(h1, name, full, "monday")
            back_up(h1, name, first, "tuesday", since="monday")
            cluster.wait(lambda: cluster.ctl("migrate", name, "h2", "--copy-storage", "--wait",
                                             status=None).returncode == 0, "placerd to see that the backup has ended")
            self.assertEqual(checkpoints(h2, name), ["monday", "tuesday"])
            back_up(h2, name, second, "wednesday", since="tuesday")
            for image, base in ((first, full), (second, first)):
                qemu_img("rebase", "-u", "-F", "qcow2", "-b", base, image)
            self.assertGreater(count_records(second, "qcow2"), count_records(first, "qcow2"))

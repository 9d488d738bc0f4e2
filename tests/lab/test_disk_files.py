"""The files that placerd sends itself, those that it refuses, and how it knows that one is in use."""
import filecmp
import os
import threading

from harness import LabTest
from harness.process import WAIT_S, chown_tree
from local_storage import (DATA, MIB, LocalStorage, copies, define, disk_xml, iso_xml, order_copy, qemu_img,
                           wait_for_copy, wait_for_disks)
from moves import wait_for_end
from relays import PROCEDURE_UPLOAD, DaemonRelay, procedure

ODD_NAME = "base <&> 'é'"


def write_sparse(path, last_byte):
    """Its data is further apart than one download reaches, and it ends in a hole."""
    with path.open("wb") as file:
        file.write(DATA[:5000])
        file.seek(70 * MIB - 1)
        file.write(last_byte)
        file.truncate(100 * MIB + 512)
    chown_tree(path)


def refusal(cluster, name):
    return cluster.ctl("migrate", name, "h2", "--copy-storage", "--wait", status=1).stderr


class DiskFiles(LabTest):
    def test_a_stopped_guest_s_files_arrive_byte_for_byte_from_a_folder_with_no_pool(self):
        cluster = self.cluster(migration={"backoff": "0s"})
        storage = LocalStorage(cluster.lab)
        h1, h2 = cluster.lab.hosts
        here, there = storage.folder(h1), storage.folder(h2)
        h1.virsh("pool-destroy local; pool-undefine local")
        write_sparse(here / ODD_NAME, b"b")
        write_sparse(here / "iso", b"1")
        write_sparse(there / "iso", b"2")
        qemu_img("create", "-q", "-f", "qcow2", "-F", "raw", "-b", ODD_NAME, here / "top")
        define(h1, "db", disk_xml(storage.path / "top", "vda", "qcow2") + iso_xml(storage.path / "iso"))
        h1.virsh("snapshot-create-as", "db", "clean")
        cluster.start()
        cluster.wait(lambda: "local_disks" in str(cluster.get("snapshot")), "a report of the disks")

        self.assertRegex(refusal(cluster, "db"), "/local/iso, with other contents")
        cluster.wait(lambda: storage.files(h2) == ["iso"], "the volumes to be removed")
        write_sparse(there / "iso", b"1")
        cluster.ctl("migrate", "db", "h2", "--copy-storage", "--wait")
        for name in (ODD_NAME, "top"):
            self.assertTrue(filecmp.cmp(here / name, there / name, shallow=False), name)
        self.assertLess((there / ODD_NAME).stat().st_blocks * 512, MIB)
        h2.virsh("snapshot-revert db clean; start db")

        # Another guest has the stale copy under another name, in another folder.
        link = cluster.lab.root / "link"
        link.symlink_to(storage.path / "top")
        define(h1, "other", disk_xml(link, "vda", "raw"))
        cluster.reload(migration={"keep_stale": "0s"})
        self.assertRegex(cluster.daemon.wait_for_log("/local/top on h1 is left alone"), "other uses it")
        self.assertEqual(storage.files(h1), [ODD_NAME, "iso", "top"])
        self.assertEqual(h1.virsh("pool-list", "--all").strip(), "")

    def test_sending_stops_for_a_cancellation_and_for_a_guest_that_changes(self):
        cluster = self.cluster(migration={"bandwidth": "1MiB/s", "backoff": "0s"})
        storage = LocalStorage(cluster.lab)
        h1, h2 = cluster.lab.hosts
        disk = storage.folder(h1) / "db"
        disk.write_bytes(DATA * 4)
        chown_tree(disk)
        define(h1, "db", disk_xml(storage.path / "db", "vda", "raw"))
        acted = threading.Event()
        relay = DaemonRelay(cluster, "h2")
        relay.on_call = lambda message: procedure(message) == PROCEDURE_UPLOAD and acted.wait(WAIT_S)
        cluster.start()
        wait_for_disks(cluster, "db")

        def while_sending(action, count):
            acted.clear()
            order_copy(cluster, "db", "h2")
            wait_for_copy(cluster)
            action()
            acted.set()
            ended = wait_for_end(cluster, count)
            cluster.wait(lambda: not copies(cluster), "the volume to be removed")
            self.assertEqual((h1.defined(), h2.defined(), storage.files(h2)), (["db"], [], []))
            return ended

        self.assertEqual(while_sending(lambda: cluster.ctl("cancel", "db"), 1)["stage"], "cancelled")
        self.assertIn("changed while it was copied", while_sending(lambda: os.utime(disk), 2)["detail"])
        self.assertIn("has been started", while_sending(lambda: h1.virsh("start", "db"), 3)["detail"])

    def test_what_only_a_header_shows_is_refused_by_name(self):
        cluster = self.cluster()
        storage = LocalStorage(cluster.lab)
        h1, h2 = cluster.lab.hosts
        here = storage.folder(h1)
        qemu_img("create", "-q", "-f", "qcow2", "-o", f"data_file={here}/data", here / "split", "1M")
        qemu_img("create", "-q", "-f", "qcow2", "--object", "secret,id=key,data=test",
                 "-o", "encrypt.format=aes,encrypt.key-secret=key", here / "secret", "1M")
        qemu_img("create", "-q", "-f", "vmdk", here / "foreign", "1M")
        qemu_img("create", "-q", "-f", "qcow2", "-F", "vmdk", "-b", "foreign", here / "layered")
        qemu_img("create", "-q", "-u", "-f", "qcow2", "-F", "raw", "-b", "gone", here / "orphan", "1M")
        problems = {"split": "split has a data file", "secret": "secret is encrypted",
                    "layered": "foreign has the format vmdk", "orphan": "gone cannot be found"}
        for name in problems:
            define(h1, name, disk_xml(storage.path / name, "vda", "qcow2"))
        cluster.start()
        wait_for_disks(cluster, *problems)
        for name, problem in problems.items():
            self.assertRegex(refusal(cluster, name), "/local/" + problem.replace(" ", r"\W.*", 1))
        self.assertEqual(storage.files(h2), [])

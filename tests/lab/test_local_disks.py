"""Guests with local disks, which write to them throughout their moves. See docs/storage.md."""
import os

import qemu_tls
from harness import DIRTY, LabTest
from harness.process import chown_tree
from local_storage import (DATA, MIB, LocalStorage, copies, count_records, disk_xml, image_info, lift_limit,
                           order_copy, qemu_img, wait_for_copy, wait_for_disks)
from moves import wait_for_end, wait_for_progress


def blockers(cluster, *options):
    check = cluster.json("drain", "h1", "--check", *options, status=None)
    return {each["vm"]: each["reason"] for each in check["blockers"]}


class LocalDisks(LabTest):
    def test_a_cluster_with_no_shared_storage_is_drained_and_balanced(self):
        cluster = self.cluster(shared_storage=None, cooldown="0s")
        storage = LocalStorage(cluster.lab)
        h1, h2 = cluster.lab.hosts
        storage.start_writer(h1, "raw", image_format="raw", mib=256, devices=storage.make_iso(h1, "seed.iso"))
        storage.start_writer(h1, "volume", as_volume=True, mib=256)
        storage.start_writer(h1, "overlay", base="base")
        for folder in (storage.folder(h1), storage.folder(h2)):
            (folder / "nvram").mkdir()
        (storage.folder(h1) / "nvram/stopped.fd").write_bytes(DATA[:4096])
        chown_tree(h1.home / "local")
        chown_tree(h2.home / "local")
        storage.define_writer(h1, "stopped", mib=256, firmware=(
            f"<loader readonly='yes' type='pflash'>{cluster.lab.image}</loader>"
            f"<nvram>{storage.path}/nvram/stopped.fd</nvram>"))
        writers = ["overlay", "raw", "volume"]
        cluster.start()
        wait_for_disks(cluster, "stopped", *writers)

        self.assertRegex(blockers(cluster)["raw"], "outside shared_storage.*--copy-storage")
        self.assertRegex(blockers(cluster, "--copy-storage")["raw"], "certificates.*migration.tls: false")
        for host in cluster.lab.hosts:
            qemu_tls.certify(cluster, host, host.address)
            cluster.agents[host.name].stop()
            cluster.start_agent(host.name)
        cluster.wait(lambda: not blockers(cluster, "--copy-storage", "--stopped"), "the drain to be possible")
        self.assertRegex(cluster.ctl("drain", "h1", "--copy-storage", "--check").stdout, r"would take about \d")
        self.assertEqual(storage.files(h2), ["nvram"])

        cluster.ctl("drain", "h1", "--copy-storage", "--stopped", "--wait")
        self.assertEqual((h1.defined(), h2.guests()), ([], writers))
        for name in writers:
            stale = count_records(storage.folder(h1) / name, "raw" if name == "raw" else "qcow2")
            self.assertGreater(storage.check_writer(h2, name), stale)
        for name, image_format in {"raw": "raw", "volume": "qcow2", "stopped": "qcow2"}.items():
            info = image_info(storage.folder(h2) / name)
            self.assertEqual((info["format"], info["virtual-size"]), (image_format, 256 * MIB))
            self.assertLess(info["actual-size"], 16 * MIB)
        self.assertNotIn("backing-filename", image_info(storage.folder(h2) / "overlay"))
        for name in ("seed.iso", "stopped", "nvram/stopped.fd"):
            self.assertEqual((storage.folder(h2) / name).read_bytes(), (storage.folder(h1) / name).read_bytes())
        self.assertEqual(copies(cluster), [("h1", name, "stale") for name in sorted(
            ["stopped", "stopped.fd", *writers])])
        self.assertRegex(cluster.ctl("disks", "--host", "h1").stdout, r"raw +h1 .*stale; to be removed after")
        self.assertIn("holds no snapshots", cluster.ctl("disks", "--discard-snapshots", "raw", status=None).stderr)

        # Some guests move back, onto their own stale copies.
        cluster.ctl("undrain", "h1")
        load = next(each for each in cluster.get("status")["hosts"] if each["name"] == "h2")["load"]["memory"]
        cluster.reload(migration={"copy_storage": "always", "keep_stale": "24h"},
                       thresholds={"memory": {"low": 0.001, "high": round(0.8 * load, 4)}})
        cluster.wait(h1.guests, "a guest to be moved off the overloaded host")
        cluster.reload(migration={"keep_stale": "0s"}, thresholds=None)
        cluster.wait(lambda: not copies(cluster), "the stale copies to be removed")
        for host in cluster.lab.hosts:
            for name in host.guests():
                storage.check_writer(host, name)
        self.assertEqual(storage.files(h1), sorted(["base", "nvram", "seed.iso", *h1.guests()]))
        self.assertEqual(storage.files(h2), sorted(["nvram", "seed.iso", "stopped", *h2.guests()]))
        self.assertEqual(os.listdir(storage.folder(h1) / "nvram"), [])

    def test_no_file_is_overwritten_and_none_in_use_is_removed(self):
        cluster = self.cluster(3, migration={"tls": False})
        storage = LocalStorage(cluster.lab)
        h1, h2, h3 = cluster.lab.hosts
        storage.start_writer(h1, "db", shared=True)
        storage.define_writer(h1, "hidden")
        qemu_img("snapshot", "-c", "before-upgrade", storage.folder(h1) / "hidden")
        h1.virsh("start", "hidden")
        cluster.start()
        wait_for_disks(cluster, "db", "hidden")
        self.assertRegex(cluster.wait(lambda: blockers(cluster, "--copy-storage").get("hidden"), "libvirt's answer"),
                         "/local/hidden.*internal snapshot")
        self.assertIn("internal snapshot", cluster.ctl("migrate", "hidden", "--copy-storage", "--wait",
                                                       status=1).stderr)

        # It has the right size, so libvirt would overwrite it, and its pool does not list it.
        storage.make_disk(storage.folder(h2) / "db")
        foreign = (storage.folder(h2) / "db").read_bytes()
        self.assertRegex(cluster.ctl("migrate", "db", "h2", "--copy-storage", "--wait", status=1).stderr, "/local/db")
        cluster.ctl("migrate", "db", "--copy-storage", "--wait")
        self.assertEqual((storage.folder(h2) / "db").read_bytes(), foreign)
        self.assertEqual((storage.files(h2), storage.files(h3)), (["db"], ["db"]))
        storage.check_writer(h3, "db")

        # Only the header of this guest's disk says that it needs the stale copy.
        qemu_img("create", "-q", "-u", "-f", "qcow2", "-F", "qcow2", "-b", storage.path / "db",
                 cluster.lab.storage / "clone", "16M")
        h1.define_guest("clone", devices=f"<disk type='file'><driver name='qemu' type='qcow2'/>"
                        f"<source file='{cluster.lab.storage}/clone'/><target dev='vdb' bus='virtio'/></disk>")
        cluster.reload(migration={"tls": False, "keep_stale": "0s"})
        self.assertRegex(cluster.daemon.wait_for_log("/local/db on h1 is left alone"), "clone")
        self.assertEqual((copies(cluster), storage.files(h1)), ([], ["db", "hidden"]))

    def test_two_paths_that_are_one_file_are_not_copied(self):
        cluster = self.cluster(migration={"tls": False})
        h1, h2 = cluster.lab.hosts
        (h2.home / "local").symlink_to(h1.home / "local")
        storage = LocalStorage(cluster.lab)
        storage.start_writer(h1, "db")
        cluster.start()
        wait_for_disks(cluster, "db")
        self.assertIn("/local/db", cluster.ctl("migrate", "db", "h2", "--copy-storage", "--wait", status=1).stderr)
        self.assertEqual(copies(cluster), [])
        storage.check_writer(h1, "db")

    def test_a_copy_that_is_cancelled_or_fills_its_pool_leaves_nothing_behind(self):
        cluster = self.cluster(migration={"tls": False, "bandwidth": "1MiB/s"})
        storage = LocalStorage(cluster.lab, pool_mib={"h2": 32})
        h1, h2 = cluster.lab.hosts
        storage.start_writer(h1, "db", mib=4096, shared=True)
        storage.define_writer(h1, "large", image_format="raw", mib=64)
        with (storage.folder(h1) / "large").open("ab") as disk:
            disk.write(DATA * 40)
        cluster.start()
        wait_for_disks(cluster, "db", "large")
        self.assertRegex(cluster.ctl("migrate", "large", "h2", "--copy-storage", status=1).stderr, "pool local")

        order_copy(cluster, "db", "h2")
        self.assertGreaterEqual(wait_for_copy(cluster)["progress"]["total_bytes"], 4096 * MIB)
        self.assertEqual(copies(cluster), [("h2", "db", "copying")])
        cluster.ctl("cancel", "db")
        self.assertEqual(wait_for_end(cluster)["stage"], "cancelled")
        self.assertEqual((copies(cluster), storage.files(h2)), ([], []))
        storage.check_writer(h1, "db")

        order_copy(cluster, "db", "h2")
        wait_for_copy(cluster)
        storage.fill(h2)
        self.assertRegex(wait_for_end(cluster, 2)["detail"], "No space left")
        self.assertEqual((copies(cluster), storage.files(h2)), ([], ["filler"]))
        storage.check_writer(h1, "db")

    def test_a_compressed_disk_that_outgrows_its_room_is_stopped_before_the_pool_is_full(self):
        cluster = self.cluster(migration={"tls": False, "bandwidth": "3MiB/s"})
        storage = LocalStorage(cluster.lab, pool_mib={"h2": 400})
        h1, h2 = cluster.lab.hosts
        raw = cluster.lab.root / "ones.raw"
        raw.write_bytes(b"1" * 200 * MIB)
        qemu_img("convert", "-c", "-f", "raw", "-O", "qcow2", raw, storage.folder(h1) / "packed")
        qemu_img("create", "-q", "-f", "raw", "-o", "preallocation=falloc", storage.folder(h2) / "other", "356M")
        h1.start_guest("packed", devices=disk_xml(storage.path / "packed", "vdb", "qcow2"))
        cluster.start()
        wait_for_disks(cluster, "packed")
        order_copy(cluster, "packed", "h2")
        self.assertIn("would fill the target's pool", wait_for_end(cluster)["detail"])
        self.assertEqual((h1.guests(), storage.files(h2)), (["packed"], ["other"]))

    def test_a_copy_is_undone_if_a_libvirtd_dies_and_goes_on_if_placerd_does(self):
        cluster = self.cluster(migration={"tls": False, "bandwidth": "1MiB/s"})
        storage = LocalStorage(cluster.lab)
        h1, h2 = cluster.lab.hosts
        storage.start_writer(h1, "db", mib=4096, shared=True)
        cluster.start()
        wait_for_disks(cluster, "db")
        for count, victim in enumerate((h2, h1), 1):
            order_copy(cluster, "db", "h2")
            wait_for_copy(cluster)
            victim.libvirtd.kill()
            cluster.wait(lambda: cluster.get("status")["alarms"], "the outcome to be in doubt")
            self.assertEqual((copies(cluster), storage.files(h2)), ([("h2", "db", "copying")], ["db"]))
            victim.start()
            self.assertEqual(wait_for_end(cluster, count)["stage"], "failed")
            cluster.wait(lambda: not copies(cluster), "the partial copy to be removed")
            self.assertEqual(storage.files(h2), [])
            storage.check_writer(h1, "db")

        order_copy(cluster, "db", "h2")
        wait_for_copy(cluster)
        cluster.daemon.kill()
        cluster.start_daemon()
        cluster.wait(lambda: "under way" in str(cluster.get("status")["operations"]), "placerd to ask libvirt")
        self.assertEqual(copies(cluster), [("h2", "db", "copying")])
        lift_limit(h1, "db")
        self.assertEqual(wait_for_end(cluster, 3)["stage"], "done")
        self.assertEqual(copies(cluster), [("h1", "db", "stale")])
        storage.check_writer(h2, "db")

    def test_a_disk_that_is_written_faster_than_it_is_copied_converges(self):
        cluster = self.cluster(migration={"tls": False, "bandwidth": "2MiB/s"})
        storage = LocalStorage(cluster.lab)
        h1, h2 = cluster.lab.hosts
        storage.start_writer(h1, "db", shared=True, bursts=6)
        cluster.start()
        wait_for_disks(cluster, "db")
        cluster.ctl("migrate", "db", "h2", "--copy-storage", "--wait")
        storage.check_writer(h2, "db")

    def test_the_speed_of_a_move_is_learned(self):
        cluster = self.cluster(migration={"tls": False, "bandwidth": "1MiB/s", "auto_converge": False})
        cluster.lab["h1"].start_guest("busy", load=DIRTY)
        cluster.start()
        order_copy(cluster, "busy", "h2")
        seen = set()

        def note_progress():
            progress = wait_for_progress(cluster)["progress"]
            if progress["bytes_per_s"] > 0:
                seen.add(progress["remaining_bytes"])
            return len(seen) > 4
        cluster.wait(note_progress, "five reports of progress")
        cluster.ctl("cancel", "busy")
        wait_for_end(cluster)
        rate, = cluster.get("snapshot")["hosts"][0]["migration_rates"]
        self.assertEqual(rate["to"], "h2")

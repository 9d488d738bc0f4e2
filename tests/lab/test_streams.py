"""Parallel streams, which need QEMU 9.0 unless the operator asks for them."""
import qemu_tls
from harness import DIRTY, LabTest
from moves import order_move, wait_for_end, wait_for_progress, wait_until_known


class Streams(LabTest):
    def test_a_large_guest_gets_the_streams_that_are_safe_or_asked_for(self):
        cluster = self.cluster(migration={"bandwidth": "1MiB/s"})
        h1, h2 = cluster.lab.hosts
        for host in cluster.lab.hosts:
            qemu_tls.certify(cluster, host, host.address)
            cluster.host_config(host.name)["memory"] = "64GiB"
        h1.start_guest("vm1", load=DIRTY, memory_mib=8192)
        h1.set_load("vm1", 0)
        cluster.start()
        wait_until_known(cluster, "vm1")
        new_qemu = h1.qmp("vm1", "query-version")["qemu"]["major"] >= 9
        new_libvirt = tuple(map(int, h1.virsh("version", "--daemon").split()[-1].split("."))) >= (9, 4)

        def move(source, target, count):
            """Returns the number of parallel streams, and their compression."""
            order_move(cluster, "vm1", target.name)
            wait_for_progress(cluster)
            parallel = {"capability": "multifd", "state": True} in source.qmp("vm1", "query-migrate-capabilities")
            parameters = source.qmp("vm1", "query-migrate-parameters")
            self.assertTrue(parameters["tls-creds"])
            source.virsh("migrate-setspeed", "vm1", "10000")
            self.assertEqual(wait_for_end(cluster, count)["stage"], "done")
            return (parameters["multifd-channels"], parameters["multifd-compression"]) if parallel else None

        compression = "zstd" if new_libvirt else "none"
        self.assertEqual(move(h1, h2, 1), (4, compression) if new_qemu else None)
        cluster.reload(migration={"streams": 3, "bandwidth": "1MiB/s"})
        self.assertEqual(move(h2, h1, 2), (3, compression))
        h1.set_load("vm1", 0.1)

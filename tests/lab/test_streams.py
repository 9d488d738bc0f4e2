"""Parallel streams. cancels.py cancels thousands of such moves."""
import json

import qemu_tls
from harness import DIRTY, LabTest
from moves import move, wait_for_end, wait_for_progress, wait_until_known

ZSTD_VERSION = (9, 4)


def query(host, command):
    return json.loads(host.virsh("qemu-monitor-command", "vm1", json.dumps({"execute": command})))["return"]


class Streams(LabTest):
    def test_a_parallel_move_can_be_cancelled_and_repeated(self):
        cluster = self.cluster(migration={"streams": 3, "bandwidth": "1MiB/s", "backoff": "0s"})
        h1, h2 = cluster.lab.hosts
        for host in cluster.lab.hosts:
            qemu_tls.certify(cluster, host, host.address)
        h1.start_guest("vm1", load=DIRTY)
        cluster.start()
        wait_until_known(cluster, "vm1")

        cluster.ctl("migrate", "vm1", "h2")
        wait_for_progress(cluster)
        cluster.wait(lambda: query(h1, "query-migrate")["ram"]["multifd-bytes"], "the streams to carry memory")
        parameters = query(h1, "query-migrate-parameters")
        version = tuple(map(int, h1.virsh("version", "--daemon").split()[-1].split(".")))
        self.assertEqual((parameters["multifd-channels"], parameters["multifd-compression"]),
                         (3, "zstd" if version >= ZSTD_VERSION else "none"))
        self.assertTrue(parameters["tls-creds"])
        cluster.ctl("cancel", "vm1")
        self.assertEqual(wait_for_end(cluster)["stage"], "cancelled")

        h1.set_load("vm1", 0)
        cluster.reload(migration={"streams": 3, "backoff": "0s"})
        self.assertEqual(move(cluster, "vm1", "h2")["stage"], "done")
        h2.set_load("vm1", 0.1)

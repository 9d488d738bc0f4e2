"""The failover capacity that placerd shows."""
import urllib.request

from harness import LabTest


class FailoverTest(LabTest):
    def test_no_capacity_is_shown_while_every_host_is_silent(self):
        c = self.cluster(hosts=2, mode="dry-run", failover=1)
        c.start()
        c.wait(lambda: c.get("status")["failover"] == {"wanted": 1, "room": 1}, "room to lose a host")
        for agent in c.agents.values():
            agent.stop()
        c.wait(lambda: c.get("status")["failover"] is None, "the capacity to be unknown")
        with urllib.request.urlopen(f"http://{c.http}/metrics", timeout=30) as reply:
            self.assertNotRegex(reply.read().decode(), r"(?m)^placerd_failover_room_hosts \d")

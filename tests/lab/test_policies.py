"""The published policies, each at work on real guests."""
from harness import LabTest, busy

# What only that policy says.
WORDS = {"balance": "balance factor", "auction": "against an ask of", "queueing": "rho = ", "pf": "J over the last"}


class Policies(LabTest):
    @busy
    def test_each_policy_moves_a_guest(self) -> None:
        """Two guests overload a host and the policy parts them. The next policy finds them put together again."""
        cluster = self.cluster(hosts=2, policy="none", cooldown="0s", window="2s", auction={"period": "2s"},
                               thresholds={"cpu": {"low": 0.2, "high": 0.5}})
        first, second = cluster.lab["h1"], cluster.lab["h2"]
        for name in ("vm1", "vm2"):
            first.start_guest(name, load=0.3)
        cluster.start()

        def moves() -> list[dict[str, str]]:
            operations = cluster.json("history")["operations"]
            return sorted((each for each in operations if each["stage"] == "done"), key=lambda each: each["id"])

        for count, (policy, words) in enumerate(WORDS.items()):
            cluster.reload(policy=policy)
            move = cluster.wait(lambda: moves()[count:], f"{policy} to move a guest")[0]
            self.assertEqual((move["cause"], move["from"], move["to"]), ("overload", "h1", "h2"))
            self.assertEqual(second.guests(), [move["vm"]])
            self.assertEqual(second.load(move["vm"]), 0.3)
            self.assertIn(words, move["reason"] + cluster.ctl("explain", "h1").stdout)

            cluster.reload(policy="none")
            cluster.wait(lambda: cluster.json("snapshot")["settings"]["policy"] == "none", "the reload")
            second.migrate(move["vm"], first)

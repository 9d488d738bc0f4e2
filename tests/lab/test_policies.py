"""The published policies, each at work on real guests."""
from harness import LabTest
from scripted_load import MARK, ScriptedLoad

# For each policy, words that occur only in its own reasons.
WORDS = {"balance": "balance factor", "auction": "against an ask of", "queueing": "rho = ", "pf": "J over the last"}


class Policies(LabTest):
    def test_each_policy_moves_a_guest(self) -> None:
        """Two guests overload a host and the policy separates them. They are put back together for the next policy."""
        cluster = self.cluster(hosts=2, policy="none", cooldown="0s", window="2s", auction={"period": "2s"},
                               tolerance=1, thresholds={"cpu": {"low": 0.4, "high": 0.8}})
        ScriptedLoad(cluster, vm1=0.55, vm2=0.55)
        first, second = cluster.lab["h1"], cluster.lab["h2"]
        for name in ("vm1", "vm2"):
            first.start_guest(name, load=MARK)
        cluster.start()

        def moves() -> list[dict[str, str]]:
            operations = cluster.get("history")["operations"]
            return sorted((each for each in operations if each["stage"] == "done"), key=lambda each: each["id"])

        for count, (policy, words) in enumerate(WORDS.items()):
            cluster.reload(policy=policy)
            move = cluster.wait(lambda: moves()[count:], f"{policy} to move a guest")[0]
            self.assertEqual((move["cause"], move["from"], move["to"]), ("overload", "h1", "h2"))
            self.assertEqual(second.guests(), [move["vm"]])
            self.assertEqual(second.load(move["vm"]), MARK)
            self.assertIn(words, move["reason"] + cluster.ctl("explain", "h1").stdout)

            cluster.reload(policy="none")
            cluster.wait(lambda: cluster.get("snapshot")["settings"]["policy"] == "none", "the reload")
            second.migrate(move["vm"], first)

    def test_queue_shows_the_model_and_a_container_finds_a_tagged_guest(self) -> None:
        cluster = self.cluster(hosts=1, templates=[{"name": "tiny", "vcpus": 1, "memory": "64MiB", "cpu_used": 0.01}])
        host = cluster.lab["h1"]
        for name in ("dock", "plain"):
            host.start_guest(name, memory_mib=256)
        cluster.start()
        container = ("place", "--container", "--vcpus", "0.25", "--memory", "1MiB")
        self.assertIn("no VM has the tag container-host", cluster.ctl(*container, status=1).stderr)

        cluster.ctl("tag", "dock", "container-host")
        cluster.wait(lambda: "no VM has the tag" not in cluster.ctl(*container, status=None).stderr, "the tag")
        self.assertRegex(cluster.ctl(*container).stdout, r"^VM: +dock\nHost: +h1\n")

        self.assertEqual(cluster.json("queue")["model"]["rho"], 0)
        cluster.ctl("submit", "-", "--template", "tiny", "--wait", stdin=cluster.lab.domain_xml("new"))
        model = cluster.json("queue")["model"]
        self.assertEqual([each["template"] for each in model["traffic"]], ["tiny"])
        self.assertGreater(model["lambda"], 0)
        self.assertRegex(cluster.ctl("queue", "--model").stdout, rf"(?s)\n +n +{model['n']} .*rho.*N_w.*T_w")
        self.assertEqual(cluster.ctl("queue").stdout,
                         "No VM is waiting.\n1 request ended in the last day, of which 0 failed; --all lists it.\n")
        self.assertRegex(cluster.ctl("queue", "--all").stdout, r"\n *\d+ +new .* started +h\d")

"""/metrics and /healthz, and the shipped queries against what a real Prometheus makes of them."""
import json
import re
import subprocess
import time

from harness import LabTest
from harness.product import PROJECT
from monitoring import ALERTS, GRAFANA, Prometheus, get, samples
from moves import move, wait_until_known

ODD = 'a"b\\n} 1 α'


class MetricsTest(LabTest):
    def check_with_promtool(self, c):
        text = get(c.http, "/metrics")[1]
        done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))
        return text

    def assert_samples(self, c, expected):
        found = samples(c)
        self.assertEqual({series: found.get(series) for series in expected}, expected)

    def check_shipped_queries(self, c, prometheus):
        def answer(query):
            return c.wait(lambda: prometheus.query(query), f"an answer to {query}")

        dashboard = json.loads(GRAFANA.read_text())
        variables = {each["name"]: each["query"] for each in dashboard["templating"]["list"]}
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variables["job"]).groups()
        job, = (series["metric"][label] for series in answer(metric))
        targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
        for target in targets:
            query = target["expr"].replace("$job", job).replace("$__rate_interval", "1m").replace("$__range", "1h")
            legend = re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])
            names = [tuple(series["metric"][each] for each in legend) for series in answer(query)]
            self.assertCountEqual(names, set(names), f"two lines of {query} have one name")

        selectors = re.findall(r"placerd_\w+(?:\{.*?\})?", ALERTS.read_text())
        self.assertGreater(min(len(targets), len(selectors)), 15)
        # The one host that has a power driver is not being switched.
        selectors = [each.replace('state!="on"', 'state="on"') for each in selectors]
        for selector in selectors:
            answer(selector)

    def test_they_follow_the_cluster_and_answer_every_shipped_query(self):
        c = self.cluster(hosts=2, failover=1, tolerance=1)
        c.host_config("h2").update(watts=[100, 100], thresholds={"memory": {"low": 0.001, "high": 0.002}})
        c.config["hosts"].append({"name": ODD, "uri": f"qemu+unix:///session?socket={c.lab.root}/none",
                                  "power": {"driver": "command", "off_command": ["false"], "on_command": ["false"]}})
        c.lab["h1"].start_guest("a")
        c.lab["h2"].start_guest("b", disk=c.lab.local_disk("b"))
        c.lab["h2"].start_guest("c")
        c.config["rules"] = [{"name": "pin", "type": "only-on", "vms": ["b"], "hosts": ["h2"]}]
        c.start()
        prometheus = Prometheus(c)
        c.wait(lambda: c.lab["h1"].guests() == ["a", "c"], "h2 to be relieved")
        c.wait(lambda: samples(c)['host_vms{host="h1"}'] == 2 and samples(c)['unresolved{kind="overload"}'] == 1 and
               samples(c)['operations_total{type="migrate",outcome="done"}'] == 1, "the move to show")
        c.ctl("pause")

        self.assert_samples(c, {
            'hosts{state="up"}': 2, 'hosts{state="unknown"}': 1, 'host_state{host="h1",state="up"}': 1,
            'host_overloaded{host="h1"}': 0, 'host_overloaded{host="h2"}': 1, 'host_allocated_ratio{host="h1"}': 0.125,
            'host_high_threshold_ratio{host="h2",resource="memory"}': 0.002, 'host_estimated_watts{host="h2"}': 100,
            'operation_duration_seconds_count{type="migrate"}': 1,
            'operation_duration_seconds_bucket{type="migrate",le="1800"}': 1,
            'operations_total{type="migrate",outcome="failed"}': 0, 'unresolved{kind="rule"}': 0,
            "failover_wanted_hosts": 1, "failover_room_hosts": 1, "agents_connected": 2, "leader": 1, "healthy": 1,
            "paused": 1, "held": 0, "plan_interval_seconds": 1, "queue_waiting_vms": 0})
        found = samples(c)
        self.assertGreater(found['host_load_ratio{host="h2",resource="memory"}'], 0.002)
        self.assertGreater(found['operation_duration_seconds_sum{type="migrate"}'], 0)
        self.assertGreater(found["planning_duration_seconds_count"], 0)
        self.assertGreater(found["estimated_used_joules_total"], 100)
        self.assertLess(found['host_report_age_seconds{host="h1"}'], 60)
        self.assertAlmostEqual(found["last_plan_timestamp_seconds"], time.time(), delta=60)
        self.assertGreater(found['host_certificate_expiry_timestamp_seconds{host="h1"}'], time.time() + 86400)

        names = re.findall(r"^# TYPE placerd_(\w+)", self.check_with_promtool(c), re.M)
        manual = (PROJECT / "docs/monitoring.md").read_text()
        self.assertEqual([name for name in names if f"`{name}`" not in manual], [])

        prometheus.wait_until_ready()
        self.check_shipped_queries(c, prometheus)
        self.assertEqual([each["metric"]["host"] for each in prometheus.query('placerd_host_state{state="unknown"}')],
                         [ODD])
        self.assertEqual(len(prometheus.query('placerd_host_load_ratio{resource="cpu"}')), 2)

    def test_a_failed_move_and_a_waiting_vm_are_counted(self):
        c = self.cluster(hosts=2)
        c.host_config("h2")["peer_uri"] = f"qemu+unix:///session?socket={c.lab.root}/nobody-listens"
        c.lab["h1"].start_guest("a")
        c.start()
        wait_until_known(c, "a")
        self.assertEqual(move(c, "a", "h2")["stage"], "failed")
        c.ctl("pause")
        (c.lab.root / "new.xml").write_text(c.lab.domain_xml("new"))
        c.ctl("submit", "new.xml")
        self.assert_samples(c, {'operations_total{type="migrate",outcome="failed"}': 1, "queue_waiting_vms": 1,
                                'operation_duration_seconds_count{type="migrate"}': 0})
        c.wait(lambda: samples(c)["queue_longest_wait_seconds"] > 0, "the wait to show")

    def test_health_is_the_daemons_own(self):
        c = self.cluster(hosts=0)
        c.config["hosts"] = [{"name": "h1", "uri": f"qemu+unix:///session?socket={c.lab.root}/none"}]
        c.start_daemon()
        status, text = get(c.http, "/healthz?leader")
        self.assertEqual((status, json.loads(text)), (200, {"status": "ok", "leader": True}))
        self.check_with_promtool(c)

        c.daemon.stop()
        (c.state_dir / "state.db").write_text("not a database" * 1000)
        c.start_daemon()
        status, text = get(c.http, "/healthz")
        self.assertEqual(status, 503)
        self.assertIn("damaged", text)
        self.assert_samples(c, {"healthy": 0})

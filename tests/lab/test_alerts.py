"""The shipped alert rules, on made-up series under `promtool test rules`."""
import subprocess

import yaml

from harness import LabTest
from monitoring import ALERTS

RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]

DAY_S = 86400
FAILED = 'placerd_operations_total{type="%s", outcome="failed"}'

# A sample a minute; "1x9" is ten ones, and "0+60x9" counts up by 60. Each case gives the series, a minute at which
# the alert is silent, a minute at which it fires, and the labels of all that then fire.
CASES = {
    "PlacerdDown": ({'up{job="placerd"}': "1 0x9", 'up{job="node"}': "0x9", 'up{job="placerd-b"}': "1x9"},
                    5, 6, {"job": "placerd"}),
    "PlacerdReloadRefused": ({"placerd_config_last_reload_successful": "1x9 0x19"}, 24, 25, {}),
    "PlacerdUnhealthy": ({"placerd_healthy": "1x9 0x9"}, 14, 15, {}),
    "PlacerdNoLeader": ({'placerd_leader{job="a", instance="1"}': "1x9 0x9",
                         'placerd_leader{job="a", instance="2"}': "0x19", 'placerd_leader{job="b"}': "1x19"},
                        14, 15, {"job": "a"}),
    "PlacerdAlarm": ({"placerd_alarms": "0x4 1x4"}, 5, 6, {}),
    "PlacerdHeld": ({"placerd_held": "0x9 1x9"}, 14, 15, {}),
    "PlacerdLeftPaused": ({"placerd_paused": "0 1x1441"}, 1440, 1441, {}),
    "PlacerdNotPlanning": ({"placerd_last_plan_timestamp_seconds": "0+60x10 600x20",
                            "placerd_plan_interval_seconds": "30x30"}, 16, 17, {}),
    "PlacerdCertificateExpiring": ({"placerd_certificate_expiry_timestamp_seconds": f"{30 * DAY_S + 90}x5"}, 1, 2, {}),
    "PlacerdHostCertificateExpiring": (
        {'placerd_host_certificate_expiry_timestamp_seconds{host="a"}': f"{30 * DAY_S + 90}x5",
         'placerd_host_certificate_expiry_timestamp_seconds{host="b"}': f"{31 * DAY_S}x5"}, 1, 2, {"host": "a"}),
    "PlacerdHostSilent": (
        {**{f'placerd_host_state{{host="{host}", state="unknown"}}': "1x9" for host in ("lost", "drained", "waking")},
         'placerd_host_state{host="healthy", state="up"}': "1x9",
         'placerd_host_drained{host="lost"}': "0x9", 'placerd_host_drained{host="drained"}': "1x9",
         'placerd_host_power_state{host="lost", state="on"}': "1x9",
         'placerd_host_power_state{host="waking", state="waking"}': "1x9"}, 4, 5, {"host": "lost", "state": "unknown"}),
    "PlacerdHostOverloaded": ({'placerd_host_overloaded{host="a"}': "1x40",
                               'placerd_host_overloaded{host="relieved"}': "1x20 0 1x20"}, 29, 30, {"host": "a"}),
    "PlacerdUnresolved": ({'placerd_unresolved{kind="rule"}': "2x40", 'placerd_unresolved{kind="drain"}': "0x40",
                           'placerd_unresolved{kind="overload"}': "1x40"}, 29, 30, {"kind": "rule"}),
    "PlacerdFailoverShort": ({"placerd_failover_room_hosts": "1x19 0x20", "placerd_failover_wanted_hosts": "1x40"},
                             34, 35, {}),
    "PlacerdMigrationsFailing": ({FAILED % "migrate": "0x69 2x9 3x9", FAILED % "start": "0+1x90"},
                                 79, 80, {"type": "migrate", "outcome": "failed"}),
    "PlacerdPowerFailed": ({FAILED % "power_on": "4x69 5x9", FAILED % "migrate": "0+1x80"},
                           69, 70, {"type": "power_on", "outcome": "failed"}),
    "PlacerdQueueStuck": ({"placerd_queue_longest_wait_seconds": "0+60x40"}, 30, 31, {}),
    "PlacerdHostSuspect": ({"placerd_suspect_hosts": "0x4 1x9"}, 6, 7, {}),
    "PlacerdHostFenced": ({"placerd_fenced_hosts": "1x9 0 1x19"}, 25, 26, {}),
    "PlacerdGuestsDown": ({'placerd_unresolved{kind="recovery"}': "0x4 2x9", 'placerd_unresolved{kind="rule"}': "1x14"},
                          9, 10, {"kind": "recovery"}),
}


def promtool_test(rule):
    series, silent, firing, labels = CASES[rule["alert"]]
    expr = f'ALERTS{{alertname="{rule["alert"]}", alertstate="firing"}}'
    labels = {"alertname": rule["alert"], "alertstate": "firing", **rule["labels"], **labels}
    sample = {"labels": "ALERTS{%s}" % ", ".join(f'{key}="{value}"' for key, value in labels.items()), "value": 1}
    return {"name": rule["alert"], "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [{"expr": expr, "eval_time": f"{silent}m", "exp_samples": []},
                                 {"expr": expr, "eval_time": f"{firing}m", "exp_samples": [sample]}]}


class AlertsTest(LabTest):
    def test_each_alert_fires_when_it_should_and_no_sooner(self):
        self.assertCountEqual([rule["alert"] for rule in RULES], CASES)
        path = self.lab().root / "tests.yaml"
        path.write_text(yaml.dump({"rule_files": [str(ALERTS)], "tests": list(map(promtool_test, RULES))}))
        for words in (["check", "rules", "--lint-fatal", ALERTS], ["test", "rules", path]):
            done = subprocess.run(["promtool", *words], capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

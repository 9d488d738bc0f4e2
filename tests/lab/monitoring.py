"""Helpers for monitoring tests: placerd's HTTP listener, the shipped files and a real Prometheus."""
import contextlib
import http.client
import json
import re
import urllib.parse
from typing import Any

from harness import Cluster
from harness.cluster import write_yaml
from harness.product import PROJECT

ALERTS = PROJECT / "etc/monitoring/placerd-alerts.yaml"
GRAFANA = PROJECT / "etc/monitoring/placerd-grafana.json"


def get(address: str, path: str) -> tuple[int, str]:
    with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def samples(cluster: Cluster) -> dict[str, float]:
    """The values in /metrics, keyed by name and labels, without the prefix "placerd_"."""
    lines = re.findall(r"^placerd_(.*) (\S+)$", get(cluster.http, "/metrics")[1], re.M)
    return {series: float(value) for series, value in lines}


class Prometheus:
    """Scrapes the cluster's daemon as the job "placerd"."""

    def __init__(self, cluster: Cluster) -> None:
        lab = cluster.lab
        self._address = f"{lab.address}:{lab.free_port()}"
        write_yaml(lab.root / "prometheus.yaml", {"scrape_configs": [
            {"job_name": "placerd", "scrape_interval": "1s", "static_configs": [{"targets": [cluster.http]}]}]})
        self.process = lab.process("prometheus", [
            "prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=tsdb",
            f"--web.listen-address={self._address}"])
        self.process.start()

    def wait_until_ready(self) -> None:
        self.process.wait_for_log("ready to receive web requests")

    def query(self, expression: str) -> list[dict[str, Any]]:
        status, text = get(self._address, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
        assert status == 200, f"{expression}: {text}"
        return list(json.loads(text)["data"]["result"])

"""docs/openapi.yaml against real replies. The unit suite daemon_openapi checks it against the table of routes."""
import json
from pathlib import Path

import jsonschema
import yaml

from harness import LabTest
from harness.product import PROJECT
from monitoring import get
from moves import wait_for_end, wait_until_known

SPEC = yaml.safe_load((PROJECT / "docs/openapi.yaml").read_text())
SCHEMA_OF_SPECS = Path("/usr/share/openapi-specification/schemas/v3.0/schema.yaml")


def strict(node):
    """As plain JSON Schema, with references followed, and allowing no key that is not described."""
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, section, kind, name = node["$ref"].split("/")
        return strict(SPEC[section][kind][name])
    node = {key: strict(value) for key, value in node.items()}
    if "properties" in node:
        node["additionalProperties"] = False
    if node.get("nullable"):
        node["type"] = [node["type"], "null"]
    return node


class OpenApiTest(LabTest):
    def call(self, target, body=None, succeeds=True):
        path = target.split("?")[0]
        status, text = get(self.c.http, target) if body is None else self.c.request("POST", target, body)
        self.assertEqual(status == 200, succeeds, f"{target}: {text}")
        operation = SPEC["paths"][path]["get" if body is None else "post"]
        content = strict(operation["responses"]["200" if succeeds else "default"])["content"]
        media, reply = ("text/plain", text) if path == "/metrics" else ("application/json", json.loads(text))
        jsonschema.Draft4Validator(content[media]["schema"]).validate(reply)
        self.untried.discard(path)
        return reply

    def test_the_file_is_openapi(self):
        jsonschema.validate(SPEC, yaml.safe_load(SCHEMA_OF_SPECS.read_text()))

    def test_every_route_replies_as_described(self):
        self.untried = set(SPEC["paths"])
        c = self.c = self.cluster(hosts=2, mode="approve", tolerance=1,
                                  rules=[{"name": "pin", "type": "only-on", "vms": ["b"], "hosts": ["h2"]}])
        c.host_config("h2")["thresholds"] = {"cpu": {"high": 0.95}}
        c.lab["h1"].start_guest("a", disk=c.lab.local_disk("a"))
        c.start_daemon()
        self.call("/v1/status")
        for name in c.agents:
            c.start_agent(name)
        c.wait_until_reported(*c.agents)
        self.call("/v1/doctor", {})
        self.call("/v1/backup", {"unknown": 1}, succeeds=False)  # Its reply is not JSON; see test_state_files.py.
        self.call("/v1/cancel", {"id": 9}, succeeds=False)
        for verb in ("on", "off", "test"):
            self.call(f"/v1/power/{verb}", {"host": "h1"}, succeeds=verb == "on")

        c.lab["h1"].start_guest("b")
        wait_until_known(c, "a", "b")
        proposal, = c.wait(lambda: self.call("/v1/status")["proposals"], "a proposal")
        for query in ("operations", "plan", "drain/check?hosts=h1&stopped", "explain?vm=a", "explain?host=h1"):
            self.call(f"/v1/{query}")
        self.call("/v1/drain/check", {"hosts": ["h1"]})
        for query, count in (("vm=b", 1), ("vm=a", 0), ("host=h2", 1), ("host=h3", 0)):
            self.assertEqual(len(self.call(f"/v1/operations?{query}")["operations"]), count, query)
        for route in ("status", "vms"):
            self.assertIn("next", self.call(f"/v1/{route}?limit=1"))
        self.call("/v1/approve", {"id": proposal["batch"]})
        self.assertEqual(wait_for_end(c)["stage"], "done")
        self.call("/v1/reject", {"id": proposal["batch"]}, succeeds=False)
        self.call("/v1/migrate", {"vm": "a"}, succeeds=False)
        self.call("/v1/snapshots/discard", {"vm": "a"}, succeeds=False)
        c.lab["h2"].virsh("pool-create-as", "local", "dir", "--target", c.lab["h2"].home / "bin")
        c.wait(lambda: self.call("/v1/disks")["pools"], "the pool to be reported")

        self.call("/v1/pause", {"reason": "testing"})
        self.call("/v1/reload", {"reason": "testing"})
        request = self.call("/v1/submit", {"xml": c.lab.domain_xml("new")})
        c.wait(lambda: self.call("/v1/load/names")["vms"], "load to be recorded")
        self.call("/v1/tag", {"vm": "a", "tags": ["container-host"], "priority": 1, "reserved_cpu": 0.1})
        c.wait(lambda: any("tags" in vm for vm in self.call("/v1/vms")["vms"]), "the tag to be reported")
        for query in ("queue/model", "place/container?vcpus=0.1&memory=1MiB", "capacity",
                      "place?vcpus=1&memory=64MiB&count=2"):
            self.call(f"/v1/{query}")
        for query in ("status", "history", "queue", "snapshot", "place?vcpus=1&memory=64MiB", "load",
                      "load?host=h1", "load?vm=a", "load/names", "load/frames?of=hosts", "load/frames?of=vms"):
            self.call(f"/v1/{query}")
        self.call("/v1/queue/cancel", {"id": request["id"]})
        self.call("/v1/maintain/check", {"all": True})
        session = self.call("/v1/maintain", {"hosts": ["h2"], "reason": "testing"})["session"]
        self.call("/v1/maintain/step", {"session": session, "interrupted": True})
        self.call("/v1/maintain/cancel", {})
        self.call("/v1/start", {"vm": "a"})
        for route, body in [("drain", {"hosts": ["h1"]}), ("undrain", {"hosts": ["h1"]}), ("resume", {})]:
            self.call(f"/v1/{route}", body)

        c.reload(recovery={"mode": "manual"})
        c.wait(lambda: self.call("/v1/status")["recovery"]["unprotected"], "recovery to be on")
        for query in ("recovery?host=h1", "recover/check?host=h1"):
            self.call(f"/v1/{query}")
        self.call("/v1/fence/test", {"host": "h1"}, succeeds=False)
        self.call("/v1/recover", {"host": "h1", "confirm_down": True})
        self.call("/v1/history")
        self.call("/healthz")
        self.call("/metrics")
        self.assertEqual(self.untried, set())

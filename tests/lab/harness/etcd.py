"""A real etcd on a lab's loopback address, and daemons that share their state through it."""
import base64
import copy
import json
import shutil
import ssl
import urllib.request
from pathlib import Path
from typing import Any, Sequence

from .cluster import Cluster
from .process import wait_for


def _encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _issue(cluster: Cluster, name: str) -> dict[str, Path]:
    pki = cluster.lab.root / "etcd-pki"
    cluster.run("placerctl", "cert", "issue", name, "--dir", pki, "--address", cluster.lab.address)
    return {"ca": pki / "ca.pem", "cert": pki / f"{name}.pem", "key": pki / f"{name}.key"}


class Etcd:
    """Starts `members`. `config` is the `store:` mapping. With `tls`, clients need a certificate from etcd's own CA."""

    def __init__(self, cluster: Cluster, members: int = 1, tls: bool = False, options: Sequence[str] = ()) -> None:
        lab = cluster.lab
        self.urls = [f"{'https' if tls else 'http'}://{lab.address}:{lab.free_port()}" for _ in range(members)]
        self.config: dict[str, Any] = {"etcd": self.urls}
        peers = {f"etcd{n}": f"http://{lab.address}:{lab.free_port()}" for n in range(1, members + 1)}
        context, security = None, []
        if tls:
            cluster.run("placerctl", "cert", "ca", "--dir", "etcd-pki")
            own, self.config["tls"] = _issue(cluster, "etcd"), _issue(cluster, "placerd")
            security = [f"--cert-file={own['cert']}", f"--key-file={own['key']}", f"--trusted-ca-file={own['ca']}",
                        "--client-cert-auth"]
            context = ssl.create_default_context(cafile=own["ca"])
            context.load_cert_chain(own["cert"], own["key"])
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                                   urllib.request.HTTPSHandler(context=context))
        self.members = [
            lab.process(name, ["etcd", f"--name={name}", f"--data-dir={lab.root / name}", *security,
                               f"--listen-client-urls={url}", f"--advertise-client-urls={url}",
                               f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
                               "--initial-cluster=" + ",".join(f"{each}={at}" for each, at in peers.items()),
                               "--logger=zap", "--log-level=error", *options])
            for (name, peer), url in zip(peers.items(), self.urls)]
        for member in self.members:
            member.start()
        self.peer_urls = list(peers.values())
        self._data = lab.root / "etcd1"
        self.wait_until_up()

    def wait_until_up(self) -> None:
        self.members[0].wait_until(self._answers, "etcd to answer")

    def restart(self, save_to: Path | None = None, restore_from: Path | None = None) -> None:
        """Kills the only member, copies its data directory or replaces it with a copy, and starts it."""
        member, = self.members
        member.kill()
        if save_to:
            shutil.copytree(self._data, save_to, ignore=shutil.ignore_patterns("*.tmp"))
        if restore_from:
            shutil.rmtree(self._data)
            restore_from.rename(self._data)
        member.start()
        self.wait_until_up()

    def _answers(self) -> bool:
        try:
            return bool(self.call("kv/range", key=_encode("any")))
        except OSError:
            return False

    def call(self, method: str, **request: Any) -> Any:
        with self._opener.open(f"{self.urls[0]}/v3/{method}", json.dumps(request).encode(), timeout=10) as reply:
            return json.load(reply)

    def _pairs(self, prefix: str) -> list[dict[str, str]]:
        return list(self.call("kv/range", key=_encode(prefix), range_end=_encode(prefix + "\x7f")).get("kvs", []))

    def contents(self, prefix: str = "/placerd/") -> dict[str, str]:
        return {base64.b64decode(pair["key"]).decode(): base64.b64decode(pair["value"]).decode(errors="replace")
                for pair in self._pairs(prefix)}

    def revision(self) -> int:
        """etcd's revision, which rises with every change to any key."""
        return int(self.call("kv/range", key=_encode("any"))["header"]["revision"])

    def put(self, key: str, value: str) -> None:
        self.call("kv/put", key=_encode(key), value=_encode(value))

    def delete(self, prefix: str) -> None:
        self.call("kv/deleterange", key=_encode(prefix), range_end=_encode(prefix + "\x7f"))

    def _leader_lease(self) -> str:
        return wait_for(lambda: self._pairs("/placerd/leader"), "a leader")[0]["lease"]

    def leader_lease_s(self) -> int:
        """For how long etcd has granted the leader's lease."""
        return int(self.call("lease/timetolive", ID=self._leader_lease())["grantedTTL"])

    def revoke_leader(self) -> None:
        """Revokes the leader's lease, as if it had expired."""
        self.call("lease/revoke", ID=self._leader_lease())


def add_daemon(cluster: Cluster, name: str) -> Cluster:
    """The same cluster as seen by another placerd, not yet started, to which the agents will report too."""
    lab = cluster.lab
    other = copy.copy(cluster)
    other.config_path = lab.root / f"{name}.yaml"
    other.socket = lab.root / f"{name}.sock"
    other.state_dir = lab.root / f"{name}-state"
    other.listen = f"{lab.address}:{lab.free_port()}"
    other.http = f"{lab.address}:{lab.free_port()}"
    other.config = copy.deepcopy(cluster.config) | {
        "listen": other.listen, "http": other.http, "control_socket": other.socket, "state_dir": other.state_dir}
    other.config["store"]["name"] = name
    other.daemon = cluster.process(f"placerd-{name}", "placerd", "--config", other.config_path)
    for agent in cluster.agent_configs.values():
        listed = agent["daemon"]
        agent["daemon"] = [*([listed] if isinstance(listed, str) else listed), other.listen]
    return other

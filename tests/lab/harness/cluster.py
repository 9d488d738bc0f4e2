"""placerd and its agents on a lab's hosts."""
import contextlib
import http.client
import json
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any, Callable

from .lab import Lab
from .preload import preload
from .process import WAIT_S, Process, T, accepts
from .product import STRICT, check_output, program, run_program

# So many that the guests' real load, which depends on this machine, never overloads a host.
THREADS = 16


def write_yaml(path: Path, content: dict[str, Any]) -> None:
    """Writes JSON, which is YAML too. Top-level keys that are None are left out."""
    kept = {key: value for key, value in content.items() if value is not None}
    path.write_text(json.dumps(kept, indent=2, ensure_ascii=False, default=str) + "\n", encoding="utf-8")


class Cluster:
    """`config` and `agent_configs` are the files' contents; change them before a start or a reload.

    Each host counts as THREADS threads and 1 GiB.
    """

    def __init__(self, lab: Lab, **settings: Any) -> None:
        self.lab = lab
        self.pki = lab.root / "pki"
        self.config_path = lab.root / "placerd.yaml"
        self.socket = lab.root / "control.sock"
        self.state_dir = lab.root / "state"
        self.listen = f"{lab.address}:{lab.free_port()}"
        self.http = f"{lab.address}:{lab.free_port()}"
        self.config: dict[str, Any] = {
            "mode": "active", "listen": self.listen, "http": self.http, "control_socket": self.socket,
            "state_dir": self.state_dir, "tls": self.tls("daemon"), "shared_storage": [lab.storage],
            "window": "3s", "interval": "1s", "failover": 0,
            "hosts": [{"name": host.name, "uri": host.uri, "cpus": THREADS, "memory": "1GiB",
                       "count_host_load": False} for host in lab.hosts],
            **settings}
        self.agent_configs: dict[str, dict[str, Any]] = {
            host.name: {"name": host.name, "daemon": self.listen, "uri": host.uri, "interval": "1s",
                        "tls": self.tls(host.name)} for host in lab.hosts}
        self._programs: list[Process] = []
        self.daemon = self.process("placerd", "placerd", "--config", self.config_path)
        self.agents = {name: self.process(f"agent-{name}", "placer-agent", "--config", self._agent_path(name))
                       for name in self.agent_configs}
        for agent in self.agents.values():
            preload(agent, "nfs", lab.root, LAB_NFS=str(lab.storage))

        self.state_dir.mkdir()
        self.pki.mkdir()
        self.run("placerctl", "cert", "ca", "--dir", self.pki)
        self.issue("daemon", lab.address)
        for host in lab.hosts:
            self.issue(host.name)

    # Files

    def tls(self, name: str) -> dict[str, Path]:
        return {"ca": self.pki / "ca.pem", "cert": self.pki / f"{name}.pem", "key": self.pki / f"{name}.key"}

    def issue(self, name: str, *addresses: str) -> dict[str, Path]:
        """Makes a certificate, and returns the `tls` mapping that uses it."""
        self.run("placerctl", "cert", "issue", name, "--dir", self.pki, *(f"--address={each}" for each in addresses))
        return self.tls(name)

    def host_config(self, name: str) -> dict[str, Any]:
        """The host's entry in `config`, to be changed in place."""
        entries: dict[str, dict[str, Any]] = {entry["name"]: entry for entry in self.config["hosts"]}
        return entries[name]

    def write_config(self) -> None:
        write_yaml(self.config_path, self.config)

    def _agent_path(self, name: str) -> Path:
        return self.lab.root / f"agent-{name}.yaml"

    # Processes

    def process(self, label: str, name: str, *words: str | Path) -> Process:
        """One of placerd's programs for the background, not yet started; `close` checks that it exits cleanly."""
        process = self.lab.process(label, [program(name), *words], STRICT)
        self._programs.append(process)
        return process

    def start(self, *daemon_options: str) -> None:
        """Starts the daemon and every agent, and waits until each host has reported."""
        self.start_daemon(*daemon_options)
        for name in self.agents:
            self.start_agent(name)
        self.wait_until_reported(*self.agents)

    def start_daemon(self, *options: str) -> None:
        self.write_config()
        started = r"placerd \S+ started: "
        earlier = len(self.daemon.lines(started))
        self.daemon.start(*options)
        self.wait(lambda: accepts(self.socket), "placerd's control socket")
        # The TCP listener opens a moment after that socket.
        self.daemon.wait_for_log(started, earlier + 1)

    def restart_daemon(self) -> None:
        self.daemon.stop()
        self.start_daemon()

    def reload(self, **settings: Any) -> None:
        """Rewrites the file and sends SIGHUP. It does not wait for the outcome."""
        self.config.update(settings)
        self.write_config()
        self.daemon.send(signal.SIGHUP)

    def start_agent(self, name: str) -> None:
        write_yaml(self._agent_path(name), self.agent_configs[name])
        self.agents[name].start()

    def stop_host(self, name: str) -> None:
        """The host goes down with its agent and its guests."""
        self.agents[name].kill()
        self.lab[name].stop()

    def start_host(self, name: str) -> None:
        self.lab[name].start()
        self.start_agent(name)

    def close(self) -> None:
        """Stops every program, and fails if any exits uncleanly or a sanitizer has reported an error."""
        with contextlib.ExitStack() as steps:
            for process in self._programs:
                steps.callback(self._stop_and_check, process)

    @staticmethod
    def _stop_and_check(process: Process) -> None:
        try:
            process.stop()
        finally:
            check_output(process.name, process.log())

    # Queries and waiting

    def run(self, name: str, *words: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
        """As run_program, in the lab's folder."""
        return run_program(name, *words, home=self.lab.root, **options)

    def ctl(self, *words: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs placerctl against the daemon. `status=` is the exit status expected, 0 unless given."""
        return self.run("placerctl", "--socket", self.socket, *words, **options)

    def json(self, *words: str | Path, **options: Any) -> Any:
        return json.loads(self.ctl(*words, "--json", **options).stdout)

    def request(self, method: str, path: str, body: object = None) -> tuple[int, str]:
        """Returns the status and the body of the control socket's reply."""
        with contextlib.closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(WAIT_S)
            connection.sock.connect(str(self.socket))
            connection.request(method, path, None if body is None else json.dumps(body))
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def get(self, route: str) -> Any:
        """What `json` returns for the command of that name. Tests poll with this, as placerctl is slow to start."""
        status, text = self.request("GET", f"/v1/{route}")
        assert status == 200, f"GET /v1/{route}: {status} {text}"
        return json.loads(text)

    def host_states(self) -> dict[str, str]:
        """Each host's state in the snapshot: up, maintenance, excluded, off or unknown."""
        return {host["name"]: host.get("state", "up") for host in self.get("snapshot")["hosts"]}

    def wait(self, condition: Callable[[], T | None], what: str, timeout_s: float = WAIT_S) -> T:
        """As wait_for, but gives up at once if the daemon or an agent dies."""
        def checked() -> T | None:
            for agent in self.agents.values():
                agent.check_alive()
            return condition()
        return self.daemon.wait_until(checked, what, timeout_s)

    def wait_until_reported(self, *names: str) -> None:
        def reported() -> bool:
            states = self.host_states()
            return all(states.get(name, "unknown") != "unknown" for name in names)
        self.wait(reported, f"reports from {', '.join(names)}")

    def wait_for_state(self, name: str, state: str, timeout_s: float = WAIT_S) -> None:
        self.wait(lambda: self.host_states().get(name) == state, f"{name} to be {state}", timeout_s)

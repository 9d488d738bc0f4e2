"""Child processes with log files, and waiting on conditions."""
import os
import pwd
import re
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence, TypeVar

T = TypeVar("T")

POLL_S = 0.1
SLOWEST_POLL_S = 0.4
# Only there to end a test that has failed, so long enough for a crowded machine.
WAIT_S = 120.0

# Run as root, libvirtd would take over the machine's own /etc/libvirt and /run/libvirt.
ACCOUNT = pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def _polls(condition: Callable[[], T]) -> Iterator[T]:
    """Sleeps in proportion to the cost of the condition, which often starts a program, to leave CPU for other tests."""
    while True:
        began = time.monotonic()
        yield condition()
        time.sleep(min(max(3 * (time.monotonic() - began), POLL_S), SLOWEST_POLL_S))


def wait_for(condition: Callable[[], T | None], what: str, timeout_s: float = WAIT_S) -> T:
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    polls = _polls(condition)
    while not (value := next(polls)):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout_s:g} s for {what}")
    return value


def holds_for(condition: Callable[[], object], what: str, duration_s: float) -> None:
    """Fails unless the condition stays true for the whole duration."""
    deadline = time.monotonic() + duration_s
    polls = _polls(condition)
    while next(polls):
        if time.monotonic() > deadline:
            return
    raise AssertionError(f"no longer true: {what}")


def accepts(path: Path) -> bool:
    """Whether something listens on this Unix socket."""
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def chown_tree(folder: Path) -> None:
    """Gives a folder and its contents to the account that unprivileged processes run as."""
    if ACCOUNT:
        for path in (folder, *folder.rglob("*")):
            os.chown(path, ACCOUNT.pw_uid, ACCOUNT.pw_gid)


def environment(home: Path) -> dict[str, str]:
    """A child's whole environment. The janitor recognises a lab's processes by their HOME."""
    return {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        "LANG": "C.UTF-8",
        # Keeps the machine's logind out of reach, and stops clients from starting the libvirtd of a stopped host.
        "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={home}/no-bus",
        "DBUS_SESSION_BUS_ADDRESS": f"unix:path={home}/no-bus",
        "LIBVIRT_AUTOSTART": "0",
    }


class Process:
    """A background program. It may be started again after it ends, and its log carries on."""

    def __init__(self, argv: Sequence[str | Path], log_path: Path, env: Mapping[str, str],
                 unprivileged: bool = False) -> None:
        self.argv = list(argv)
        self.log_path = log_path
        self.env = dict(env)
        self._unprivileged = unprivileged
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def name(self) -> str:
        return self.log_path.stem

    @property
    def pid(self) -> int:
        assert self._child, f"{self.name} is not started"
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self, *arguments: str | Path) -> None:
        assert self._child is None, f"{self.name} is already started"
        account: dict[str, Any] = {}
        if self._unprivileged and ACCOUNT:
            account = {"user": ACCOUNT.pw_uid, "group": ACCOUNT.pw_gid, "extra_groups": []}
        # In a session of its own, so that Ctrl-C reaches only the test, which stops its children in order.
        with self.log_path.open("ab") as log:
            self._child = subprocess.Popen([*self.argv, *arguments], env=self.env, cwd=self.env["HOME"],
                                           stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                           start_new_session=True, **account)

    def send(self, number: signal.Signals) -> None:
        os.kill(self.pid, number)

    def freeze(self) -> None:
        self.send(signal.SIGSTOP)

    def thaw(self) -> None:
        self.send(signal.SIGCONT)

    def wait(self, timeout_s: float = WAIT_S) -> int:
        """Waits for an exit that the test expects, and returns its status."""
        assert self._child, f"{self.name} is not started"
        status = self._child.wait(timeout_s)
        self._child = None
        return status

    def kill(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill()
            child.wait()

    def stop(self, timeout_s: float = WAIT_S) -> None:
        """Sends SIGTERM, and fails unless the program was still running and then exits with 0."""
        if not self._child:
            return
        try:
            self.check_alive()
            # Thaw first: a later SIGCONT would cancel the SIGSTOP with which LeakSanitizer halts threads at exit.
            self.thaw()
            self.wait_until(self._handles_sigterm, f"{self.name} to set a handler for SIGTERM")
            self.send(signal.SIGTERM)
            status = self.wait(timeout_s)
        finally:
            self.kill()
        assert status == 0, f"{self.name} answered SIGTERM with status {status}"

    def _handles_sigterm(self) -> bool:
        """False for a program that has only just started."""
        caught = Path(f"/proc/{self.pid}/status").read_text().partition("SigCgt:")[2].split()[0]
        return bool(int(caught, 16) & (1 << (signal.SIGTERM - 1)))

    def check_alive(self) -> None:
        """Fails if the program has exited unexpectedly."""
        child = self._child
        if child and child.poll() is not None and child is self._child:
            raise AssertionError(f"{self.name} ended with status {child.returncode}:\n{self.tail(20)}")

    def log(self) -> str:
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def tail(self, count: int) -> str:
        return "\n".join(self.log().splitlines()[-count:])

    def lines(self, pattern: str) -> list[str]:
        """The log's lines in which the regular expression is found."""
        return [line for line in self.log().splitlines() if re.search(pattern, line)]

    def wait_until(self, condition: Callable[[], T | None], what: str, timeout_s: float = WAIT_S) -> T:
        """As wait_for, but gives up at once if the program dies."""
        def checked() -> T | None:
            self.check_alive()
            return condition()
        return wait_for(checked, what, timeout_s)

    def wait_for_log(self, pattern: str, count: int = 1, timeout_s: float = WAIT_S) -> str:
        """Returns the `count`th matching line."""
        return self.wait_until(lambda: self.lines(pattern)[count - 1:], f"/{pattern}/ in {self.name}'s log",
                               timeout_s)[0]

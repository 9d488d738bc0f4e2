"""The machine behind a BMC."""
from pathlib import Path
from typing import Callable

from .cluster import Cluster
from .lab import Lab

USER = "placerd"
SECRET = "s3cret"  # the part that would show however the password were encoded in a URL
PASSWORD = f"{SECRET}:pa;ss"


def password_file(lab: Lab, password: str = PASSWORD) -> Path:
    path = lab.root / f"password-{password.encode().hex()}"
    path.write_text(password + "\n")
    return path


class Chassis:
    """With `obeys` false it ignores requests, as a host does whose shutdown hangs or that cannot boot."""

    def __init__(self, stop: Callable[[], None] = lambda: None, start: Callable[[], None] = lambda: None) -> None:
        self.on = True
        self.obeys = True
        self._actions = {False: stop, True: start}

    @classmethod
    def of(cls, cluster: Cluster, name: str) -> "Chassis":
        def stop() -> None:
            guests = cluster.lab[name].guests("--state-running", "--state-paused", "--state-other")
            assert not guests, f"{name} was switched off under {guests}"
            cluster.stop_host(name)
        return cls(stop, lambda: cluster.start_host(name))

    def switch(self, on: bool) -> None:
        if self.obeys and on != self.on:
            self._actions[on]()
            self.on = on

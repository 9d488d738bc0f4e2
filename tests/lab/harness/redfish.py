"""A Redfish BMC over TLS, which can be given the quirks of real ones."""
import base64
import json
import ssl
import subprocess
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Callable

from .chassis import PASSWORD, USER, Chassis, password_file
from .lab import Lab
from .product import run_program

SYSTEMS = "/redfish/v1/Systems"
ETAG = 'W/"5e7"'


@dataclass
class Reply:
    status: int
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)


def fault(status: int, message: str) -> Reply:
    return Reply(status, {"error": {"message": "See ExtendedInfo", "@Message.ExtendedInfo": [{"Message": message}]}})


@dataclass
class Quirks:
    ids: tuple[str, ...] = ("System.Embedded.1",)  # the last is the system that `chassis` stands for
    allowed: tuple[str, ...] | None = ("On", "ForceOff", "GracefulShutdown", "PushPowerButton")
    allowed_in_action_info: bool = False
    target: str = "/redfish/v1/Elsewhere/Reset"
    state: str | None = None  # reported instead of the chassis's; "" leaves it out
    if_match: bool = False  # True requires an If-Match header, and False refuses one
    refusals: list[Reply] = field(default_factory=list)  # replies to the next reset requests
    outages: list[Reply | None] = field(default_factory=list)  # the same for any request; None hangs up
    acts_despite_error: bool = False
    pages: dict[str, Reply] = field(default_factory=dict)  # answers to GET, ahead of the usual ones


class Certificate:
    """Self-signed and for another name, as a BMC comes from the factory."""

    def __init__(self, stem: Path, key: str = "rsa:2048") -> None:
        pem, key_path = stem.with_suffix(".pem"), stem.with_suffix(".key")
        subprocess.run(["openssl", "req", "-x509", "-newkey", *key.split(), "-nodes", "-subj", "/CN=idrac-SVCTAG",
                        "-keyout", key_path, "-out", pem], check=True, capture_output=True)
        self.fingerprint = subprocess.check_output(
            ["openssl", "x509", "-in", pem, "-noout", "-fingerprint", "-sha256"], text=True).strip().split("=")[1]
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(pem, key_path)


class RedfishBmc:
    """`config` is the `power:` mapping that reaches it, and `resets` each ResetType that it was sent.

    Each connection takes the next of `certificates`, and the last stays. With none, it has one from its `ca`.
    """

    def __init__(self, lab: Lab, chassis: Chassis, certified_as: str = "") -> None:
        port = lab.free_port()
        pki = lab.root / f"bmc-{port}"
        run_program("placerctl", "cert", "ca", "--dir", pki, home=lab.root)
        run_program("placerctl", "cert", "issue", "bmc", "--dir", pki, "--address", certified_as or lab.address,
                    home=lab.root)
        self.chassis = chassis
        self.quirks = Quirks()
        self.resets: list[str] = []
        self.certificates: list[Certificate] = []
        self.on_reset: Callable[[], object] = lambda: None  # runs before a reset request is answered
        self.request_count = 0
        self.readings = 0
        self.config: dict[str, Any] = {"driver": "redfish", "address": f"https://{lab.address}:{port}", "user": USER,
                                       "password_file": password_file(lab), "ca": pki / "ca.pem"}
        self._reset_lock = threading.Lock()

        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(pki / "bmc.pem", pki / "bmc.key")
        tls.sni_callback = self._choose_certificate  # type: ignore[assignment]
        server = lab.cleanup.enter_context(Server((lab.address, port), Handler))
        server.bmc = self
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        lab.cleanup.callback(server.shutdown)

    def _choose_certificate(self, connection: ssl.SSLSocket, *_: object) -> None:
        if self.certificates:
            connection.context = (self.certificates.pop(0) if self.certificates[1:] else self.certificates[0]).tls

    def answer(self, path: str, headers: Message, body: bytes | None) -> Reply | None:
        self.request_count += 1
        if self.quirks.outages:
            return self.quirks.outages.pop(0)
        if headers["Authorization"] != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
            return fault(401, "Unauthorized")
        if body is None:
            return self.quirks.pages.get(path) or self._page(path.rstrip("/"))
        if path != self.quirks.target or headers["Content-Type"] != "application/json":
            return fault(404, "No such action")
        if headers["If-Match"] != (ETAG if self.quirks.if_match else None):
            return fault(412, "Precondition failed")
        with self._reset_lock:
            return self._reset(json.loads(body)["ResetType"])

    def _page(self, path: str) -> Reply:
        quirks = self.quirks
        if path == SYSTEMS:
            return Reply(200, {"Members": [{"@odata.id": f"{SYSTEMS}/{each}/"} for each in quirks.ids]})
        if path == "/redfish/v1/ResetActionInfo":
            return Reply(200, {"Parameters": [{"Name": "ResetType", "AllowableValues": quirks.allowed}]})
        if path != f"{SYSTEMS}/{quirks.ids[-1]}":
            return fault(404, "No such resource")
        action: dict[str, Any] = {"target": quirks.target}
        if quirks.allowed_in_action_info:
            action["@Redfish.ActionInfo"] = "/redfish/v1/ResetActionInfo"
        elif quirks.allowed:
            action["ResetType@Redfish.AllowableValues"] = quirks.allowed
        state = ("On" if self.chassis.on else "Off") if quirks.state is None else quirks.state
        self.readings += 1
        system = {"Actions": {"#ComputerSystem.Reset": action}, "PowerState": state,
                  "UUID": self.chassis.uuid and str(self.chassis.uuid).upper()}
        return Reply(200, {key: value for key, value in system.items() if value}, {"ETag": ETAG})

    def _reset(self, kind: str) -> Reply:
        self.resets.append(kind)
        self.on_reset()
        reply = self.quirks.refusals.pop(0) if self.quirks.refusals else Reply(204)
        acts = reply.status == 204 or self.quirks.acts_despite_error
        if acts and kind == "ForceOff":
            self.chassis.cut_power()
        elif acts:
            self.chassis.set_power({"On": True, "ForceOn": True, "GracefulShutdown": False}[kind])
        return reply


class Server(ThreadingHTTPServer):
    bmc: RedfishBmc

    def server_bind(self) -> None:
        """Skips HTTPServer's DNS lookup of its own name."""
        self.socket.bind(self.server_address)


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        self._send(self.server.bmc.answer(self.path, self.headers, None))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self._send(self.server.bmc.answer(self.path, self.headers, body))

    def log_message(self, format: str, *arguments: Any) -> None:
        pass

    def _send(self, reply: Reply | None) -> None:
        if reply is None:
            return
        content = b"" if reply.body is None else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": str(len(content)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

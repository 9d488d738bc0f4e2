"""The HTTP listener on loopback, and the Host headers that it accepts."""
import socket

from harness import LabTest


class HostHeader(LabTest):
    def test_a_foreign_name_is_refused_unless_it_is_listed(self):
        c = self.cluster(hosts=0)
        c.config["hosts"] = [{"name": "h1", "uri": f"qemu+unix:///session?socket={c.lab.root}/none"}]
        c.start_daemon()

        def status(host, path="/v1/snapshot"):
            address, port = c.http.split(":")
            header = b"" if host is None else b"Host: " + host.encode("latin-1") + b"\r\n"
            with socket.create_connection((address, int(port)), timeout=30) as client:
                client.sendall(f"GET {path} HTTP/1.0\r\n".encode() + header + b"\r\n")
                return int(client.makefile("rb").readline().split()[1])

        for host in (c.http, "localhost", "LOCALHOST:8080", "127.0.0.1:9000", "[::1]:7448", None):
            self.assertEqual(status(host), 200, host)
        for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example:7448", "192.0.2.1",
                     "localhost@other.example", "\xff"):
            self.assertEqual([status(host, path) for path in ("/v1/snapshot", "/", "/metrics")], [403] * 3, host)

        c.reload(http_hosts=["Placer.example"])
        c.wait(lambda: status("placer.example:443") == 200, "the listed name to be served")
        self.assertEqual(status("other.example"), 403)

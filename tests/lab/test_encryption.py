"""What can be read on the wire while a guest moves."""
import ipaddress
import select
import shutil
import socket

import qemu_tls
from harness import LabTest, wait_for
from harness.process import chown_tree
from moves import move, wait_until_known
from relays import MigrationProxy, serve

TLS_HANDSHAKE = b"\x16\x03"
LEAST_MEMORY_BYTES = 400_000  # the least that a booted guest sends; libvirt's own calls are a tenth of it


class Wire:
    """A port that leads to `address`, and keeps what is sent to it."""

    def __init__(self, lab, family, address):
        self.port = lab.free_port()
        self.sent = bytearray()
        self._family, self._address = family, address
        serve(lab, socket.AF_INET, (lab.address, self.port), self._relay)

    def _relay(self, client):
        with socket.socket(self._family) as server:
            server.connect(self._address)
            while data := (sender := select.select([client, server], [], [])[0][0]).recv(1 << 18):
                if sender is client:
                    self.sent += data
                (server if sender is client else client).sendall(data)


class Encryption(LabTest):
    def prepare(self, **settings):
        c = self.cluster(hosts=2, policy="none", **settings)
        self.h1, self.h2 = c.lab.hosts
        self.secret = c.lab.image.read_bytes()[:64]  # the guest's program, which is in its memory
        return c

    def start(self, c):
        self.h1.start_guest("vm1", load=0.1)
        c.start()
        wait_until_known(c, "vm1")

    def assert_moves(self, c, target):
        operation = move(c, "vm1", target.name)
        self.assertEqual(operation["stage"], "done", operation)
        self.assertEqual(target.load("vm1"), 0.1)

    def channels(self, c):
        return [f"{each['level']} {each['subject']}: {each['message']}"
                for each in c.json("doctor", status=None)["findings"] if each["check"] == "encryption"]

    def listen_with_tls(self, c, host):
        """With a certificate from `placerctl cert issue` at both ends. Returns the wire and a URI through it."""
        folder = c.lab.root / "libvirt-pki"
        folder.mkdir()
        for role, name in (("ca", "cacert"), ("cert", "clientcert"), ("key", "clientkey")):
            shutil.copy(c.tls("daemon")[role], folder / f"{name}.pem")
        chown_tree(folder)
        port = c.lab.free_port()
        host.listen(f'listen_addr = "{c.lab.address}"\ntls_port = "{port}"\nca_file = "{folder}/cacert.pem"\n'
                    f'cert_file = "{folder}/clientcert.pem"\nkey_file = "{folder}/clientkey.pem"\n')
        wire = Wire(c.lab, socket.AF_INET, (c.lab.address, port))
        return wire, f"qemu+tls://{c.lab.address}:{wire.port}/session?pkipath={folder}"

    def test_without_qemus_certificates_memory_goes_inside_libvirts_connection(self):
        c = self.prepare()
        wire, uri = self.listen_with_tls(c, self.h2)
        c.host_config("h2").update(peer_uri=uri, migration_address=self.h2.address)
        qemu_tls.certify(c, self.h1, self.h1.address)
        self.start(c)
        self.assert_moves(c, self.h2)
        self.assertGreater(len(wire.sent), LEAST_MEMORY_BYTES)
        self.assertNotIn(self.secret, wire.sent)
        self.assertEqual(self.channels(c), [
            "ok h1: guests' memory comes to it under QEMU's TLS from hosts that have certificates too",
            "note h1: guests' memory comes to it through libvirt's tunnel from a host without QEMU certificates, "
            "such as h2",
            "note h2: guests' memory comes to it through libvirt's tunnel from any host, because its QEMU has no "
            "certificates"])

    def test_with_the_certificates_from_init_it_goes_under_qemus_tls_unless_tls_is_false(self):
        c = self.prepare()
        proxy = MigrationProxy(c, "h2")
        proxy.release()
        del c.config["migration"]
        c.run("placerctl", "init", *(f"{host.address}={host.uri}" for host in c.lab.hosts))
        for host in c.lab.hosts:
            folder = shutil.copytree(c.lab.root / "placerd-site/agents" / host.address / "placerd/pki/qemu",
                                     host.home / "pki")
            qemu_tls.install(c, host, folder)
        self.start(c)
        self.assert_moves(c, self.h2)
        self.assertEqual(proxy.sent[:2], TLS_HANDSHAKE)
        self.assertGreater(len(proxy.sent), LEAST_MEMORY_BYTES)
        self.assertNotIn(self.secret, proxy.sent)
        self.assertEqual(self.channels(c), [f"ok {name}: guests' memory comes to it under QEMU's TLS"
                                            for name in ("h1", "h2")])

        self.h2.migrate("vm1", self.h1)
        c.reload(migration={"tls": False})
        c.daemon.wait_for_log("reloaded")
        wait_for(lambda: [vm["host"] for vm in c.get("vms")["vms"]] == ["h1"], "placerd to see the guest back")
        self.assert_moves(c, self.h2)
        self.assertIn(self.secret, proxy.sent)
        self.assertEqual(self.channels(c), ["warning None: a moving guest's memory crosses the network in the clear"])

    def test_an_unencrypted_peer_uri_is_no_tunnel(self):
        c = self.prepare()
        wire = Wire(c.lab, socket.AF_UNIX, str(self.h2.socket))
        # Written as one number, the lab's loopback address looks to placerd like another machine's name.
        name = str(int(ipaddress.ip_address(c.lab.address)))
        c.host_config("h2")["peer_uri"] = f"qemu+tcp://{name}:{wire.port}/session"
        self.start(c)
        self.assertRegex(move(c, "vm1", "h2").get("detail") or "", "in the clear.*give the target a qemu.tls")
        self.assertEqual((wire.sent, self.h1.guests()), (b"", ["vm1"]))
        self.assertIn("problem h2: its peer_uri is not encrypted", "\n".join(self.channels(c)))

        for host in c.lab.hosts:
            c.agents[host.name].stop()
            qemu_tls.certify(c, host, name)
            c.start_agent(host.name)
        c.wait(lambda: "problem" not in "\n".join(self.channels(c)), "the agents to report the certificates")
        self.assert_moves(c, self.h2)
        self.assertNotIn(self.secret, wire.sent)

    def test_unusable_certificates_lead_to_the_tunnel_and_the_trial_says_so(self):
        c = self.prepare()
        for host in c.lab.hosts:
            qemu_tls.certify(c, host, host.address if host is self.h1 else "another.example")
        self.start(c)
        self.assert_moves(c, self.h2)
        self.assertTrue(c.daemon.lines("moving vm1 through libvirt's tunnel, because QEMU's TLS failed"))
        self.assertRegex(c.ctl("doctor", "--migrate", status=1).stdout,
                         "h1: it cannot send a guest to h2.*(TLS|ertificate)")

        (c.pki / "qemu/h1/server-key.pem").chmod(0)
        self.assert_moves(c, self.h1)
        self.assertEqual(len(c.daemon.lines("through libvirt's tunnel")), 2)

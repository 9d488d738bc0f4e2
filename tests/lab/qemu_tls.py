"""Giving a lab host's QEMU certificates for migration."""
from pathlib import Path

from harness import Cluster, Host
from harness.process import chown_tree


def install(cluster: Cluster, host: Host, folder: Path) -> None:
    """Has QEMU and the agent use the files in `folder`."""
    chown_tree(folder)
    with (host.home / "config/libvirt/qemu.conf").open("a") as config:
        config.write(f'migrate_tls_x509_cert_dir = "{folder}"\n')
    host.libvirtd.kill()
    host.start()
    cluster.agent_configs[host.name]["qemu_cert_dir"] = folder


def certify(cluster: Cluster, host: Host, address: str) -> None:
    cluster.run("placerctl", "cert", "qemu", host.name, "--dir", cluster.pki, "--address", address)
    install(cluster, host, cluster.pki / "qemu" / host.name)

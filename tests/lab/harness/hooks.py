"""A host's libvirt hooks: placerd's own, and one that records each start of a guest."""
import shutil
from pathlib import Path

from .chassis import give_boot_id
from .cluster import Cluster
from .lab import Lab
from .preload import preload
from .product import program

# libvirt passes LD_PRELOAD on to a hook, but no variable that it does not know.
GUARD = """#!/bin/sh
LAB_BOOT_ID={boot_id} exec {hook} "$@"
"""

# A QEMU that has been killed keeps its process id until init reaps it, but has no command line.
RECORDER = """#!/bin/sh
[ "$2" = start ] || exit 0
line="$1 {name}"
for file in {root}/h*/run/libvirt/qemu/run/"$1".pid; do
    if grep -qs "guest=$1," "/proc/$(cat "$file" 2>/dev/null)/cmdline"; then line="$line twice"; fi
done
echo "$line" >>{root}/starts
"""


def _write(path: Path, script: str) -> None:
    path.write_text(script)
    path.chmod(0o755)


def install_hooks(cluster: Cluster, name: str, guarded: bool = True) -> None:
    """Restarts the host's libvirtd with its hooks. Without `guarded`, placer-hook is not among them."""
    lab, host = cluster.lab, cluster.lab[name]
    boot_id = give_boot_id(lab, cluster.agents[name])
    folder = host.home / "hooks/qemu.d"
    if not folder.exists():
        folder.mkdir(parents=True)
        preload(host.libvirtd, "hooks", lab.root, LAB_HOOKS=str(folder.parent))
        preload(host.libvirtd, "boot_id", lab.root)
        (lab.root / "starts").touch()
        (lab.root / "starts").chmod(0o666)
        _write(folder / "recorder", RECORDER.format(name=name, root=lab.root))
    if guarded:
        hook = shutil.copy(program("placer-hook"), host.home)
        _write(folder / "placer-hook", GUARD.format(boot_id=boot_id, hook=hook))
    host.libvirtd.kill()
    host.start()


def starts(lab: Lab, guest: str) -> list[str]:
    """The hosts that have started a QEMU for the guest, in order. " twice" follows if another one was running."""
    lines = [line.split(" ", 1) for line in (lab.root / "starts").read_text().splitlines()]
    return [host for name, host in lines if name == guest]

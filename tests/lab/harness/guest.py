"""The lab's guest (guest.S): its disk image, its domain XML, and the keys that set its load."""
import re
import subprocess
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

# A load is a share of one thread in tenths, from 0 to 1, or DIRTY.
DIRTY = -1.0

_BOOTED = 0x1ab00


def build_image(image: Path, source: str = "guest.S") -> None:
    code = image.with_suffix(".o")
    subprocess.run(["as", "--32", "-o", code, Path(__file__).with_name(source)], check=True)
    subprocess.run(["ld", "-m", "elf_i386", "-Ttext=0x7c00", "--oformat=binary", "-o", image, code], check=True)
    code.unlink()
    with image.open("ab") as disk:
        disk.truncate(1 << 20)


def domain_xml(name: str, disk: Path, memory_mib: int = 64, vcpus: int = 1, extra: str = "", devices: str = "",
               data_disk: Path | None = None) -> str:
    """`extra` goes inside <domain>, `devices` inside <devices>.

    The boot disk is read-only, because all guests share it. `data_disk` is writable, and is the guest's vdz.
    """
    if data_disk:
        devices += (f"<disk type='file'><driver type='raw'/><source file={quoteattr(str(data_disk))}/>"
                    "<target dev='vdz' bus='virtio'/></disk>")
    return f"""<domain type='qemu'>
  <name>{escape(name)}</name>
  <memory unit='MiB'>{memory_mib}</memory>
  <vcpu>{vcpus}</vcpu>
  <os><type arch='x86_64' machine='pc'>hvm</type></os>
  {extra}
  <devices>
    <disk type='file' device='disk'>
      <driver name='qemu' type='raw'/>
      <source file={quoteattr(str(disk))}/>
      <target dev='vda' bus='virtio'/>
      <readonly/>
    </disk>
    <controller type='usb' model='none'/>
    <memballoon model='virtio'/>
    {devices}
  </devices>
</domain>
"""


def keys_for(load: float) -> list[str]:
    if load == DIRTY:
        return ["KEY_D"]
    assert load in [tenths / 10 for tenths in range(11)], f"a load goes in tenths from 0 to 1, not {load}"
    return ["KEY_LEFTSHIFT", "KEY_SEMICOLON"] if load == 1 else [f"KEY_{round(load * 10)}"]


def load_in(registers: str) -> float | None:
    """Reads the monitor's `info registers`. None until the guest has booted."""
    match = re.search(r"DR0=([0-9a-f]+)", registers)
    key = int(match[1], 16) - _BOOTED if match else -1
    if key < 0:
        return None
    return DIRTY if key == ord("d") else (key - ord("0")) / 10

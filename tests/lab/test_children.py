"""No program that placerd starts outlives its time-out or placerd, or holds placerd's descriptors."""
import contextlib
import os
import shutil
from pathlib import Path

from harness import LabTest, wait_for
from harness.janitor import lab_pids
from harness.product import program

# Its children are in its own process group, in another, and orphaned in another session.
HANG = ["sh", "-c", "sleep 7001 & timeout 999 sleep 7002 & (setsid sleep 7003 &); wait"]


class ChildrenTest(LabTest):
    def agentless(self, **settings):
        self.c = c = self.cluster(hosts=0, **settings)
        c.config["hosts"] = [{"name": "h1", "uri": f"qemu+unix:///session?socket={c.lab.root}/none"}]
        return c

    def sleepers(self):
        found = []
        for pid in lab_pids(self.c.lab.root):
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(b"sleep\0"):
                    found.append(pid)
        return found

    def wait_for_sleepers(self, count):
        wait_for(lambda: len(self.sleepers()) == count, f"{count} hanging programs")

    def test_an_event_command_ends_with_placerd(self):
        c = self.agentless(on_event={"command": HANG, "events": ["paused", "resumed"], "timeout": "1h"})
        before = lab_pids(c.lab.root)
        for verb, end in (("pause", c.daemon.kill), ("resume", c.daemon.stop)):
            c.start_daemon()
            c.ctl(verb)
            self.wait_for_sleepers(3)
            for pid in self.sleepers():
                self.assertEqual(sorted(os.listdir(f"/proc/{pid}/fd")), ["0", "1", "2"])
            end()
            wait_for(lambda: lab_pids(c.lab.root) == before, "the command and its children to end")

    def test_a_power_command_ends_with_placerd(self):
        c = self.agentless()
        c.host_config("h1")["power"] = {"driver": "command", "off_command": "true", "on_command": HANG,
                                        "timeout": "10m"}
        before = lab_pids(c.lab.root)
        c.start_daemon()
        c.ctl("power", "on", "h1")
        self.wait_for_sleepers(3)
        c.daemon.kill()
        wait_for(lambda: lab_pids(c.lab.root) == before, "the command and its children to end")

    def test_libvirts_ssh_ends_with_the_program_that_connected(self):
        c = self.agentless()
        ssh = c.lab.root / "hanging-ssh"
        ssh.write_text("#!/bin/sh\nexec sleep 7004\n")
        ssh.chmod(0o755)
        placerctl = shutil.copy(program("placerctl"), c.lab.root)
        uri = f"qemu+ssh://{c.lab.address}/system?command={ssh}"
        tag = c.lab.process("tag", [placerctl, "tag", "web", "--uri", uri], unprivileged=True)
        tag.start()
        self.wait_for_sleepers(1)
        tag.kill()
        self.wait_for_sleepers(0)

"""Bash completion, typed into a real interactive bash."""
import subprocess

from harness import LabTest
from harness.process import environment
from harness.product import PROJECT, STRICT, program

INSERT_COMPLETIONS = "\x1b*"
TO_START = "\x01"

# `words` prints the completed line's words after the first, each followed by a NUL.
SETUP = f"""
. /usr/share/bash-completion/bash_completion
. '{PROJECT}/packaging/completion/placerctl'
bind 'set enable-bracketed-paste off'
words() {{ shift; printf '%s\\0' "$@"; }}
"""


class Completion(LabTest):
    def type(self, lab, keys, **env):
        env |= environment(lab.root) | STRICT
        env |= {"PATH": f"{program('placerctl').parent}:{env['PATH']}", "TERM": "xterm"}
        done = subprocess.run(["bash", "--norc", "-i"], input=f"{SETUP}placerctl {keys}{TO_START}words \n", env=env,
                              cwd=lab.root, capture_output=True, text=True, timeout=120, start_new_session=True)
        return done.stdout.split("\0")[:-1]

    def test_commands_options_and_files(self):
        lab = self.lab()
        (lab.root / "my cluster.yaml").touch()
        for keys, words in {
            "undr\t": ["undrain"],
            "--json help hist\t": ["--json", "help", "history"],
            "drain h1 --wa\t": ["drain", "h1", "--wait"],
            "cert iss\t": ["cert", "issue"],
            "plan --cluster my\t": ["plan", "--cluster", "my cluster.yaml"],
            "plan --cluster=my\t": ["plan", "--cluster=my cluster.yaml"],
            "status my\t": ["status", "my"],
            "drain h\t": ["drain", "h"],
        }.items():
            with self.subTest(keys):
                self.assertEqual(self.type(lab, keys), words)

    def test_names_come_from_placerd_and_stay_text(self):
        c = self.cluster(hosts=2)
        awkward = "x $(touch ran) 'y'"
        for name in ("web1", awkward):
            c.lab["h1"].define_guest(name)
        c.start()
        c.wait(lambda: len(c.json("names", "vms")["names"]) == 2, "the guests")
        self.assertEqual(c.ctl("names", "hosts").stdout, "h1\nh2\n")
        for keys, words in {
            f"drain h{INSERT_COMPLETIONS}": ["drain", "h1", "h2"],
            f"migrate w\th{INSERT_COMPLETIONS}": ["migrate", "web1", "h1", "h2"],
            "history --vm w\t": ["history", "--vm", "web1"],
            "explain x\t": ["explain", awkward],
        }.items():
            with self.subTest(keys):
                self.assertEqual(self.type(c.lab, keys, PLACERD_SOCKET=str(c.socket)), words)
        self.assertEqual(self.type(c.lab, f"--socket {c.socket} explain w\t")[-1], "web1")
        self.assertFalse((c.lab.root / "ran").exists())

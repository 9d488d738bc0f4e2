"""The units, under a real systemd and journald."""
import json
import re

from case import SERVICES, PackageTest, manual_steps
from harness import ipmi
from harness.product import PROJECT

FILES = {"placerd": "/etc/placerd.yaml", "placer-agent": "/etc/placer-agent.yaml"}


class Services(PackageTest):
    def setUp(self):
        super().setUp()
        self.install(self.control, *SERVICES)
        self.start_alone()

    def test_each_is_confined_and_reports_its_status(self):
        run = self.control.run
        self.wait(lambda: self.show("placerd", "StatusText") == "dry-run; 1 of 1 hosts up", "the status line")
        self.wait(lambda: "connected: 1 of 1" in self.show("placer-agent", "StatusText"), "the agent's status line")

        manual = " ".join((PROJECT / "docs/install.md").read_text().split())
        for service in SERVICES:
            process = run(f"cat /proc/{self.show(service, 'MainPID')}/status")
            self.assertRegex(process, rf"Uid:\t{run(f'id -u {service}')}\t")
            self.assertRegex(process, r"(?s)CapBnd:\t0+\n.*NoNewPrivs:\t1\nSeccomp:\t2")
            exposure = re.search(r"exposure level for \S+ ([\d.]+)",
                                 run(f"systemd-analyze security --threshold=25 {service}"))[1]
            self.assertEqual(exposure, re.search(rf"([\d.]+) for {service}\b", manual)[1])
            self.assertEqual(run(f"systemd-analyze verify {service}.service"), "")

        self.assertEqual(run("stat -c '%n %U:%G %a' /etc/placerd/pki/*.key /var/lib/placerd /run/placerd/*.sock"),
                         "/etc/placerd/pki/agent.key root:placer-agent 640\n"
                         "/etc/placerd/pki/daemon.key root:placerd 640\n"
                         "/var/lib/placerd placerd:placerd 750\n"
                         "/run/placerd/control.sock placerd:placerd 660")
        self.assertEqual(run("id -nG placer-agent"), "placer-agent")
        self.assertIn("Permission denied", self.operate("placerctl status", status=1))
        run("adduser ops placerd")
        self.assertIn("h1", self.operate("placerctl status"))

    def test_a_reload_applies_a_good_file_and_fails_on_a_bad_one(self):
        for service, path in FILES.items():
            pid = self.show(service, "MainPID")
            self.control.append(path, "intreval: 7s\n")
            self.control.run(f"systemctl reload {service}", status=1)
            entry = self.journal(f"--identifier={service} --priority=err..err")[0]
            self.assertRegex(entry["MESSAGE"], rf'{path}:\d+:1: .*did you mean "interval"')
            if service == "placerd":
                self.wait(lambda: "was refused" in self.control.run("placerctl status"), "the refusal to show")

            self.control.run(f"sed -i s/intreval/interval/ {path}; systemctl reload {service}")
            entry, = self.journal(f"--identifier={service} --grep=^reloaded")
            self.assertEqual((entry["PRIORITY"], entry["_PID"], entry["_TRANSPORT"]), ("6", pid, "journal"))
            self.assertEqual(self.show(service, "MainPID"), pid)

    def test_a_stalled_program_is_restarted_but_not_one_with_a_bad_file(self):
        for service, path in FILES.items():
            self.assertEqual(self.show(service, "WatchdogUSec"), "1min")
            self.control.write(f"/etc/systemd/system/{service}.service.d/quick.conf", "[Service]\nWatchdogSec=6\n")
            self.control.run(f"systemctl daemon-reload; systemctl restart {service}")
            pings = set()
            self.wait(lambda: pings.add(self.show(service, "WatchdogTimestampMonotonic")) or len(pings) > 3,
                      "watchdog pings")
            self.assertEqual(self.show(service, "NRestarts"), "0")

            self.control.run(f"kill -STOP {self.show(service, 'MainPID')}")
            self.wait(lambda: self.show(service, "NRestarts") == "1" and self.show(service, "SubState") == "running",
                      f"{service} to be restarted")

            self.control.append(path, "intreval: 7s\n")
            self.control.run(f"systemctl restart {service}", status=1)
            self.assertEqual((self.show(service, "SubState"), self.show(service, "ExecMainStatus")), ("failed", "2"))

    def test_the_journal_has_a_warning_under_the_host_that_it_concerns(self):
        self.control.run("systemctl stop placer-agent")
        entry = self.journal("--priority=warning..warning PLACERD_HOST=h1")[0]
        self.assertEqual(entry["SYSLOG_IDENTIFIER"], "placerd")
        self.assertIn("h1", entry["MESSAGE"])

    def test_the_event_command_runs_in_the_sandbox_and_the_dashboard_is_served(self):
        self.control.write("/usr/local/bin/note", '#!/bin/sh\ntouch /etc/escaped || echo "$PLACERD_HOST" >~/noted\n')
        self.control.run("chmod +x /usr/local/bin/note")
        self.reconfigure("on_event: {command: [/usr/local/bin/note], events: [host_silent]}")
        self.journal("--identifier=placerd --grep=^reloaded")
        self.operate("curl -fsS http://127.0.0.1:7448/", status=7)
        self.control.run("sed -i 's/^#http:/http:/' /etc/placerd.yaml && systemctl restart placerd")
        self.wait_until_up("h1")
        self.assertIn("<html", self.operate("curl -fsS http://127.0.0.1:7448/"))
        self.assertIn('host="h1"', self.operate("curl -fsS http://127.0.0.1:7448/metrics"))
        self.control.run("systemctl stop placer-agent")
        self.wait(lambda: self.control.run("cat /var/lib/placerd/noted", status=None) == "h1", "the command")

    def test_a_first_run_can_be_done_again_from_nothing(self):
        self.operate("sudo systemctl stop placerd placer-agent; sudo rm -r placerd-site /etc/placer* /var/lib/placerd")
        self.start_alone()

    def test_a_secret_that_only_root_can_read_reaches_a_bmc(self):
        bmc = self.control
        bmc.write("/srv/bmc/lan.conf", ipmi.LAN_CONF.format(address="127.0.0.1", port=6230, guid="ab" * 16,
                                                            script="/srv/bmc/chassis",
                                                            user="admin", password="s3cret"))
        bmc.write("/srv/bmc/commands", ipmi.COMMANDS)
        bmc.write("/srv/bmc/chassis", ipmi.SCRIPT)
        bmc.run("cd /srv/bmc; chmod +x chassis; touch on;"
                "systemd-run --same-dir ipmi_sim -c lan.conf -f commands -s . -n")
        power = {"driver": "ipmi", "address": "127.0.0.1:6230", "user": "admin", "cipher_suite": 3,
                 "password_credential": "secret_bmc"}
        self.control.run(f"sed -i '/^    uri:/a\\    power: {json.dumps(power)}' /etc/placerd.yaml")
        self.operate(manual_steps("For `qemu:///system`"))

        def findings():
            return [(finding["level"], finding["message"]) for finding in self.ask("doctor", None)["findings"]
                    if finding["check"] == "power"]

        self.assertRegex(dict(findings())["problem"], "secret_bmc")
        self.control.run("(umask 077; echo s3cret >/etc/placerd/secrets/bmc); systemctl restart placerd")
        self.control.run("runuser -u placerd cat /etc/placerd/secrets/bmc", status=1)
        print(findings())
        self.assertNotIn("problem", dict(findings()))

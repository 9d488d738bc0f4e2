"""From two bare libvirt hosts to a live migration, by the steps that `placerctl init` and the manual give."""
from case import PackageTest, manual_steps

# libvirt's certificates, which a site sets up itself before it installs placerd.
LIBVIRT_TLS = r"""
cd /srv/images
if [ ! -e ca.pem ]; then
    certtool --generate-privkey --outfile ca.key
    certtool --generate-self-signed --load-privkey ca.key --template <(printf 'cn=site\nca\ncert_signing_key\n') >ca.pem
fi
certtool --generate-privkey >key.pem
printf '%s\n' {cn,dns_name}=$HOSTNAME tls_www_{client,server} {signing,encryption}_key >template
certtool --generate-certificate --load-privkey key.pem --load-ca-certificate ca.pem --load-ca-privkey ca.key \
    --template template >cert.pem
install -D -m 644 ca.pem /etc/pki/CA/cacert.pem
for role in client server; do
    install -D -m 644 cert.pem /etc/pki/libvirt/${role}cert.pem
    install -D -m 640 -g libvirt key.pem /etc/pki/libvirt/private/${role}key.pem
done
systemctl stop libvirtd.service
systemctl start libvirtd-tls.socket
"""


class FirstRun(PackageTest):
    def setUp(self):
        super().setUp()
        self.hosts = h1, h2 = self.control, self.boot_second_host()
        self.install(h1, "placerd", "placer-agent")
        self.install(h2, "placer-agent")
        self.start_guest(h2, "web1")

    def problems(self, options="", status=0):
        return {(finding["check"], finding["subject"]) for finding in self.ask(f"doctor {options}", status)["findings"]
                if finding["level"] == "problem"}

    def check_dry_run(self):
        self.wait_until_up("h1", "h2")
        self.assertEqual(self.ask("status")["mode"], "dry-run")
        self.assertRegex(self.operate("sudo placerctl vms"), r"web1 +h2")
        print(self.operate("sudo placerctl doctor", status=1))

    def check_migration(self):
        self.wait(lambda: all(host["qemu_tls"] for host in self.ask("doctor")["migration"]["hosts"]),
                  "the agents to see QEMU's certificates")
        print(self.operate("sudo placerctl doctor"))
        self.assertEqual(self.problems("--migrate"), set())
        self.assertEqual([each["message"] for each in self.ask("doctor")["findings"] if each["check"] == "encryption"],
                         ["guests' memory comes to it under QEMU's TLS"] * 2)
        self.control.run("sed -i 's/^mode: dry-run/mode: active/' /etc/placerd.yaml")
        self.reconfigure("")
        self.operate("sudo placerctl drain h2 --wait")
        self.assertEqual([machine.run("virsh list --all --name") for machine in self.hosts], ["web1", ""])

        entries = self.journal("PLACERD_VM=web1")
        self.assertEqual({(entry["_SYSTEMD_UNIT"], entry["SYSLOG_IDENTIFIER"], entry["PRIORITY"]) for entry in entries},
                         {("placerd.service", "placerd", "6")})

    def test_over_tls(self):
        for machine in self.hosts:
            machine.run(LIBVIRT_TLS)
        self.first_run("qemu+tls://h1/system", "qemu+tls://h2/system")
        self.check_dry_run()
        self.assertEqual(self.problems(status=1), {("libvirt", "h1"), ("libvirt", "h2")})
        self.operate(manual_steps("For `qemu+tls` URIs"))
        self.check_migration()

    def test_over_ssh_with_the_control_machine_reached_locally(self):
        self.first_run("qemu:///system", "qemu+ssh://root@h2/system")
        self.check_dry_run()
        self.assertIn(("libvirt", "h2"), self.problems(status=1))
        self.operate(manual_steps("For `qemu+ssh` URIs"))
        self.operate(manual_steps("For `qemu:///system`"))
        self.wait_until_up("h1", "h2")
        self.check_migration()

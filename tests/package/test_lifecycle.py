"""Installing, upgrading and removing."""
import re

from case import SERVICES, PackageTest

PAGES = ("1 placerctl", "5 placerd.yaml", "5 placer-agent.yaml", "8 placerd", "8 placer-agent")

NEXT_RELEASE = """
cd /tmp
for package in placerd placer-agent; do
    dpkg-deb --raw-extract /build/${package}_*.deb $package
    sed -i '/^Version:/s/$/+next/' $package/DEBIAN/control
    dpkg-deb -Znone --build $package $package.deb
done
apt-get install --yes ./placerd.deb ./placer-agent.deb
"""


class Lifecycle(PackageTest):
    def each(self, name):
        return [self.show(service, name) for service in SERVICES]

    def install_libraries(self):
        self.install(self.control, *SERVICES)
        self.control.run("apt-get purge --yes placerd placer-agent; userdel placerd; userdel placer-agent")

    def check_manual(self):
        for page in PAGES:
            self.assertRegex(self.operate(f"man --warnings {page}"), rf"^{page[2:]}\({page[0]}\) (?s:.*)SEE ALSO")
        for service in SERVICES:
            described = self.operate(f"man {service}")
            for option in re.findall(r"--[a-z-]+", self.control.run(f"{service} --help")):
                self.assertIn(option, described)
        self.assertRegex(self.operate("man --nj placerctl"), r"placerctl drain HOST")
        self.assertRegex(self.operate("man --nj placerd.yaml"), r"migration\.per_host\s+Migrations at once")

    def test_installing_and_upgrading_start_nothing(self):
        self.install(self.control, *SERVICES)
        self.check_manual()
        self.control.run(NEXT_RELEASE)
        self.assertEqual(self.each("UnitFileState"), ["disabled"] * 2)
        self.assertEqual(self.each("ActiveState"), ["inactive"] * 2)
        self.assertEqual(self.control.run("find /etc -path '/etc/placer*' -not -type d"), "")

    def test_an_upgrade_and_a_removal_keep_configuration_and_state_and_a_purge_does_not(self):
        run = self.control.run
        self.install(self.control, *SERVICES)
        self.start_alone()
        run("placerctl pause; echo s3cret >/etc/placerd/secrets/bmc")
        pids = self.each("MainPID")
        checksums = run("find /etc/placer* -type f -exec sha256sum {} +")

        run(NEXT_RELEASE)
        self.assertEqual(self.each("SubState"), ["running"] * 2)
        self.assertFalse(set(pids) & set(self.each("MainPID")))
        self.wait_until_up("h1")
        self.assertTrue(self.ask("status")["paused"])

        run("apt-get remove --yes placerd placer-agent")
        self.assertEqual(self.each("MainPID"), ["0"] * 2)
        run("sha256sum --check", stdin=checksums + "\n")
        run("test -x /etc/libvirt/hooks/qemu.d/placer-hook")
        self.install(self.control, *SERVICES)
        self.wait_until_up("h1")
        self.assertTrue(self.ask("status")["paused"])

        run("apt-get purge --yes placerd")
        self.assertEqual(run("placer-agent --check >/dev/null; systemctl restart placer-agent"), "")
        run("apt-get purge --yes placer-agent")
        self.assertEqual(run("find /etc /usr /var/lib /run -path '*placer*' -not -type d | sort"),
                         "/etc/placerd/pki/ca.pem\n/etc/placerd/pki/crl.pem\n/etc/placerd/secrets/bmc")

    def test_the_rpms_start_nothing_restart_on_an_upgrade_and_stop_on_removal(self):
        run, rpm = self.control.run, "rpm --force-debian --nodeps"
        self.install_libraries()
        run(f"{rpm} --install /build/placer*.rpm")
        self.assertEqual(self.each("UnitFileState"), ["disabled"] * 2)
        self.check_manual()
        self.start_alone()
        run("placerctl pause; test -x /etc/libvirt/hooks/qemu.d/placer-hook")
        pids = self.each("MainPID")

        run(f"{rpm} --reinstall /build/placer*.rpm")
        self.assertEqual(self.each("SubState"), ["running"] * 2)
        self.assertFalse(set(pids) & set(self.each("MainPID")))
        self.wait_until_up("h1")
        self.assertTrue(self.ask("status")["paused"])

        run(f"{rpm} --erase placerd placer-agent")
        self.assertEqual(self.each("MainPID"), ["0"] * 2)
        self.assertEqual(run("find /usr /etc/systemd /etc/libvirt -path '*placer*' -not -type d"), "")
        run("test -e /etc/placerd.yaml -a -e /var/lib/placerd/state.db")

    def test_make_install_from_a_release_tarball_needs_no_sources(self):
        self.install_libraries()
        self.control.run("cp -r /build/staged/. /")
        self.operate("sudo systemd-sysusers && sudo systemd-tmpfiles --create && sudo systemctl daemon-reload")
        self.start_alone()
        self.assertEqual([self.control.run(f"readlink /proc/{pid}/exe") for pid in self.each("MainPID")],
                         ["/usr/local/sbin/placerd", "/usr/local/sbin/placer-agent"])
        self.check_manual()

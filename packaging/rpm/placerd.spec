# Built and installed only on Debian so far: see docs/install.md.

# Not systemd's macros, which would let a preset enable a service before it has certificates.
# They do not fail where systemd is not running, as in an image that is being built.
%define set_up() systemd-sysusers %1.conf && systemd-tmpfiles --create %1.conf && systemctl daemon-reload || :
%define stop_if_removed() [ $1 != 0 ] || systemctl disable --now %1.service || :
%define restart_if_upgraded() [ $1 = 0 ] || systemctl try-restart %1.service || :

Name:           placerd
Version:        0.2.0
Release:        1%{?dist}
Summary:        Load balancing and power management for KVM/libvirt clusters
License:        Apache-2.0
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make python3 scdoc libcsv-devel protobuf-c-compiler
BuildRequires:  pkgconfig(glib-2.0) >= 2.68 pkgconfig(libcurl) >= 7.76 pkgconfig(libvirt) >= 8.0
BuildRequires:  pkgconfig(libmicrohttpd) >= 0.9.72 pkgconfig(sqlite3) >= 3.34
BuildRequires:  pkgconfig(gnutls) pkgconfig(jansson) pkgconfig(libprotobuf-c) pkgconfig(libsystemd)
BuildRequires:  pkgconfig(libuv) pkgconfig(libvirt-qemu) pkgconfig(libxml-2.0) pkgconfig(yaml-0.1)
Requires:       systemd
Requires(post): systemd
Recommends:     openssh-clients
Suggests:       ipmitool

%description
placerd live-migrates guests away from overloaded hosts, keeps affinity rules
and N+1 capacity, drains hosts for maintenance, and powers surplus hosts
off and on. Until it is told otherwise it only proposes. This package has the
daemon and placerctl, for the machine that controls the cluster.

%package -n placer-agent
Summary:        Reporter of a KVM/libvirt host's load to placerd
Requires:       systemd
Requires(post): systemd

%description -n placer-agent
The agent runs on every host, reads its load and guests over a read-only
libvirt connection, and sends them to placerd over TLS. The package also has
a libvirt hook, which keeps a host from starting a guest that was restarted
elsewhere.

%prep
%autosetup

%build
%set_build_flags
%make_build all man

%install
%make_install PREFIX=%{_prefix} BINDIR=%{_bindir} SBINDIR=%{_sbindir} DOCDIR=%{_docdir}

%post
%set_up placerd

%preun
%stop_if_removed placerd

%postun
%restart_if_upgraded placerd

%post -n placer-agent
%set_up placer-agent

%preun -n placer-agent
%stop_if_removed placer-agent

%postun -n placer-agent
%restart_if_upgraded placer-agent

%files
%license LICENSE
%doc %{_docdir}/placerd
%{_bindir}/placerctl
%{_sbindir}/placerd
%{_datadir}/bash-completion/completions/placerctl
%{_datadir}/placerd
%{_mandir}/man1/placerctl.1*
%{_mandir}/man5/placerd.yaml.5*
%{_mandir}/man8/placerd.8*
%{_prefix}/lib/systemd/system/placerd.service
%{_prefix}/lib/sysusers.d/placerd.conf
%{_prefix}/lib/tmpfiles.d/placerd.conf

%files -n placer-agent
%license LICENSE
%doc %{_docdir}/placer-agent
%{_sbindir}/placer-agent
%{_sysconfdir}/libvirt/hooks/qemu.d/placer-hook
%{_mandir}/man5/placer-agent.yaml.5*
%{_mandir}/man8/placer-agent.8*
%{_prefix}/lib/systemd/system/placer-agent.service
%{_prefix}/lib/sysusers.d/placer-agent.conf
%{_prefix}/lib/tmpfiles.d/placer-agent.conf

%changelog
* Tue Dec 29 2026 placerd maintainers <maintainers@placerd.example> - 0.2.0-1
- Safer defaults. CHANGELOG.md has the steps for the upgrade.

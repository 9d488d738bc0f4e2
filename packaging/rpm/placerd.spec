# UNTESTED on any RPM distribution: this has been built only with Debian's rpmbuild and --nodeps,
# and its packages have never been installed.

Name:           placerd
Version:        0.2.0
Release:        1%{?dist}
Summary:        Load balancing and power management for KVM/libvirt clusters
License:        Apache-2.0
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make python3 scdoc systemd-rpm-macros
BuildRequires:  libcsv-devel protobuf-c-compiler
BuildRequires:  pkgconfig(glib-2.0) pkgconfig(gnutls) pkgconfig(jansson) pkgconfig(libcurl)
BuildRequires:  pkgconfig(libmicrohttpd) pkgconfig(libprotobuf-c) pkgconfig(libsystemd)
BuildRequires:  pkgconfig(libuv) pkgconfig(libvirt) pkgconfig(libxml-2.0) pkgconfig(sqlite3)
BuildRequires:  pkgconfig(yaml-0.1)
Requires(pre):  systemd
Recommends:     openssh-clients
Suggests:       ipmitool

%description
placerd live-migrates guests away from overloaded hosts, keeps affinity rules
and N+1 capacity, drains hosts for maintenance, and powers surplus hosts
off and on. Until it is told otherwise it only proposes. This package has the
daemon and placerctl, for the machine that controls the cluster.

%package -n placer-agent
Summary:        Reporter of a KVM/libvirt host's load to placerd
Requires(pre):  systemd

%description -n placer-agent
The agent runs on every host, reads its load and guests over a read-only
libvirt connection, and sends them to placerd over TLS.

%prep
%autosetup

%build
%set_build_flags
%make_build all man

%install
%make_install PREFIX=%{_prefix} BINDIR=%{_bindir} SBINDIR=%{_sbindir} DOCDIR=%{_docdir}

%post
systemd-sysusers placerd.conf && systemd-tmpfiles --create placerd.conf || :
%{?systemd_post:%systemd_post placerd.service}

%preun
%{?systemd_preun:%systemd_preun placerd.service}

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart placerd.service}

%post -n placer-agent
systemd-sysusers placer-agent.conf && systemd-tmpfiles --create placer-agent.conf || :
%{?systemd_post:%systemd_post placer-agent.service}

%preun -n placer-agent
%{?systemd_preun:%systemd_preun placer-agent.service}

%postun -n placer-agent
%{?systemd_postun_with_restart:%systemd_postun_with_restart placer-agent.service}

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
%config %{_sysconfdir}/libvirt/hooks/qemu.d/placer-hook
%{_mandir}/man5/placer-agent.yaml.5*
%{_mandir}/man8/placer-agent.8*
%{_prefix}/lib/systemd/system/placer-agent.service
%{_prefix}/lib/sysusers.d/placer-agent.conf
%{_prefix}/lib/tmpfiles.d/placer-agent.conf

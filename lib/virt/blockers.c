#include "virt/blockers.h"

#include "virt/disks.h"

#define WITH_NO_TSC_FREQUENCY "[not(/domain/clock/timer[@name='tsc']/@frequency)]"

/* An XPath from <domain>, and what to say of a VM that matches it. A table ends with {0}. */
typedef struct {
    const char *path;
    const char *text;
} Finding;

/* Features that libvirt always refuses to migrate, or that a migration would break. */
static const Finding blockers[] = {
    {"devices/hostdev[@type='usb']", "has a passthrough USB device"},
    {"devices/hostdev[not(@type='pci' or @type='mdev' or @type='usb')] | "
     "devices/disk[@type='nvme'] | devices/input[@type='passthrough' or @type='evdev'] | "
     "devices/smartcard[@mode='host'] | "
     "devices/*[self::serial or self::parallel or self::channel][@type='dev']",
     "has a passthrough device"},
    {"devices/interface[@type='vdpa']", "has a passthrough network interface"},
    {"devices/tpm/backend[@type='passthrough']", "has a passthrough TPM"},
    {"devices/filesystem[not(driver/@type='virtiofs')]", "shares a directory with its host"},
    {"devices/shmem[not(@role='master')]", "shares memory with other guests"},
    {"devices/memory[@model='nvdimm' or @model='virtio-pmem']", "has persistent memory"},
    {"devices/disk[@type='vhostuser']", "has a vhost-user disk"},
    {"devices/disk/transient[not(../readonly)]", "has a transient disk"},
    {"devices/disk/source/reservations", "uses SCSI persistent reservations"},
    {"devices/disk/mirror", BLOCKER_BLOCK_JOB},
    {"devices/video/model/acceleration[@accel3d='yes'] | devices/graphics/gl[@enable='yes']",
     "has 3D video, which is rendered on its host"},
    {"cpu/feature[@name='invtsc'][not(@policy='disable' or "
     "@policy='forbid')]" WITH_NO_TSC_FREQUENCY,
     "uses invtsc with no fixed TSC frequency"},
    {"cpu[@migratable='off']" WITH_NO_TSC_FREQUENCY,
     "has a CPU with migratable='off' and no fixed TSC frequency"},
    {"launchSecurity | devices/memory[@model='sgx-epc']", "has encrypted memory"},
    {0},
};

/* Whether these can migrate depends on the versions of libvirt, QEMU, virtiofsd and the driver. */
static const Finding likely_blockers[] = {
    {"devices/hostdev[@type='pci']", "has a passthrough PCI device"},
    {"devices/hostdev[@type='mdev']", "has a passthrough mediated device"},
    {"devices/interface[@type='hostdev']", "has a passthrough network interface"},
    {"devices/filesystem[driver/@type='virtiofs']", "has a virtiofs share"},
    {0},
};

static const Finding warnings[] = {
    {"features/hyperv/reenlightenment[@state='on']" WITH_NO_TSC_FREQUENCY,
     "has Hyper-V re-enlightenment with no fixed TSC frequency, so its move fails at the end of "
     "the copy if it has turned that on"},
    {0},
};

static const Finding stopped_blockers[] = {
    {"devices/tpm/backend[@type='emulator']",
     "has TPM state that would be left behind; move it while it runs"},
    {DISKS_SOURCES "/host[@socket]",
     "has a disk on a Unix socket, which the target may lack; move it while it runs"},
    {"os[@firmware='efi'][not(nvram[source or normalize-space()])]",
     "has UEFI variables that would be left behind; move it while it runs"},
    {0},
};

static void add_findings(xmlNode *domain, const Finding *table, GStrv *texts)
{
    for (const Finding *finding = table; finding->path; finding++) {
        if (xml_node(domain, finding->path))
            strings_add(texts, finding->text);
    }
}

void blockers_read(xmlNode *domain, VmSpec *spec)
{
    VmNeeds *needs = &spec->needs;

    add_findings(domain, blockers, &needs->blockers);
    add_findings(domain, likely_blockers, &needs->likely_blockers);
    add_findings(domain, warnings, &needs->warnings);
    if (!xml_node(domain, QEMU_ARGUMENTS_PATH))
        return;

    /* The arguments may name a local disk, so it is not enough that QEMU would migrate the VM. */
    if (spec->movable_given && xml_node(domain, "@id"))
        strings_add(&needs->likely_blockers, "has a qemu:commandline");
    else if (!spec->movable_given)
        strings_add(&needs->blockers, "has a qemu:commandline, which may tie it to its host "
                                      "(`placerctl tag --movable always` says that it does not)");
}

void blockers_read_stopped(xmlNode *domain, VmSpec *spec)
{
    add_findings(domain, stopped_blockers, &spec->needs.blockers);
}

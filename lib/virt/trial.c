#include "virt/trial.h"

#include "model/snapshot.h"
#include "virt/domain.h"
#include "virt/metadata.h"

/* It is emulated, so that processors do not come into it, and placerd is told to leave it alone. */
static const char trial_xml[] = "<domain type='qemu'>"
                                "<name>" TRIAL_GUEST_NAME "</name>"
                                "<uuid>" TRIAL_GUEST_UUID "</uuid>"
                                "<metadata>"
                                "<p:vm xmlns:p='" METADATA_NAMESPACE "' movable='never'/>"
                                "</metadata>"
                                "<memory unit='MiB'>32</memory>"
                                "<os><type>hvm</type></os>"
                                "<devices>"
                                "<controller type='usb' model='none'/><memballoon model='none'/>"
                                "</devices>"
                                "</domain>";

static bool remove_guest(virConnect *host, GError **error)
{
    g_autoptr(virDomain) guest = NULL;

    if (!domain_find(host, TRIAL_GUEST_UUID, &guest, error))
        return false;
    return !guest || virDomainDestroy(guest) == 0 ||
           virt_error(error, "cannot remove the guest " TRIAL_GUEST_NAME);
}

static bool send_guest(virConnect *source, const MigrationSpec *path, GError **error)
{
    g_autoptr(virDomain) guest = virDomainCreateXML(source, trial_xml, VIR_DOMAIN_START_PAUSED);
    if (!guest)
        return virt_error(error, "cannot start a trial guest");
    return migration_send(guest, path, error);
}

bool trial_migrate(const MigrationSpec *path, GError **error)
{
    g_autoptr(virConnect) source = virt_open(path->source_uri, VIRT_READ_WRITE, error);
    g_autoptr(virConnect) target =
        source ? virt_open(path->target_uri, VIRT_READ_WRITE, error) : NULL;
    if (!target || !remove_guest(source, error) || !remove_guest(target, error))
        return false;

    bool moved = send_guest(source, path, error);
    g_autoptr(virDomain) arrived = moved ? domain_get(target, TRIAL_GUEST_UUID, error) : NULL;
    if (moved && !arrived)
        g_prefix_error(error, "the guest " TRIAL_GUEST_NAME " went to some other host: ");

    bool passed = arrived != NULL;
    passed &= remove_guest(source, passed ? error : NULL);
    passed &= remove_guest(target, passed ? error : NULL);
    return passed;
}

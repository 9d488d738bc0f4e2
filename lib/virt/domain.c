#include "virt/domain.h"

#include "base/units.h"
#include "virt/domain_job.h"
#include "virt/snapshots.h"

/* VIR_DOMAIN_UNDEFINE_KEEP_TPM. A host may know it although the libvirt built against does not. */
#define UNDEFINE_KEEP_TPM (1u << 6)
#define KEEP_TPM_VERSION 8009000 /* the first libvirt that has it */
#define DIRTY_SAMPLE_S 1
#define DIRTY_POLL_US (G_USEC_PER_SEC / 2)
#define DIRTY_POLLS 20

bool domain_find(virConnect *host, const char *uuid, virDomain **domain, GError **error)
{
    *domain = virDomainLookupByUUIDString(host, uuid);
    return *domain || virGetLastErrorCode() == VIR_ERR_NO_DOMAIN ||
           virt_error(error, "cannot look for the guest");
}

virDomain *domain_get(virConnect *host, const char *uuid, GError **error)
{
    virDomain *domain = virDomainLookupByUUIDString(host, uuid);
    if (!domain)
        virt_error(error, "cannot find the guest");
    return domain;
}

static void free_domain(void *domain)
{
    virDomainFree(domain);
}

GPtrArray *domain_list(virConnect *host, unsigned which, GError **error)
{
    g_autofree virDomain **domains = NULL;
    int count = virConnectListAllDomains(host, &domains, which);
    if (count < 0) {
        virt_error(error, "cannot list the guests");
        return NULL;
    }
    GPtrArray *list = g_ptr_array_new_with_free_func(free_domain);
    for (int i = 0; i < count; i++)
        g_ptr_array_add(list, domains[i]);
    return list;
}

bool domain_has_uuid(virDomain *domain, const char *uuid)
{
    char its_own[VIR_UUID_STRING_BUFLEN] = "";
    virDomainGetUUIDString(domain, its_own);
    return g_str_equal(its_own, uuid);
}

static DomainState to_domain_state(int state)
{
    switch (state) {
    case VIR_DOMAIN_SHUTOFF:
        return DOMAIN_STOPPED;
    case VIR_DOMAIN_PAUSED:
    case VIR_DOMAIN_PMSUSPENDED:
    case VIR_DOMAIN_CRASHED:
        return DOMAIN_PAUSED;
    default:
        return DOMAIN_RUNNING;
    }
}

static bool is_migrating(const DomainJob *job)
{
    return job->kind == DOMAIN_JOB_LEAVING || job->kind == DOMAIN_JOB_ARRIVING;
}

/* Reads the job before and after the state, to see a migration that begins or ends meanwhile. */
static bool read_status(virDomain *domain, DomainStatus *status, GError **error)
{
    DomainJob before, after;
    int state, reason, autostart, persistent;
    bool has_snapshots = false;
    if (!snapshots_exist(domain, &has_snapshots, error) || !domain_job_read(domain, &before, error))
        return false;
    if (virDomainGetState(domain, &state, &reason, 0) < 0 ||
        virDomainGetAutostart(domain, &autostart) < 0 ||
        (persistent = virDomainIsPersistent(domain)) < 0)
        return virt_error(error, "cannot read the guest's state");
    if (!domain_job_read(domain, &after, error))
        return false;

    bool starting = state == VIR_DOMAIN_PAUSED && reason == VIR_DOMAIN_PAUSED_STARTING_UP;
    *status = (DomainStatus){
        .state = to_domain_state(state),
        .busy = starting || is_migrating(&before) || is_migrating(&after),
        .persistent = persistent,
        .autostart = autostart,
        .has_snapshots = has_snapshots,
    };
    return true;
}

bool domain_inspect(virConnect *host, const char *uuid, DomainStatus *status, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(virDomain) domain = domain_get(host, uuid, &failure);
    if (domain && read_status(domain, status, &failure))
        return true;
    if (failure->code != ERROR_NOT_FOUND) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    *status = (DomainStatus){.state = DOMAIN_ABSENT};
    return true;
}

bool domain_check_name_free(virConnect *host, const char *name, const char *uuid, GError **error)
{
    g_autoptr(virDomain) same_name = virDomainLookupByName(host, name);
    if (!same_name)
        return virGetLastErrorCode() == VIR_ERR_NO_DOMAIN ||
               virt_error(error, "cannot look for a guest called %s", name);
    return domain_has_uuid(same_name, uuid) ||
           error_set(error, ERROR_REFUSED, "the target has another guest called %s", name);
}

bool domain_check_none(virConnect *host, unsigned which, GError **error)
{
    g_autoptr(GPtrArray) domains = domain_list(host, which, error);
    if (domains && domains->len > 0)
        return error_set(error, ERROR_REFUSED, "libvirt still has %s there%s",
                         virDomainGetName(domains->pdata[0]),
                         domains->len > 1 ? ", among others" : "");
    return domains != NULL;
}

static virDomain *define(virConnect *host, virDomain *running, const char *xml, GError **error)
{
    g_autofree char *own_xml = NULL;
    if (!xml && !running) {
        error_set(error, ERROR_NOT_FOUND, "the guest is no longer on the target");
        return NULL;
    }
    if (!xml)
        xml = own_xml =
            virDomainGetXMLDesc(running, VIR_DOMAIN_XML_SECURE | VIR_DOMAIN_XML_INACTIVE);
    virDomain *domain = xml ? virDomainDefineXML(host, xml) : NULL;
    if (!domain)
        virt_error(error, "cannot define the guest");
    return domain;
}

bool domain_define(virConnect *host, const char *uuid, const char *xml, bool autostart,
                   GError **error)
{
    g_autoptr(virDomain) found = NULL;
    if (!domain_find(host, uuid, &found, error))
        return false;
    int persistent = found ? virDomainIsPersistent(found) : 0;
    if (persistent < 0)
        return virt_error(error, "cannot tell whether the guest is defined");

    g_autoptr(virDomain) domain =
        persistent ? g_steal_pointer(&found) : define(host, found, xml, error);
    return domain && (virDomainSetAutostart(domain, autostart) == 0 ||
                      virt_error(error, "cannot set the guest's autostart"));
}

bool domain_undefine(virConnect *host, const char *uuid, unsigned flags, GError **error)
{
    g_autoptr(virDomain) domain = NULL;
    if (!domain_find(host, uuid, &domain, error))
        return false;
    if (!domain)
        return true;

    unsigned long version;
    int active = virDomainIsActive(domain);
    if (active < 0 || virConnectGetLibVersion(host, &version) < 0)
        return virt_error(error, "cannot read the old definition");
    if (active)
        return error_set(error, ERROR_REFUSED, "the guest is active on the source too");

    flags |= VIR_DOMAIN_UNDEFINE_KEEP_NVRAM;
    if (version >= KEEP_TPM_VERSION)
        flags |= UNDEFINE_KEEP_TPM;
    return virDomainUndefineFlags(domain, flags) == 0 ||
           virt_error(error, "cannot remove the old definition");
}

/* Leaves `mib_per_s` unchanged until the measurement has ended. */
static bool read_dirty_rate(virDomain *domain, long long *mib_per_s, GError **error)
{
    virDomain *domains[] = {domain, NULL};
    virDomainStatsRecord **records;
    int count = virDomainListGetStats(domains, VIR_DOMAIN_STATS_DIRTYRATE, &records, 0);
    if (count < 0)
        return virt_error(error, "cannot read the dirty rate");
    if (count > 0)
        virTypedParamsGetLLong(records[0]->params, records[0]->nparams,
                               "dirtyrate.megabytes_per_second", mib_per_s);
    virDomainStatsRecordListFree(records);
    return true;
}

bool domain_measure_dirty_rate(virDomain *domain, double *bytes_per_s, GError **error)
{
    /* No flags selects page sampling. The other modes can crash QEMU 7.2. */
    if (virDomainStartDirtyRateCalc(domain, DIRTY_SAMPLE_S, 0) < 0)
        return virt_error(error, "cannot measure the dirty rate");
    g_usleep(DIRTY_SAMPLE_S * G_USEC_PER_SEC);

    for (int poll = 0; poll < DIRTY_POLLS; poll++) {
        long long mib_per_s = -1;
        g_usleep(DIRTY_POLL_US);
        if (!read_dirty_rate(domain, &mib_per_s, error))
            return false;
        if (mib_per_s >= 0) {
            *bytes_per_s = (double)mib_per_s * MIB;
            return true;
        }
    }
    return error_set(error, ERROR_FAILED, "the measurement of the dirty rate did not end");
}

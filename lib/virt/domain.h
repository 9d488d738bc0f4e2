/*
 * Inspects, defines and undefines one domain. Nothing here stops, pauses, resumes or destroys a VM.
 * Every call blocks; any thread may make it.
 */
#pragma once

#include "model/domain_status.h"
#include "virt/connection.h"

/* Succeeds, and sets `domain` to NULL, if the host has no such domain. */
bool domain_find(virConnect *host, const char *uuid, virDomain **domain, GError **error);

/* Like domain_find(), but a missing domain is ERROR_NOT_FOUND. */
virDomain *domain_get(virConnect *host, const char *uuid, GError **error);

/* Reads the domain's status, which may be DOMAIN_ABSENT. The connection may be read-only. */
bool domain_inspect(virConnect *host, const char *uuid, DomainStatus *status, GError **error);

/* Returns the domains of the kind `which`, as virDomain; 0 is all. */
GPtrArray *domain_list(virConnect *host, unsigned which, GError **error);

bool domain_has_uuid(virDomain *domain, const char *uuid);

/* Fails with ERROR_REFUSED if a domain with another UUID has that name on the host. */
bool domain_check_name_free(virConnect *host, const char *name, const char *uuid, GError **error);

/* Fails with ERROR_REFUSED, naming a domain, if the host has any of the kind `which`; 0 is all. */
bool domain_check_none(virConnect *host, unsigned which, GError **error);

/* Makes the domain persistent, from `xml` or else from its running XML, and sets autostart. */
bool domain_define(virConnect *host, const char *uuid, const char *xml, bool autostart,
                   GError **error);

/* Removes a stopped domain's definition, if there is one, keeping its UEFI and TPM state. */
bool domain_undefine(virConnect *host, const char *uuid, unsigned flags, GError **error);

/* Measures how fast the VM dirties its memory, by sampling its pages for a second. */
bool domain_measure_dirty_rate(virDomain *domain, double *bytes_per_s, GError **error);

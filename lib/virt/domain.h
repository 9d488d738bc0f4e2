/*
 * Looking at one guest, and seeing to its definition. Nothing here stops, pauses, resumes or
 * destroys a guest, or deletes its saved state. Every call blocks; any thread may make it.
 */
#pragma once

#include "model/domain_status.h"
#include "virt/connection.h"

/* Succeeds with NULL if the host has no such guest. */
bool domain_find(virConnect *host, const char *uuid, virDomain **domain, GError **error);

/* The same, but absence is ERROR_NOT_FOUND. */
virDomain *domain_get(virConnect *host, const char *uuid, GError **error);

/* The connection may be read-only. */
bool domain_inspect(virConnect *host, const char *uuid, DomainStatus *presence, GError **error);

/* ERROR_REFUSED if a different guest on the host has that name. */
bool domain_check_name_free(virConnect *host, const char *name, const char *uuid, GError **error);

/* ERROR_REFUSED, naming one, if the host has a guest in any state. */
bool domain_check_none(virConnect *host, GError **error);

/* Makes the guest persistent if it is not: from `xml` or, when that is NULL, as it runs. */
bool domain_define(virConnect *host, const char *uuid, const char *xml, bool autostart,
                   GError **error);

/* Removes a stopped guest's definition, if there is one, keeping its UEFI and TPM state. */
bool domain_undefine(virConnect *host, const char *uuid, GError **error);

/* Samples the guest's pages for a second. */
bool domain_measure_dirty_rate(virDomain *domain, double *bytes_per_s, GError **error);

/*
 * The boot stamp: a host's boot id, in a domain's metadata. agent/placer-hook lets a stamped domain
 * start only in that boot, so a host that returns cannot start a VM that now runs elsewhere.
 */
#pragma once

#include "virt/connection.h"
#include "virt/xml.h"

#define STAMP_NAMESPACE "urn:placerd:boot:1"

/* The boot id in a <domain>, as a new string; or NULL. */
char *stamp_read(xmlNode *domain);

/* Replaces the stamp in a <domain>. A NULL `boot_id` removes it, here and below. */
void stamp_write(xmlNode *domain, const char *boot_id);

/* Returns a copy of a domain's XML with that stamp. */
char *stamp_xml(const char *xml, const char *boot_id, GError **error);

/* Stamps the running domain, its definition and its managed save image. Blocks. */
bool stamp_domain(virDomain *domain, const char *boot_id, GError **error);

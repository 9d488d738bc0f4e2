/*
 * A host's hugepage pools are set aside from its memory. Only VMs that ask for hugepages can use
 * them, and such VMs use nothing else. The rest of the host's memory is called ordinary.
 */
#pragma once

#include "model/host.h"

/* The size of all pools together. Here and below, `facts` may be NULL. */
int64_t hugepages_total_bytes(const HostFacts *facts);

/*
 * The index in HostFacts.hugepages of the pool for VmNeeds.hugepage_bytes, or -1. Empty pools are
 * skipped. If the host's default page size is unknown, it is the smallest that has pages.
 */
int hugepages_find(const HostFacts *facts, int64_t page_bytes);

/* The host's ordinary memory. Never 0, so that it is safe to divide by. */
int64_t host_ordinary_bytes(const HostSpec *spec);

/* How much ordinary memory the VMs on a host may be allocated. */
int64_t host_allocatable_bytes(const HostSpec *spec, double overcommit);

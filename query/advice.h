/* Two more inquiries (see inquiry.h), which the papers' models answer under any policy. */
#pragma once

#include "query/query.h"

#define CONTAINER_HOST_TAG "container-host"

/* Which of the VMs with that tag should take a container. */
json_t *query_container(Snapshot *snapshot, const json_t *params, GError **error);

/* The cluster as an M/M/n queue. */
json_t *query_queue_model(Snapshot *snapshot, const json_t *params, GError **error);

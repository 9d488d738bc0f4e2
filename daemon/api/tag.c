/* POST /v1/tag: edits a VM's metadata, as `placerctl tag` does. The agent then reports it. */
#include "control/interface/vm_access.h"
#include "daemon/api/handlers.h"
#include "daemon/api/order.h"
#include "virt/domain.h"
#include "virt/tag_edit.h"

/* An edit reads and then writes, so two edits of one VM take turns. */
static GMutex vm_locks[16];

typedef struct {
    json_t *params; /* A copy, since the job may outlive the call. `edit` borrows its strings. */
    TagEdit edit;
    char *uuid;
    char *uri;
    bool changed;
    GError *error;
} TagJob;

static char *text_of(const json_t *params, const char *key)
{
    return (char *)json_get_text(params, key);
}

/* A new array of borrowed strings; NULL if the parameter is absent. */
static char **texts_of(const json_t *params, const char *key)
{
    return json_object_get(params, key) ? (char **)json_get_texts(params, key) : NULL;
}

static TagJob *tag_job_new(const json_t *given)
{
    TagJob *job = g_new0(TagJob, 1);
    const json_t *params = job->params = json_deep_copy(given);

    job->edit = (TagEdit){
        .tags = texts_of(params, "tags"),
        .removals = texts_of(params, "remove"),
        .clear = json_get_flag(params, "clear"),
        .movable = text_of(params, "movable"),
        .template_name = text_of(params, "template"),
        .network = text_of(params, "network"),
        .priority = text_of(params, "priority"),
        .reserved_cpu = text_of(params, "reserved_cpu"),
        .reserved_memory = text_of(params, "reserved_memory"),
        .apart = texts_of(params, "apart"),
        .together = texts_of(params, "together"),
        .only_on = texts_of(params, "only_on"),
        .never_on = texts_of(params, "never_on"),
        .across = text_of(params, "across"),
        .soft = json_get_flag(params, "soft"),
        .yield_on_drain = json_get_flag(params, "yield_on_drain"),
    };
    return job;
}

static void tag_job_free(void *data)
{
    g_autofree TagJob *job = data;
    const TagEdit *edit = &job->edit;
    char **lists[] = {edit->tags,     edit->removals, edit->apart,
                      edit->together, edit->only_on,  edit->never_on};

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_free(lists[i]);
    json_decref(job->params);
    g_free(job->uuid);
    g_free(job->uri);
    g_clear_error(&job->error);
}

static void edit_metadata(void *data)
{
    TagJob *job = data;
    GMutex *lock = &vm_locks[g_str_hash(job->uuid) % G_N_ELEMENTS(vm_locks)];
    g_autoptr(virConnect) host = virt_open(job->uri, VIRT_READ_WRITE, &job->error);
    g_autoptr(virDomain) domain = host ? domain_get(host, job->uuid, &job->error) : NULL;

    if (!domain)
        return;
    g_mutex_lock(lock);
    vm_spec_unref(tag_edit_run(&job->edit, domain, &job->changed, &job->error));
    g_mutex_unlock(lock);
}

/* A mistake in the request keeps its own status, and is not an order to record. */
static void end_with(Call *call, const GError *error, const char *unchanged)
{
    if (error && (error->code == ERROR_INVALID || error->code == ERROR_NOT_FOUND))
        call_end(call, reply_error(error));
    else
        call_record_order(call, error, unchanged);
}

static void on_edited(Call *call, void *data)
{
    const TagJob *job = data;
    g_autofree char *unchanged =
        g_strdup_printf("%s already has those settings", json_get_text(job->params, "vm"));

    end_with(call, job->error, job->changed ? NULL : unchanged);
}

void handle_tag(Call *call)
{
    static const CallTask task = {"VM metadata", edit_metadata, on_edited, tag_job_free};
    TagJob *job = tag_job_new(call->params);
    VmAddress address;

    if (!tag_edit_check(&job->edit, &job->error)) {
        job->error->code = ERROR_INVALID;
    } else if (controller_access_vm(loop_controller(call->loop), json_get_text(job->params, "vm"),
                                    loop_now(call->loop), &address, &job->error)) {
        job->uuid = g_strdup(address.uuid);
        job->uri = g_strdup(daemon_config_host(loop_config(call->loop), address.host)->uri);
        call_await(call, &task, job);
        return;
    }
    end_with(call, job->error, NULL);
    tag_job_free(job);
}

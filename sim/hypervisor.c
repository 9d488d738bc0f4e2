#include "sim/hypervisor.h"

#include "sim/reports.h"

/* A gigabit link, assumed if `migration.bandwidth` is not set. */
#define DEFAULT_BYTES_PER_S (125 * MIB)

#define REFUSED_BY_HOOK "this guest was stamped in another boot"

/* A command, with its VM and hosts looked up. */
typedef struct {
    Hypervisor *hypervisor;
    World *world;
    const Command *command;
    SimVm *vm;
    SimHost *from;
    SimHost *to;
} Call;

static void send_result(Hypervisor *hypervisor, int64_t id, Result result, const char *text)
{
    link_send(
        hypervisor->link,
        (Message){.event = {.type = EVENT_RESULT, .id = id, .result = result, .error = text}});
}

static void succeed(const Call *call)
{
    send_result(call->hypervisor, call->command->id, RESULT_DONE, NULL);
}

static void refuse(const Call *call, const char *why)
{
    send_result(call->hypervisor, call->command->id, RESULT_REFUSED, why);
}

static guint record_action(const Call *call, ActionType type, int64_t done_ms)
{
    return world_add_action(call->world, (ActionRecord){
                                             .type = type,
                                             .vm = call->vm ? call->vm->index : NO_VM,
                                             .from = call->from ? call->from->index : NO_HOST,
                                             .to = call->to->index,
                                             .done_ms = done_ms,
                                             .reason = call->command->reason,
                                         });
}

static DomainStatus domain_status(const SimHost *host, const SimVm *vm)
{
    static const DomainState states[] = {
        [VM_RUNNING] = DOMAIN_RUNNING,
        [VM_PAUSED] = DOMAIN_PAUSED,
        [VM_STOPPED] = DOMAIN_STOPPED,
    };

    if (!sim_host_answers(host))
        return (DomainStatus){.state = DOMAIN_UNREACHABLE};

    const SimDomain *domain = sim_host_domain(host, vm);

    if (!domain)
        return (DomainStatus){.state = DOMAIN_ABSENT};
    return (DomainStatus){states[domain->state], domain->incoming || vm->migration.from == host,
                          .persistent = domain->persistent, .autostart = domain->autostart};
}

static void inspect(const Call *call)
{
    link_send(call->hypervisor->link,
              (Message){.event = {.type = EVENT_INSPECTED,
                                  .id = call->command->id,
                                  .inspected.source = domain_status(call->from, call->vm),
                                  .inspected.target = domain_status(call->to, call->vm)}});
}

static void switch_over(void *context, void *subject)
{
    Hypervisor *hypervisor = context;
    SimVm *vm = subject;
    SimMigration migration = vm->migration;

    if (!migration.from || migration.ends_ms != hypervisor->world->timers->now_ms)
        return;

    SimDomain moved = *sim_host_domain(migration.from, vm);

    /* As in libvirt, autostart does not migrate. The definition keeps its old stamp. */
    moved.autostart = false;
    vm->migration = (SimMigration){0};
    world_remove_domain(hypervisor->world, migration.from, vm);
    world_put_domain(hypervisor->world, migration.to, moved);
    send_result(hypervisor, migration.command_id, RESULT_DONE, NULL);
}

/* Ends the VM's migration, if any, and leaves it on its source. `why` must be static. */
static void fail_migration(Hypervisor *hypervisor, SimVm *vm, const char *why)
{
    World *world = hypervisor->world;
    SimMigration migration = vm->migration;

    if (!migration.from)
        return;

    ActionRecord *action = &g_array_index(world->actions, ActionRecord, migration.action);

    action->done_ms = world->timers->now_ms;
    action->failed = true;
    vm->migration = (SimMigration){0};
    world_remove_domain(world, migration.to, vm);
    send_result(hypervisor, migration.command_id, RESULT_FAILED, why);
}

/* Each round copies what the last one dirtied, so the net rate is bandwidth less dirty rate. */
static int64_t migration_end_ms(const Call *call)
{
    const Vm *vm = call->vm->initial;
    int64_t bandwidth = call->command->migrate.settings->migration.bandwidth_bytes_per_s;
    double gain = (double)(bandwidth > 0 ? bandwidth : DEFAULT_BYTES_PER_S) -
                  (isnan(vm->dirty_bytes_per_s) ? 0 : vm->dirty_bytes_per_s);
    double length_ms = ceil((double)vm->spec->memory_bytes * SECOND_MS / gain);

    if (gain <= 0 || length_ms > WORKLOAD_MAX_MS)
        return FOREVER;
    return call->world->timers->now_ms + (int64_t)length_ms;
}

static void begin_migration(const Call *call)
{
    SimVm *vm = call->vm;
    int64_t ends_ms = migration_end_ms(call);

    vm->migration = (SimMigration){call->from, call->to, ends_ms, call->command->id,
                                   record_action(call, ACTION_MIGRATE, ends_ms)};
    world_put_domain(call->world, call->to, (SimDomain){vm, VM_PAUSED, .incoming = true});
    if (ends_ms != FOREVER)
        timer_queue_add(call->world->timers, ends_ms, switch_over, call->hypervisor, vm, NULL);
}

static bool is_active(DomainStatus status)
{
    return status.state == DOMAIN_RUNNING || status.state == DOMAIN_PAUSED;
}

static void migrate(const Call *call)
{
    DomainStatus source = domain_status(call->from, call->vm);
    DomainStatus target = domain_status(call->to, call->vm);

    if (target.state == DOMAIN_UNREACHABLE || is_active(target)) {
        refuse(call, "the target cannot take it");
    } else if (call->command->migrate.offline && source.state == DOMAIN_STOPPED) {
        record_action(call, ACTION_MIGRATE, call->world->timers->now_ms);
        world_put_domain(call->world, call->to,
                         (SimDomain){call->vm, VM_STOPPED, .persistent = true,
                                     .stamped = sim_host_domain(call->from, call->vm)->stamped});
        succeed(call);
    } else if (!call->command->migrate.offline && is_active(source) && !call->vm->migration.from) {
        begin_migration(call);
    } else {
        refuse(call, "the source cannot send it");
    }
}

static void abort_migration(const Call *call)
{
    if (call->vm->migration.from == call->from)
        fail_migration(call->hypervisor, call->vm, "it was aborted");
}

void hypervisor_shut_down(Hypervisor *hypervisor, SimVm *vm)
{
    fail_migration(hypervisor, vm, "the guest was shut down");
    vm->ended = true;
    world_end_outage(hypervisor->world, vm, false);
    while (vm->hosts->len > 0)
        world_remove_domain(hypervisor->world, vm->hosts->pdata[0], vm);
}

static void depart(void *hypervisor, void *vm)
{
    hypervisor_shut_down(hypervisor, vm);
}

static void start_lifetime(Hypervisor *hypervisor, SimVm *vm)
{
    const World *world = hypervisor->world;
    int64_t life_ms = g_array_index(world->workload->schedules, VmSchedule, vm->index).life_ms;

    vm->started_ms = world->timers->now_ms;
    if (life_ms != FOREVER)
        timer_queue_add(world->timers, vm->started_ms + life_ms, depart, hypervisor, vm, NULL);
}

/* Returns false if the hook refuses it. */
static bool start_domain(Hypervisor *hypervisor, SimHost *host, SimDomain domain)
{
    World *world = hypervisor->world;
    SimVm *vm = domain.vm;
    const char *stamp = sim_domain_spec(&domain)->boot_stamp;

    if (stamp && g_strcmp0(stamp, host->facts ? host->facts->boot_id : NULL) != 0)
        return false;
    domain.state = VM_RUNNING;
    world_put_domain(world, host, domain);
    world_end_outage(world, vm, true);
    if (vm->started_ms == NOT_STARTED)
        start_lifetime(hypervisor, vm);
    else if (vm->ended) /* No report could tell the controller so. */
        timer_queue_add(world->timers, world->timers->now_ms + world->workload->step_ms, depart,
                        hypervisor, vm, NULL);
    return true;
}

static void start(const Call *call)
{
    if (domain_status(call->to, call->vm).state != DOMAIN_ABSENT) {
        refuse(call, "the host cannot take it");
        return;
    }

    SimDomain domain = {.vm = call->vm};

    if (call->command->boot_id || sim_domain_spec(&domain)->boot_stamp)
        domain.stamped = world_stamp(call->world, call->vm, call->command->boot_id);
    if (!start_domain(call->hypervisor, call->to, domain)) {
        send_result(call->hypervisor, call->command->id, RESULT_FAILED, REFUSED_BY_HOOK);
        return;
    }
    record_action(call, ACTION_START, 0);
    succeed(call);
}

static void finish(const Call *call)
{
    DomainStatus source = domain_status(call->from, call->vm);
    DomainStatus target = domain_status(call->to, call->vm);

    if (target.state == DOMAIN_UNREACHABLE || target.state == DOMAIN_ABSENT ||
        (call->from && source.state == DOMAIN_UNREACHABLE)) {
        refuse(call, "the guest cannot be reached");
        return;
    }

    SimDomain domain = *sim_host_domain(call->to, call->vm);

    domain.persistent = true;
    domain.autostart = call->command->finish.autostart;
    world_put_domain(call->world, call->to, domain);
    if (source.state == DOMAIN_STOPPED)
        world_remove_domain(call->world, call->from, call->vm);
    succeed(call);
}

static void measure(const Call *call)
{
    const Vm *vm = call->vm->initial;

    if (isnan(vm->dirty_bytes_per_s))
        return;
    link_send(call->hypervisor->link,
              (Message){.event = {.type = EVENT_MEASURED,
                                  .measured.vm = vm_spec_key(vm->spec),
                                  .measured.dirty_bytes_per_s = vm->dirty_bytes_per_s}});
}

static void power_off(const Call *call)
{
    if (!sim_host_answers(call->to) || call->to->domains->len > 0) {
        refuse(call, "libvirt does not say that it is empty");
        return;
    }
    record_action(call, ACTION_POWER_OFF, 0);
    world_set_state(call->world, call->to, SIM_HOST_OFF);
    succeed(call);
}

static void finish_boot(void *context, void *subject)
{
    Hypervisor *hypervisor = context;
    World *world = hypervisor->world;
    SimHost *host = subject;

    if (host->state != SIM_HOST_BOOTING ||
        world->timers->now_ms != host->since_ms + host->initial->spec->boot_time_ms)
        return;
    world_set_state(world, host, SIM_HOST_UP);
    for (guint i = 0; i < host->domains->len; i++) {
        SimDomain domain = g_array_index(host->domains, SimDomain, i);

        if (domain.autostart)
            start_domain(hypervisor, host, domain);
    }
    reports_send(world, hypervisor->link, host, 0);
}

static void boot(Hypervisor *hypervisor, SimHost *host)
{
    TimerQueue *timers = hypervisor->world->timers;
    bool broken = host->failure == FAILURE_CRASH;

    world_set_state(hypervisor->world, host, broken ? SIM_HOST_DEAD : SIM_HOST_BOOTING);
    timer_queue_add(timers, timers->now_ms + host->initial->spec->boot_time_ms, finish_boot,
                    hypervisor, host, NULL);
}

static void power_on(const Call *call)
{
    if (call->to->state == SIM_HOST_OFF) {
        record_action(call, ACTION_POWER_ON, 0);
        call->to->fenced = false;
        boot(call->hypervisor, call->to);
    }
    succeed(call);
}

static void probe(const Call *call)
{
    static const PowerReading readings[] = {
        [SIM_HOST_OFF] = POWER_READING_OFF,
        [SIM_HOST_BOOTING] = POWER_READING_ON,
        [SIM_HOST_UP] = POWER_READING_ON,
        [SIM_HOST_DEAD] = POWER_READING_UNKNOWN,
    };

    link_send(call->hypervisor->link,
              (Message){.event = {.type = call->command->type == COMMAND_PING ? EVENT_PINGED
                                                                              : EVENT_PROBED,
                                  .id = call->command->id,
                                  .probed.host = call->to->initial->spec->name,
                                  .probed.reading = readings[call->to->state],
                                  .probed.libvirt_answers = sim_host_answers(call->to)}});
}

static void fail_migrations(Hypervisor *hypervisor, SimHost *host)
{
    for (guint i = host->domains->len; i-- > 0;) {
        SimVm *vm = g_array_index(host->domains, SimDomain, i).vm;

        if (vm->migration.from == host || vm->migration.to == host)
            fail_migration(hypervisor, vm, "the connection was lost");
    }
}

static void stop_host(Hypervisor *hypervisor, SimHost *host, SimHostState state)
{
    World *world = hypervisor->world;

    fail_migrations(hypervisor, host);
    for (guint i = host->domains->len; i-- > 0;) {
        SimDomain domain = g_array_index(host->domains, SimDomain, i);

        if (sim_domain_is_live(&domain))
            world_begin_outage(world, domain.vm);
        domain.state = VM_STOPPED;
        if (domain.persistent)
            world_put_domain(world, host, domain);
        else
            world_remove_domain(world, host, domain.vm);
    }
    world_set_state(world, host, state);
}

void hypervisor_set_failure(Hypervisor *hypervisor, SimHost *host, FailureType failure)
{
    host->failure = failure;
    if (failure == FAILURE_CRASH && host->state != SIM_HOST_OFF)
        stop_host(hypervisor, host, SIM_HOST_DEAD);
    else if (failure == FAILURE_NETWORK)
        fail_migrations(hypervisor, host);
    else if (failure == FAILURE_NONE && host->state == SIM_HOST_DEAD)
        boot(hypervisor, host);
}

static void read_fence(const Call *call)
{
    bool off = call->to->state == SIM_HOST_OFF;

    link_send(
        call->hypervisor->link,
        (Message){.event = {.type = EVENT_FENCE_READ,
                            .id = call->command->id,
                            .fence_read.host = call->to->initial->spec->name,
                            .fence_read.path = FENCE_PATH,
                            .fence_read.reading = off ? POWER_READING_OFF : POWER_READING_ON}});
}

static void fence(const Call *call)
{
    record_action(call, ACTION_FENCE, 0);
    stop_host(call->hypervisor, call->to, SIM_HOST_OFF);
    call->to->fenced = true;
    succeed(call);
}

/* Returns the error, or NULL. */
static const char *run_task(const Call *call, const DefinitionTask *task, Definition *definition)
{
    SimVm *vm = world_find_vm(call->world, task->uuid);

    if (!sim_host_domain(call->to, vm))
        return "there is no such guest";

    SimDomain domain = *sim_host_domain(call->to, vm);

    if (task->stamp != STAMP_KEEP) {
        domain.stamped =
            world_stamp(call->world, vm, task->stamp == STAMP_SET ? call->command->boot_id : NULL);
        world_put_domain(call->world, call->to, domain);
    }
    if (task->start && domain.state == VM_STOPPED) {
        if (!start_domain(call->hypervisor, call->to, domain))
            return REFUSED_BY_HOOK;
        definition->started = true;
        world_add_action(call->world,
                         (ActionRecord){ACTION_START, vm->index, NO_HOST, call->to->index,
                                        .reason = "its host has booted again"});
    }
    if (task->fetch && domain.persistent)
        definition->xml = g_strdup("<domain/>");
    else if (task->fetch)
        definition->problem = g_strdup("is transient, so it has no definition");
    return NULL;
}

static void protect(const Call *call)
{
    const GArray *tasks = call->command->protect.tasks;
    Message answer = {.event = {.type = EVENT_PROTECTED,
                                .id = call->command->id,
                                .protected.host = call->to->initial->spec->name}};

    if (sim_host_answers(call->to)) {
        answer.event.protected.hook = call->command->protect.try_hook ? HOOK_WORKS : HOOK_UNKNOWN;
        answer.definitions = definition_array_new();
    } else {
        answer.event.error = "libvirt does not answer";
    }
    for (guint i = 0; answer.definitions && i < tasks->len; i++) {
        const DefinitionTask *task = &g_array_index(tasks, DefinitionTask, i);
        Definition definition = {.uuid = g_strdup(task->uuid)};

        definition.error = g_strdup(run_task(call, task, &definition));
        g_array_append_val(answer.definitions, definition);
    }
    link_send(call->hypervisor->link, answer);
}

static void undefine(const Call *call)
{
    if (domain_status(call->from, call->vm).state == DOMAIN_STOPPED &&
        (!call->to || domain_status(call->to, call->vm).persistent))
        world_remove_domain(call->world, call->from, call->vm);
}

static void receive(void *context, const Message *message)
{
    static void (*const handlers[COMMAND_COUNT])(const Call *) = {
        [COMMAND_INSPECT] = inspect,       [COMMAND_MIGRATE] = migrate,
        [COMMAND_ABORT] = abort_migration, [COMMAND_START] = start,
        [COMMAND_FINISH] = finish,         [COMMAND_MEASURE] = measure,
        [COMMAND_POWER_OFF] = power_off,   [COMMAND_POWER_ON] = power_on,
        [COMMAND_PROBE] = probe,           [COMMAND_PING] = probe,
        [COMMAND_READ_FENCE] = read_fence, [COMMAND_FENCE] = fence,
        [COMMAND_PROTECT] = protect,       [COMMAND_UNDEFINE] = undefine,
    };
    Hypervisor *hypervisor = context;
    World *world = hypervisor->world;
    const Command *command = message->command;

    if (handlers[command->type]) {
        handlers[command->type](
            &(Call){hypervisor, world, command, world_find_vm(world, command->vm),
                    world_find_host(world, command->from), world_find_host(world, command->to)});
    }
}

void hypervisor_start(Hypervisor *hypervisor)
{
    World *world = hypervisor->world;

    hypervisor->link->cluster = (LinkEnd){receive, hypervisor};
    for (int i = 0; i < world->workload->cluster->vm_count; i++) {
        if (world->vms[i].started_ms != NOT_STARTED)
            start_lifetime(hypervisor, &world->vms[i]);
    }
}

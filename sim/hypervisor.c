#include "sim/hypervisor.h"

#include "sim/reports.h"

/* With no `migration.bandwidth`: a gigabit link. */
#define DEFAULT_BYTES_PER_S (125 * MIB)

/* A command, with its names looked up. */
typedef struct {
    Hypervisor *hypervisor;
    World *world;
    const Command *command;
    Tenant *tenant;
    Machine *from;
    Machine *to;
} Order;

static void send_result(Hypervisor *hypervisor, int64_t id, Result result, const char *text)
{
    link_send(hypervisor->link,
              (Message){.event = {.type = EVENT_RESULT, .id = id, .result = result, .text = text}});
}

static void succeed(const Order *order)
{
    send_result(order->hypervisor, order->command->id, RESULT_DONE, NULL);
}

static void refuse(const Order *order, const char *why)
{
    send_result(order->hypervisor, order->command->id, RESULT_REFUSED, why);
}

static guint note_deed(const Order *order, ActionType type, int64_t done_ms)
{
    return world_add_deed(order->world, (Deed){
                                            .type = type,
                                            .vm = order->tenant ? order->tenant->index : NO_VM,
                                            .from = order->from ? order->from->index : NO_HOST,
                                            .to = order->to->index,
                                            .done_ms = done_ms,
                                            .reason = order->command->reason,
                                        });
}

static DomainStatus presence_on(const Machine *machine, const Tenant *tenant)
{
    static const DomainState states[] = {
        [VM_RUNNING] = DOMAIN_RUNNING,
        [VM_PAUSED] = DOMAIN_PAUSED,
        [VM_STOPPED] = DOMAIN_STOPPED,
    };

    if (!machine || machine->state != MACHINE_UP)
        return (DomainStatus){.state = DOMAIN_UNREACHABLE};

    const Domain *domain = machine_domain(machine, tenant);

    if (!domain)
        return (DomainStatus){.state = DOMAIN_ABSENT};
    return (DomainStatus){states[domain->state],
                          domain->incoming || tenant->transfer.from == machine, domain->persistent,
                          domain->autostart};
}

static void inspect(const Order *order)
{
    link_send(order->hypervisor->link,
              (Message){.event = {.type = EVENT_INSPECTED,
                                  .id = order->command->id,
                                  .source = presence_on(order->from, order->tenant),
                                  .target = presence_on(order->to, order->tenant)}});
}

static void switch_over(void *context, void *subject)
{
    Hypervisor *hypervisor = context;
    Tenant *tenant = subject;
    Transfer transfer = tenant->transfer;

    if (!transfer.from || transfer.ends_ms != hypervisor->world->agenda->now_ms)
        return;

    Domain moved = *machine_domain(transfer.from, tenant);

    /* As in libvirt, autostart does not travel. */
    moved.autostart = false;
    tenant->transfer = (Transfer){0};
    world_remove_domain(hypervisor->world, transfer.from, tenant);
    world_put_domain(hypervisor->world, transfer.to, moved);
    send_result(hypervisor, transfer.command_id, RESULT_DONE, NULL);
}

void hypervisor_break_transfer(Hypervisor *hypervisor, Tenant *tenant, const char *why)
{
    World *world = hypervisor->world;
    Transfer transfer = tenant->transfer;

    if (!transfer.from)
        return;

    Deed *deed = &g_array_index(world->deeds, Deed, transfer.deed);

    deed->done_ms = world->agenda->now_ms;
    deed->failed = true;
    tenant->transfer = (Transfer){0};
    world_remove_domain(world, transfer.to, tenant);
    send_result(hypervisor, transfer.command_id, RESULT_FAILED, why);
}

/* Each round copies what was dirtied in the last, and the rounds add up to this. */
static int64_t transfer_end_ms(const Order *order)
{
    const Vm *vm = order->tenant->vm;
    int64_t bandwidth = order->command->settings->migration.bandwidth_bytes_per_s;
    double gain = (double)(bandwidth > 0 ? bandwidth : DEFAULT_BYTES_PER_S) -
                  (isnan(vm->dirty_bytes_per_s) ? 0 : vm->dirty_bytes_per_s);
    double length_ms = ceil((double)vm->spec->memory_bytes * SECOND_MS / gain);

    if (gain <= 0 || length_ms > WORKLOAD_MAX_MS)
        return FOR_EVER;
    return order->world->agenda->now_ms + (int64_t)length_ms;
}

static void begin_transfer(const Order *order)
{
    Tenant *tenant = order->tenant;
    int64_t ends_ms = transfer_end_ms(order);

    tenant->transfer = (Transfer){order->from, order->to, ends_ms, order->command->id,
                                  note_deed(order, ACTION_MIGRATE, ends_ms)};
    world_put_domain(order->world, order->to, (Domain){tenant, VM_PAUSED, .incoming = true});
    if (ends_ms != FOR_EVER)
        agenda_add(order->world->agenda, ends_ms, switch_over, order->hypervisor, tenant, NULL);
}

static bool is_active(DomainStatus presence)
{
    return presence.state == DOMAIN_RUNNING || presence.state == DOMAIN_PAUSED;
}

static void migrate(const Order *order)
{
    DomainStatus source = presence_on(order->from, order->tenant);
    DomainStatus target = presence_on(order->to, order->tenant);

    if (target.state == DOMAIN_UNREACHABLE || is_active(target)) {
        refuse(order, "the target cannot take it");
    } else if (order->command->offline && source.state == DOMAIN_STOPPED) {
        note_deed(order, ACTION_MIGRATE, order->world->agenda->now_ms);
        world_put_domain(order->world, order->to,
                         (Domain){order->tenant, VM_STOPPED, .persistent = true});
        succeed(order);
    } else if (!order->command->offline && is_active(source) && !order->tenant->transfer.from) {
        begin_transfer(order);
    } else {
        refuse(order, "the source cannot send it");
    }
}

static void abort_transfer(const Order *order)
{
    if (order->tenant->transfer.from == order->from)
        hypervisor_break_transfer(order->hypervisor, order->tenant, "it was aborted");
}

void hypervisor_shut_down(Hypervisor *hypervisor, Tenant *tenant)
{
    hypervisor_break_transfer(hypervisor, tenant, "the guest was shut down");
    while (tenant->machines->len > 0)
        world_remove_domain(hypervisor->world, tenant->machines->pdata[0], tenant);
}

static void depart(void *hypervisor, void *tenant)
{
    hypervisor_shut_down(hypervisor, tenant);
}

static void begin_life(Hypervisor *hypervisor, Tenant *tenant)
{
    const World *world = hypervisor->world;
    int64_t life_ms = g_array_index(world->workload->stays, Stay, tenant->index).life_ms;

    tenant->started_ms = world->agenda->now_ms;
    if (life_ms != FOR_EVER)
        agenda_add(world->agenda, tenant->started_ms + life_ms, depart, hypervisor, tenant, NULL);
}

static void start(const Order *order)
{
    if (presence_on(order->to, order->tenant).state != DOMAIN_ABSENT) {
        refuse(order, "the host cannot take it");
        return;
    }
    note_deed(order, ACTION_START, 0);
    world_put_domain(order->world, order->to, (Domain){order->tenant, .state = VM_RUNNING});
    begin_life(order->hypervisor, order->tenant);
    succeed(order);
}

static void finish(const Order *order)
{
    DomainStatus source = presence_on(order->from, order->tenant);
    DomainStatus target = presence_on(order->to, order->tenant);

    if (target.state == DOMAIN_UNREACHABLE || target.state == DOMAIN_ABSENT ||
        (order->from && source.state == DOMAIN_UNREACHABLE)) {
        refuse(order, "the guest cannot be reached");
        return;
    }

    Domain domain = *machine_domain(order->to, order->tenant);

    domain.persistent = true;
    domain.autostart = order->command->autostart;
    world_put_domain(order->world, order->to, domain);
    if (source.state == DOMAIN_STOPPED)
        world_remove_domain(order->world, order->from, order->tenant);
    succeed(order);
}

static void measure(const Order *order)
{
    const Vm *vm = order->tenant->vm;

    if (isnan(vm->dirty_bytes_per_s))
        return;
    link_send(order->hypervisor->link,
              (Message){.event = {.type = EVENT_MEASURED,
                                  .vm = vm_spec_key(vm->spec),
                                  .dirty_bytes_per_s = vm->dirty_bytes_per_s}});
}

static void power_off(const Order *order)
{
    if (order->to->state != MACHINE_UP || order->to->domains->len > 0) {
        refuse(order, "libvirt does not say that it is empty");
        return;
    }
    note_deed(order, ACTION_POWER_OFF, 0);
    world_set_state(order->world, order->to, MACHINE_OFF);
    succeed(order);
}

static void come_up(void *context, void *subject)
{
    Hypervisor *hypervisor = context;
    World *world = hypervisor->world;
    Machine *machine = subject;

    if (machine->state != MACHINE_BOOTING ||
        world->agenda->now_ms != machine->since_ms + machine->host->spec->boot_time_ms)
        return;
    world_set_state(world, machine, MACHINE_UP);
    reports_send_first(world, hypervisor->link, machine);
}

static void power_on(const Order *order)
{
    Agenda *agenda = order->world->agenda;

    if (order->to->state == MACHINE_OFF) {
        note_deed(order, ACTION_POWER_ON, 0);
        world_set_state(order->world, order->to, MACHINE_BOOTING);
        agenda_add(agenda, agenda->now_ms + order->to->host->spec->boot_time_ms, come_up,
                   order->hypervisor, order->to, NULL);
    }
    succeed(order);
}

static void probe(const Order *order)
{
    static const PowerReading readings[] = {
        [MACHINE_OFF] = POWER_READING_OFF,
        [MACHINE_BOOTING] = POWER_READING_ON,
        [MACHINE_UP] = POWER_READING_ON,
        [MACHINE_DEAD] = POWER_READING_UNKNOWN,
    };

    link_send(order->hypervisor->link,
              (Message){.event = {.type = EVENT_PROBED,
                                  .id = order->command->id,
                                  .host = order->to->host->spec->name,
                                  .reading = readings[order->to->state],
                                  .libvirt_answers = order->to->state == MACHINE_UP}});
}

static void receive(void *context, const Message *message)
{
    static void (*const handlers[])(const Order *) = {
        [COMMAND_INSPECT] = inspect,      [COMMAND_MIGRATE] = migrate,
        [COMMAND_ABORT] = abort_transfer, [COMMAND_START] = start,
        [COMMAND_FINISH] = finish,        [COMMAND_MEASURE] = measure,
        [COMMAND_POWER_OFF] = power_off,  [COMMAND_POWER_ON] = power_on,
        [COMMAND_PROBE] = probe,
    };
    Hypervisor *hypervisor = context;
    World *world = hypervisor->world;
    const Command *command = message->command;

    if (handlers[command->type]) {
        handlers[command->type](
            &(Order){hypervisor, world, command, world_tenant(world, command->vm),
                     world_machine(world, command->from), world_machine(world, command->to)});
    }
}

void hypervisor_start(Hypervisor *hypervisor)
{
    World *world = hypervisor->world;

    hypervisor->link->cluster = (LinkEnd){receive, hypervisor};
    for (int i = 0; i < world->workload->cluster->vm_count; i++) {
        if (world->tenants[i].started_ms != NOT_YET)
            begin_life(hypervisor, &world->tenants[i]);
    }
}

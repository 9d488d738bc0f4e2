/*
 * Runs many agents in one process, with the real agent's connection code and synthetic samples.
 *
 *     agent-load PKI_DIRECTORY ADDRESS HOSTS GUESTS_EACH
 *
 * Hosts are h0, h1 and so on, and get certificates from the directory's authority if they have
 * none. It prints how many are connected whenever that changes, and runs until it is killed.
 *
 * With 20 VMs each, one host in 50 is so overloaded that its VMs wait for the processor, and the
 * others are at 20 to 60 %. Each sample differs from its VM's mean by up to 30 %, so that
 * successive plans differ.
 */
#include "agent/daemon_link.h"
#include "agent/timing.h"
#include "base/log.h"
#include "base/strings.h"
#include "net/authority.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INTERVAL_MS (10 * SECOND_MS)
#define HOST_CPUS 64
#define MAX_CONNECTING 400
#define OVERLOADED_EVERY 50
#define CPU_FEATURES 100 /* as a recent processor's model expands to */

typedef struct {
    int index;
    AgentConfig config;
    DaemonLink *link;
    uv_timer_t timer;
    GBytes *facts;
    GPtrArray *specs; /* of GBytes */
    int64_t counted_us;
    int64_t *vm_cpu_ns;
    int64_t cpu_ns;
} FakeHost;

/*
 * Replaces connect(), so that the agents come from a hundred addresses next to the daemon's. From
 * one, they would use up most of its ports, and the kernel would take long to find each free one.
 */
int connect_from_many(int fd, const struct sockaddr *to, socklen_t length) __asm__("connect");

int connect_from_many(int fd, const struct sockaddr *to, socklen_t length)
{
    if (to->sa_family == AF_INET) {
        uint32_t subnet = ntohl(((const struct sockaddr_in *)to)->sin_addr.s_addr) & ~0xffU;
        struct sockaddr_in from = {AF_INET, .sin_addr.s_addr = htonl(subnet + 100 + fd % 100)};
        setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){1}, sizeof(int));
        if (bind(fd, (struct sockaddr *)&from, sizeof from) < 0)
            return -1;
    }
    return (int)syscall(SYS_connect, fd, to, length);
}

static GStrv numbered(const char *prefix, int count)
{
    GStrv list = g_new0(char *, count + 1);
    for (int i = 0; i < count; i++)
        list[i] = g_strdup_printf("%s%03d", prefix, i);
    return list;
}

static GBytes *make_facts(const char *name)
{
    g_autoptr(HostFacts) facts = host_facts_new();
    facts->uuid = g_uuid_string_random();
    facts->boot_id = g_strdup(name);
    facts->cpus = HOST_CPUS;
    facts->memory_bytes = 512 * GIB;
    facts->cpu.features = numbered("flag", CPU_FEATURES);
    facts->machines = numbered("pc-q35-", 80);
    strings_add(&facts->bridges, "br000");
    strings_add(&facts->storage, "/srv/images");
    return wire_spec_encode_host(facts);
}

static GBytes *make_spec(int host, int vm)
{
    g_autofree char *name = g_strdup_printf("vm%d-%d", host, vm);
    g_autoptr(VmSpec) spec = vm_spec_new(name);
    spec->vcpus = 4;
    spec->memory_bytes = 8 * GIB;
    spec->tags = numbered("tag", 2);
    spec->needs.machine = g_strdup("pc-q35-007");
    spec->needs.cpu_mode = CPU_MODE_FEATURES;
    spec->needs.cpu.features = numbered("flag", CPU_FEATURES);
    spec->needs.bridges = numbered("br", 1);
    spec->needs.disks = numbered("/srv/images/disk", 2);
    return wire_spec_encode_vm(spec);
}

static void run_vms(FakeHost *host, int64_t now_us)
{
    double mean_threads =
        host->index % OVERLOADED_EVERY == 0 ? 3.1 : 0.64 + 0.08 * (host->index % 17);

    for (unsigned i = 0; i < host->specs->len; i++) {
        double threads = mean_threads * (0.9 + 0.05 * (i % 5)) * g_random_double_range(0.7, 1.3);
        int64_t used_ns = (int64_t)(threads * (double)(now_us - host->counted_us) * 1000);

        host->vm_cpu_ns[i] += used_ns;
        host->cpu_ns += used_ns;
    }
    host->counted_us = now_us;
}

static void send_sample(uv_timer_t *timer)
{
    FakeHost *host = timer->data;
    g_autoptr(Sample) sample = sample_new();
    sample->counted_us = timing_now_us();
    sample->began_ms = sample->counted_us / 1000;
    sample->facts = g_bytes_ref(host->facts);
    run_vms(host, sample->counted_us);
    sample->counters =
        (HostCounters){host->cpu_ns, sample->counted_us * 1000 * HOST_CPUS, 300 * GIB, 0, 0};
    for (unsigned i = 0; i < host->specs->len; i++) {
        SampledVm vm = {
            .counters = {.id = 1,
                         .cpu_ns = host->vm_cpu_ns[i],
                         .delay_ns = host->index % OVERLOADED_EVERY ? 0 : host->vm_cpu_ns[i] / 4,
                         .resident_bytes = 4 * GIB,
                         .touched_bytes = -1},
            .spec = g_bytes_ref(host->specs->pdata[i]),
        };
        g_snprintf(vm.counters.uuid, sizeof vm.counters.uuid, "%08x-0000-4000-8000-%012x",
                   host->index, i);
        g_array_append_val(sample->vms, vm);
    }
    daemon_link_send_sample(host->link, sample);
}

static unsigned on_welcome(void *data)
{
    uv_timer_start(&((FakeHost *)data)->timer, send_sample, 0, INTERVAL_MS);
    return 0;
}

static bool make_host(FakeHost *host, const char *pki, int vm_count, GError **error)
{
    AgentConfig *config = &host->config;
    config->name = g_strdup_printf("h%d", host->index);
    config->interval_ms = INTERVAL_MS;
    config->tls.ca = g_strdup_printf("%s/ca.pem", pki);
    config->tls.cert = g_strdup_printf("%s/%s.pem", pki, config->name);
    config->tls.key = g_strdup_printf("%s/%s.key", pki, config->name);
    if (access(config->tls.cert, F_OK) < 0 &&
        !authority_issue(pki, config->name, NULL, CERTIFICATE_LIFETIME_S, error))
        return false;
    config->credentials = credentials_load(&config->tls, error);

    host->facts = make_facts(config->name);
    host->specs = g_ptr_array_new();
    host->counted_us = timing_now_us();
    host->vm_cpu_ns = g_new0(int64_t, vm_count);
    for (int i = 0; i < vm_count; i++)
        g_ptr_array_add(host->specs, make_spec(host->index, i));
    return config->credentials != NULL;
}

typedef struct {
    FakeHost *hosts;
    int count;
    int connected;
    int started;
    Dispatcher *dispatcher;
    const char *address;
} Fleet;

/* Real agents shake hands on their own processors. These share one, so they start a few at a time.
 */
static void on_tick(uv_timer_t *timer)
{
    Fleet *fleet = timer->data;
    int connected = 0;
    for (int i = 0; i < fleet->started; i++)
        connected += daemon_link_is_up(fleet->hosts[i].link);
    while (fleet->started < MIN(connected + MAX_CONNECTING, fleet->count)) {
        FakeHost *host = &fleet->hosts[fleet->started++];
        host->link = daemon_link_open(timer->loop, fleet->dispatcher, &host->config, fleet->address,
                                      on_welcome, host);
    }
    if (connected != fleet->connected) {
        printf("connected %d\n", connected);
        fflush(stdout);
    }
    fleet->connected = connected;
}

int main(int argc, char **argv)
{
    guint64 host_count = 0;
    guint64 vm_count = 0;
    log_init("agent-load", false);
    if (argc != 5 || !g_ascii_string_to_unsigned(argv[3], 10, 1, 100000, &host_count, NULL) ||
        !g_ascii_string_to_unsigned(argv[4], 10, 0, WIRE_MAX_ITEMS, &vm_count, NULL)) {
        log_error("usage: agent-load PKI_DIRECTORY ADDRESS HOSTS GUESTS_EACH");
        return EXIT_USAGE;
    }
    g_random_set_seed(1);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    g_autofree FakeHost *hosts = g_new0(FakeHost, host_count);
    uv_loop_t *loop = uv_default_loop();
    Fleet fleet = {hosts, (int)host_count, -1, 0, dispatcher_new(loop), argv[2]};
    for (int i = 0; i < fleet.count; i++) {
        g_autoptr(GError) error = NULL;
        FakeHost *host = &hosts[i];
        host->index = i;
        if (!make_host(host, argv[1], (int)vm_count, &error)) {
            log_error("%s", error->message);
            return EXIT_FAILURE;
        }
        uv_timer_init(loop, &host->timer);
        host->timer.data = host;
    }

    uv_timer_t watch = {.data = &fleet};
    uv_timer_init(loop, &watch);
    uv_timer_start(&watch, on_tick, 0, 200);
    return uv_run(loop, UV_RUN_DEFAULT);
}

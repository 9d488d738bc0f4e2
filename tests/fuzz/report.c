/*
 * The input is an agent's frames. Its samples pass through the decoder and the controller to the
 * planner, because that is where an absurd value would do harm.
 */
#include "tests/fuzz/targets.h"

#include "control/interface/status.h"
#include "daemon/agents/report_decoder.h"
#include "policies/policies.h"

#define INTERVAL_MS (10 * SECOND_MS)

static Controller *controller_of_one_host(Instant now)
{
    g_autoptr(Settings) settings = settings_new();
    g_autoptr(ControlConfig) config =
        control_config_new(settings, policies_find(settings->policy, NULL));
    g_autoptr(HostSpec) host = host_spec_new("h1");
    host->cpu_speed = 0;
    control_config_add_host(config, host);
    return controller_new(config, now);
}

static bool take(ReportDecoder *decoder, Controller *controller, const Wire__Sample *sample,
                 Instant now, GError **error)
{
    g_autoptr(Report) report = report_decoder_feed(decoder, sample, INTERVAL_MS, now.ms, error);
    if (!report)
        return false;
    g_autoptr(Effects) effects = effects_new();
    controller_step(
        controller,
        &(Event){.type = EVENT_REPORT, .at = now, .reported.host = "h1", .reported.report = report},
        effects, NULL);
    controller_step(controller, &(Event){.type = EVENT_TICK, .at = now}, effects, NULL);
    g_autoptr(Snapshot) snapshot = controller_snapshot(controller, now);
    plan_unref(planner_plan(snapshot, controller_config(controller)->policy));
    return true;
}

bool fuzz_report(const char *bytes, size_t length, GError **error)
{
    Instant now = {.wall_ms = 20000 * DAY_MS};
    g_autoptr(Controller) controller = controller_of_one_host(now);
    g_autoptr(ReportDecoder) decoder = report_decoder_new();
    for (size_t at = 0, size = 0; at + sizeof(uint32_t) <= length; at += size) {
        uint32_t header;
        memcpy(&header, bytes + at, sizeof header);
        at += sizeof header;
        size = MIN(GUINT32_FROM_BE(header), length - at);
        now.ms += INTERVAL_MS;
        now.wall_ms += INTERVAL_MS;
        g_autoptr(Wire__FromAgent) message =
            wire_unpack(&wire__from_agent__descriptor, (const uint8_t *)bytes + at, size, error);
        if (!message || (message->body_case == WIRE__FROM_AGENT__BODY_SAMPLE &&
                         !take(decoder, controller, message->sample, now, error)))
            return false;
    }
    return true;
}

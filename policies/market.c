#include "policies/market.h"

#include "planner/ledger/priority.h"

static Price price_of(const double *amounts)
{
    return (Price){amounts[RESOURCE_CPU], amounts[RESOURCE_MEMORY]};
}

static Price shares_of(const Ledger *ledger, int host, const double *amounts)
{
    return (Price){ledger_share(ledger, host, RESOURCE_CPU, amounts[RESOURCE_CPU]),
                   ledger_share(ledger, host, RESOURCE_MEMORY, amounts[RESOURCE_MEMORY])};
}

static bool is_above(const Ledger *ledger, int host, Resource resource)
{
    return ledger_load(ledger, host, resource) >
           ledger->hosts[host].thresholds.of[resource].high + LOAD_EPSILON;
}

static bool is_below(const Ledger *ledger, int host, Resource resource)
{
    return ledger_load(ledger, host, resource) <
           ledger->hosts[host].thresholds.of[resource].low - LOAD_EPSILON;
}

bool market_is_seller(const Ledger *ledger, int host)
{
    return ledger_is_measured(ledger, host) &&
           (is_above(ledger, host, RESOURCE_CPU) || is_above(ledger, host, RESOURCE_MEMORY));
}

bool market_is_buyer(const Ledger *ledger, int host)
{
    return ledger_is_measured(ledger, host) && is_below(ledger, host, RESOURCE_CPU) &&
           is_below(ledger, host, RESOURCE_MEMORY);
}

GArray *market_buyers(const Ledger *ledger)
{
    GArray *buyers = g_array_new(false, false, sizeof(int));

    for (int host = 0; host < ledger->host_count; host++)
        if (market_is_buyer(ledger, host))
            g_array_append_val(buyers, host);
    return buyers;
}

static double weight_of(const Ledger *ledger, int vm)
{
    int host = ledger->vms[vm].host;

    return price_weight(shares_of(ledger, host, ledger->vms[vm].demand),
                        shares_of(ledger, host, ledger->hosts[host].used));
}

static bool relieves(const Ledger *ledger, const MoveGroup *group, Resource resource)
{
    return group->demand[resource] > 0 && is_above(ledger, group->from, resource);
}

GArray *market_sellable_vms(Ledger *ledger, int seller, unsigned waivers)
{
    GArray *vms = ranking_new();

    LEDGER_EACH_VM (ledger, seller, vm) {
        g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_OVERLOAD, waivers);

        if (!group.blocked.code &&
            (relieves(ledger, &group, RESOURCE_CPU) || relieves(ledger, &group, RESOURCE_MEMORY)))
            ranking_add(vms, vm, -weight_of(ledger, vm));
    }
    ranking_sort(vms);
    priority_sort_ranking(ledger, vms, LOWEST_FIRST);
    return vms;
}

Lot market_price(Ledger *ledger, int vm, unsigned waivers)
{
    const AuctionParams *params = ledger->params;
    g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_OVERLOAD, waivers);
    Lot lot = {.seller = group.from, .vm = vm, .weight = weight_of(ledger, vm)};

    lot.concession = price_concession(params, ledger->snapshot->hosts[lot.seller].overloaded_ms);
    lot.ask = price_ask(params, lot.concession, price_of(group.demand));
    return lot;
}

static double room_in(const LedgerHost *host, Resource resource, double held)
{
    double limit = host->thresholds.of[resource].high * host->capacity[resource];

    return MAX(limit - host->used[resource] - held, 0);
}

Offer market_offer(const Ledger *ledger, const Lot *lot, int buyer)
{
    const LedgerHost *h = &ledger->hosts[buyer];
    Price room = {room_in(h, RESOURCE_CPU, 0), room_in(h, RESOURCE_MEMORY, h->leaving_used_bytes)};
    Price bid = price_bid(ledger->params, lot->concession, room);

    return (Offer){bid, price_distance(lot->ask, bid, price_of(h->capacity)),
                   price_covers(bid, lot->ask)};
}

static bool finds_buyer(Ledger *ledger, const Lot *lot, const GArray *buyers, unsigned waivers)
{
    g_auto(MoveGroup) group = move_group_make(ledger, lot->vm, CAUSE_OVERLOAD, waivers);

    for (guint n = 0; n < buyers->len; n++) {
        int buyer = g_array_index(buyers, int, n);
        Fit fit;

        if (market_offer(ledger, lot, buyer).covers && ledger_fits(ledger, &group, buyer, &fit))
            return true;
    }
    return false;
}

Lot market_lot(Ledger *ledger, int seller, const GArray *buyers, unsigned waivers)
{
    g_autoptr(GArray) vms = market_sellable_vms(ledger, seller, waivers);

    if (vms->len == 0)
        return (Lot){.seller = seller, .vm = NO_VM};

    Lot first = market_price(ledger, ranking_at(vms, 0), waivers);

    for (guint n = 0; first.concession == 1 && n < vms->len; n++) {
        Lot lot = market_price(ledger, ranking_at(vms, n), waivers);

        if (finds_buyer(ledger, &lot, buyers, waivers))
            return lot;
    }
    return first;
}

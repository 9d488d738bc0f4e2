/*
 * The `auction` policy: a continuous double auction, after Wang, Ni and Han. Overloaded hosts sell
 * VMs and underloaded ones buy. Each plan is one round, and prices concede more the longer a seller
 * is overloaded. The pairs closest in CPU-to-memory ratio trade first, once per host.
 */
#include "base/units.h"
#include "planner/policy_api.h"
#include "policies/lines.h"
#include "policies/market.h"

static bool check_params(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const AuctionParams *auction = value;

    if (auction->mu_min <= 1)
        return yaml_expected(file, yaml_at(node, "mu_min"), "more than 1", error);
    if (auction->mu_min > auction->mu_max)
        return yaml_fail(file, node, error, "expected mu_min (%g) to be at most mu_max (%g)",
                         auction->mu_min, auction->mu_max);
    return true;
}

static const AuctionParams defaults = {2 * MINUTE_MS, .beta = 1, .mu_min = 1.05, .mu_max = 1.5};
static const YamlTable params_table = {
    YAML_FIELDS({YAML_KEY("period", yaml_duration, AuctionParams, period_ms), .positive = true},
                {YAML_KEY("beta", yaml_number, AuctionParams, beta), .positive = true},
                {YAML_KEY("mu_min", yaml_number, AuctionParams, mu_min)},
                {YAML_KEY("mu_max", yaml_number, AuctionParams, mu_max)}),
    .check = check_params,
    .size = sizeof(AuctionParams),
};

static const AuctionParams *params_of(const Ledger *ledger)
{
    return ledger->params;
}

#define LAST_RESORTS (WAIVE_FAILOVER | WAIVE_SOFT_RULES)

typedef struct {
    char text[80];
} PriceText;

static PriceText price_text(Price price)
{
    PriceText out;

    g_snprintf(out.text, sizeof out.text, "%.2f threads and %s", price.cpu,
               units_size((int64_t)price.memory).text);
    return out;
}

static char *terms_text(const Ledger *ledger, const Lot *lot, int buyer)
{
    Offer offer = market_offer(ledger, lot, buyer);

    return g_strdup_printf("%s bids %s against an ask of %s, at a distance of %.3f",
                           ledger_host_name(ledger, buyer), price_text(offer.bid).text,
                           price_text(lot->ask).text, offer.distance);
}

/* Trading */

static bool trade(Ledger *ledger, const Lot *lot, int buyer, unsigned waivers)
{
    Resource resource = ledger_scarcest(ledger, lot->seller);
    double load = ledger_load(ledger, lot->seller, resource);
    g_autofree char *terms = terms_text(ledger, lot, buyer);

    return ledger_move(ledger, lot->vm, buyer, CAUSE_OVERLOAD, waivers, NULL) &&
           ledger_commit(
               ledger, "%s is overloaded: %s at %s against a high threshold of %s; it sells %s: %s",
               ledger_host_name(ledger, lot->seller), resources[resource].label,
               units_share(load).text,
               units_share(ledger->hosts[lot->seller].thresholds.of[resource].high).text,
               ledger_vm_name(ledger, lot->vm), terms);
}

/* Returns one Lot for each seller that has not traded yet and has a VM to offer. */
static GArray *gather_lots(Ledger *ledger, const GArray *buyers, const bool *traded,
                           unsigned waivers)
{
    GArray *lots = g_array_new(false, false, sizeof(Lot));

    for (int host = 0; host < ledger->host_count; host++) {
        if (traded[host] || !market_is_seller(ledger, host))
            continue;

        Lot lot = market_lot(ledger, host, buyers, waivers);

        if (lot.vm != NO_VM)
            g_array_append_val(lots, lot);
    }
    return lots;
}

/* Ranks by distance the pairs whose bid covers the ask. An index is lot * buyer count + buyer. */
static GArray *rank_pairs(const Ledger *ledger, const GArray *lots, const GArray *buyers)
{
    GArray *pairs = ranking_new();

    for (guint l = 0; l < lots->len; l++) {
        for (guint b = 0; b < buyers->len; b++) {
            Offer offer =
                market_offer(ledger, &g_array_index(lots, Lot, l), g_array_index(buyers, int, b));

            if (offer.covers)
                ranking_add(pairs, (int)(l * buyers->len + b), offer.distance);
        }
    }
    ranking_sort(pairs);
    return pairs;
}

static void match(Ledger *ledger, bool *traded, unsigned waivers)
{
    g_autoptr(GArray) buyers = market_buyers(ledger);
    g_autoptr(GArray) lots = gather_lots(ledger, buyers, traded, waivers);
    g_autoptr(GArray) pairs = rank_pairs(ledger, lots, buyers);

    for (guint n = 0; n < pairs->len; n++) {
        const Lot *lot = &g_array_index(lots, Lot, ranking_at(pairs, n) / buyers->len);
        int buyer = g_array_index(buyers, int, ranking_at(pairs, n) % buyers->len);

        if (!traded[lot->seller] && !traded[buyer] && trade(ledger, lot, buyer, waivers))
            traded[lot->seller] = traded[buyer] = true;
    }
}

static bool is_covered(const Ledger *ledger, const MoveGroup *group G_GNUC_UNUSED, int host,
                       const void *lot)
{
    return market_offer(ledger, lot, host).covers;
}

/* Powers on a host to buy from a seller that has sold nothing by the end of its period. */
static void sell_to_off_host(Ledger *ledger, int seller)
{
    g_autoptr(GArray) vms = market_sellable_vms(ledger, seller, LAST_RESORTS);
    Mark mark = ledger_mark(ledger);

    for (guint n = 0; n < vms->len; n++) {
        Lot lot = market_price(ledger, ranking_at(vms, n), LAST_RESORTS);
        SearchRequest request = {
            .cause = CAUSE_OVERLOAD, .wanted = is_covered, .wanted_data = &lot};
        g_auto(MoveGroup) group = move_group_make(ledger, lot.vm, CAUSE_OVERLOAD, LAST_RESORTS);
        int host = search_host_to_power_on(ledger, &group, &request);

        if (host != NO_HOST && ledger_power_on(ledger, host, CAUSE_OVERLOAD, NULL) &&
            trade(ledger, &lot, host, LAST_RESORTS))
            return;
        ledger_undo(ledger, mark);
    }
}

/* Whether an underloaded host that has just traded or just come up may bid in a later round. */
static bool is_buyer_coming(const Ledger *ledger, const bool *traded)
{
    for (int host = 0; host < ledger->host_count; host++) {
        const LedgerHost *h = &ledger->hosts[host];

        if (h->state == HOST_UP && (h->warming || traded[host] || h->power_actions > 0) &&
            ledger_is_underloaded(ledger, host))
            return true;
    }
    return false;
}

static void relieve(Ledger *ledger)
{
    g_autofree bool *traded = g_new0(bool, ledger->host_count);
    int64_t period_ms = params_of(ledger)->period_ms;

    match(ledger, traded, 0);
    match(ledger, traded, LAST_RESORTS);
    for (int host = 0; ledger->settings->power.enabled && host < ledger->host_count; host++)
        if (!traded[host] && market_is_seller(ledger, host) &&
            ledger->snapshot->hosts[host].overloaded_ms >= period_ms &&
            !is_buyer_coming(ledger, traded))
            sell_to_off_host(ledger, host);
}

/* Explaining */

/* Returns the buyer at the least distance, preferring those whose bids cover the ask. */
static int nearest_buyer(const Ledger *ledger, const Lot *lot, const GArray *buyers)
{
    g_autoptr(GArray) ranking = ranking_new();

    for (guint n = 0; n < buyers->len; n++) {
        Offer offer = market_offer(ledger, lot, g_array_index(buyers, int, n));

        ranking_add(ranking, g_array_index(buyers, int, n), offer.distance + 2 * !offer.covers);
    }
    ranking_sort(ranking);
    return ranking_at(ranking, 0);
}

static char *clock_text(const Ledger *ledger, int seller)
{
    int64_t left_ms = params_of(ledger)->period_ms - ledger->snapshot->hosts[seller].overloaded_ms;

    if (left_ms <= 0)
        return g_strdup("prices are final");
    return g_strdup_printf("prices concede for another %s", units_duration(left_ms).text);
}

static char *match_text(const Ledger *ledger, const Lot *lot, const GArray *buyers)
{
    if (buyers->len == 0)
        return g_strdup("there is no buyer, as no host is below its low thresholds");

    int buyer = nearest_buyer(ledger, lot, buyers);
    g_autofree char *terms = terms_text(ledger, lot, buyer);
    g_autofree char *clock = clock_text(ledger, lot->seller);

    return g_strdup_printf("%s for %s: %s; %s",
                           market_offer(ledger, lot, buyer).covers ? "there is a match"
                                                                   : "no bid covers the ask",
                           ledger_vm_name(ledger, lot->vm), terms, clock);
}

static char *why_overloaded(Ledger *ledger, int host)
{
    if (!market_is_seller(ledger, host))
        return g_strdup("the auction trades only for CPU and memory");

    g_autoptr(GArray) buyers = market_buyers(ledger);
    Lot lot = market_lot(ledger, host, buyers, LAST_RESORTS);

    if (lot.vm == NO_VM)
        return NULL;

    int buyer = buyers->len > 0 ? nearest_buyer(ledger, &lot, buyers) : NO_HOST;
    g_auto(MoveGroup) group = move_group_make(ledger, lot.vm, CAUSE_OVERLOAD, LAST_RESORTS);
    Fit fit;

    if (buyer == NO_HOST || !market_offer(ledger, &lot, buyer).covers)
        return match_text(ledger, &lot, buyers);
    if (ledger_fits(ledger, &group, buyer, &fit))
        return g_strdup("each host trades once in a round, so it sells again in the next");
    return refusal_text(ledger, &fit.refusal);
}

static void explain_seller(Ledger *ledger, int host, GPtrArray *lines)
{
    const char *name = ledger_host_name(ledger, host);
    g_autoptr(GArray) buyers = market_buyers(ledger);
    Lot lot = market_lot(ledger, host, buyers, 0);

    if (lot.vm == NO_VM) {
        lines_add(lines, "%s is a seller with no VM to offer.", name);
        return;
    }

    g_autofree char *match = match_text(ledger, &lot, buyers);

    lines_add(lines,
              "%s is a seller. Its lot is %s, with a weighted use of %.3f, "
              "and it asks %s, with a concession of %s.",
              name, ledger_vm_name(ledger, lot.vm), lot.weight, price_text(lot.ask).text,
              units_share(lot.concession).text);
    match[0] = g_ascii_toupper(match[0]);
    lines_add(lines, "%s.", match);
}

static void explain_role(Ledger *ledger, int host, GPtrArray *lines)
{
    const char *name = ledger_host_name(ledger, host);

    if (market_is_seller(ledger, host))
        explain_seller(ledger, host, lines);
    else if (market_is_buyer(ledger, host))
        lines_add(lines, "%s is a buyer. Its bid opens at %s and rises to %s.", name,
                  price_text(market_offer(ledger, &(Lot){0}, host).bid).text,
                  price_text(market_offer(ledger, &(Lot){.concession = 1}, host).bid).text);
    else
        lines_add(lines, "%s neither buys nor sells.", name);
}

static void explain_vm_role(Ledger *ledger, int vm, GPtrArray *lines)
{
    int host = ledger->vms[vm].host;

    if (host == NO_HOST || ledger->vms[vm].stopped)
        return;
    if (market_is_seller(ledger, host))
        lines_add(lines, "Its weighted use of its host is %.3f.",
                  market_price(ledger, vm, 0).weight);
    explain_role(ledger, host, lines);
}

static char *explain_move(Ledger *ledger, const MoveGroup *group, int host G_GNUC_UNUSED)
{
    return g_strdup_printf("%s is not selling", ledger_host_name(ledger, group->from));
}

const Policy POLICY_AUCTION = {
    .name = "auction",
    .params = &params_table,
    .defaults = &defaults,
    .time_dependent = true,
    .one_pass = true,
    .relieve = relieve,
    .why_overloaded = why_overloaded,
    .explain_vm = explain_vm_role,
    .explain_host = explain_role,
    .explain_move = explain_move,
};

#include "policies/auto/stock.h"

#include "policies/auto/move_cost.h"

static void add(Stock *stock, int vm)
{
    Ledger *ledger = stock->ledger;
    g_auto(Cargo) cargo = ledger_cargo(ledger, vm, CAUSE_BALANCE, 0);

    if (cargo.stuck.code)
        return;

    Ware ware = {spread_cargo_amounts(ledger, &cargo), move_cost_effort(ledger, &cargo),
                 cargo.memory_bytes, vm, cargo.count};
    g_array_append_val(stock->wares[cargo.from], ware);
}

static void drop(GArray *wares, int vm)
{
    for (guint n = 0; n < wares->len; n++) {
        if (g_array_index(wares, Ware, n).vm == vm) {
            g_array_remove_index(wares, n);
            return;
        }
    }
}

Stock stock_make(Ledger *ledger)
{
    Stock stock = {ledger, g_new(GArray *, ledger->host_count)};

    for (int host = 0; host < ledger->host_count; host++)
        stock.wares[host] =
            g_array_sized_new(false, false, sizeof(Ware), ledger->hosts[host].vm_count);
    for (int vm = 0; vm < ledger->vm_count; vm++)
        if (ledger->vms[vm].host != NO_HOST && !ledger->vms[vm].stopped)
            add(&stock, vm);
    return stock;
}

void stock_clear(Stock *stock)
{
    for (int host = 0; host < stock->ledger->host_count; host++)
        g_array_unref(stock->wares[host]);
    g_clear_pointer(&stock->wares, g_free);
}

void stock_update(Stock *stock, Mark mark)
{
    for (Mark n = mark; n < ledger_mark(stock->ledger); n++) {
        const Action *action = &ledger_step(stock->ledger, n)->action;

        drop(stock->wares[action->from], action->vm);
        add(stock, action->vm);
    }
}

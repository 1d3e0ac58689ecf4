#include "sampler/watchpoint_sampler.h"

#include "base/clock.h"
#include "sampler/site_record.h"

#define ARMING_TIME MILLISECOND /* for the threads that are not the most active */

static struct aim aim_at_site(struct watchpoint_sampler *sampler)
{
    site_record_init(&sampler->slot->site, sampler->site);
    return (struct aim){.kind = AIM_EXECUTE, .address = store_probe_address(sampler->site->store)};
}

static struct aim aim_at_learned_address(struct watchpoint_sampler *sampler)
{
    struct rw_slot *slot = sampler->slot;
    const struct store *store = sampler->site->store;
    slot->trigger_ip = store_address(store) + store->resume_offset;
    return (struct aim){.kind = AIM_ACCESS, .address = slot->watched, .size = slot->watched_size};
}

/* Takes the variable's aligned parts one after another. */
static struct aim aim_at_variable(struct watchpoint_sampler *sampler)
{
    struct aim aim = {
        .kind = AIM_WRITE, .address = sampler->variable + sampler->next_offset, .size = 8};
    while (aim.address % aim.size || sampler->next_offset + aim.size > sampler->variable_size)
        aim.size /= 2;
    sampler->next_offset = (sampler->next_offset + aim.size) % sampler->variable_size;
    sampler->slot->trigger_ip = 0;
    return aim;
}

void watchpoint_sampler_execute(struct watchpoint_sampler *sampler, const struct order *order)
{
    struct rw_slot *slot = sampler->slot;
    sampler->site = order->count ? order->sites[0] : NULL;
    struct aim aim = !sampler->site                       ? aim_at_variable(sampler)
                     : order->kind == ORDER_LEARN_ADDRESS ? aim_at_site(sampler)
                                                          : aim_at_learned_address(sampler);
    sampler->is_armed = true;
    sampler->began_ns = clock_now();
    sampler->until_ns = sampler->began_ns + order->time_ns;
    hit_limit_grant(sampler->hit_limit, order->hit_limit);

    slot->role = aim.kind == AIM_EXECUTE ? RW_ROLE_BREAKPOINT : RW_ROLE_WATCH;
    slot->watched = aim.address;
    slot->watched_size = aim.size;
    slot->last_ip = 0;
    SHARED_STORE(slot->state, RW_STATE(RW_SERIAL(slot->state), RW_FREE));
    aim.give_up_ns = sampler->until_ns;
    aim.give_up_rest_ns = sampler->began_ns + ARMING_TIME;
    watchpoints_arm(sampler->watchpoints, &aim);
}

static bool has_learned(const struct watchpoint_sampler *sampler)
{
    return sampler->slot->role == RW_ROLE_BREAKPOINT && SHARED_LOAD(sampler->slot->watched_size);
}

static void end_order(struct watchpoint_sampler *sampler, struct policy *policy, bool may_go_on)
{
    struct rw_slot *slot = sampler->slot;
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    watchpoints_disarm(sampler->watchpoints);
    SHARED_STORE(slot->state, RW_STATE(RW_SERIAL(slot->state), RW_OFF));
    sampler->is_armed = false;

    struct watch_report report = {
        .has_address = may_go_on && has_learned(sampler),
        .watched_ns = ((int64_t)sampler->hit_limit->passed_ns ?: clock_now()) - sampler->began_ns,
    };
    if (sampler->site)
        report.site = site_record_take(&slot->site, sampler->site, sampler->sharing);
    else
        report.writer = function_scanner_site_at(sampler->scanner, slot->last_ip, true);
    report.cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    policy_note_watch(policy, sampler->number, &report);
}

void watchpoint_sampler_report(struct watchpoint_sampler *sampler, struct policy *policy)
{
    if (sampler->is_armed && (has_learned(sampler) || clock_now() >= sampler->until_ns ||
                              !SHARED_LOAD(sampler->hit_limit->limit)))
        end_order(sampler, policy, true);
}

void watchpoint_sampler_withdraw(struct watchpoint_sampler *sampler, struct policy *policy)
{
    if (sampler->is_armed)
        end_order(sampler, policy, false);
}

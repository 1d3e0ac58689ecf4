// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Two accesses that are close in time prove nothing. But if one thread is held at an access,
 * and another touches the same bytes before it is let go, then nothing orders the two: the first
 * ran no code that could have synchronised. That is an overlap, and these programs collect them.
 *
 * A slot is one debug register in each of the target's threads. It holds a thread in one of three
 * ways:
 *
 * Uprobe hold. A uprobe fires before the access, claims a free slot, rings the loader on another
 * CPU and spins. The loader arms the address on the other threads, and may turn the spin into a
 * ptrace stop. It may leave them armed for a while after the hold, to see who else comes, which is
 * a look. It frees the slot only after disarming, so every hit is younger than its hold. A holder
 * that is preempted as its spin ends is still held (see preemption.h).
 *
 * Watch. The loader arms an address first, and a thread that hits it spins in the trap, just after
 * its access. No code is patched, but interrupts are off, so the hold is short.
 *
 * Handover. The first of those, ahead of a store's lock, turns into the second (see handover.h).
 *
 * A uprobe's program can be preempted at any instruction, so nothing here is kept for each CPU, not
 * even its stack (see stack.h). The others run with interrupts off.
 *
 * The verifier checks a global function once, and an inlined one on every path that leads to it.
 * That would be most of racewatch's start, so what branches much is global. It must then check its
 * pointers for NULL.
 *
 * Nothing here judges an overlap, and nothing here writes to the target.
 */
#include "handover.h"
#include "hold.h"
#include "stack.h"
#include "survey.h"
#include "workers.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static __always_inline bool conflicts(const struct rw_slot *slot, const struct rw_site *site,
                                      const struct access *access)
{
    if (slot->trigger_ip)
        return handover_is_met(slot, site, access);
    return !(slot->is_load && site->is_load) && access->address < slot->address + slot->size &&
           slot->address < access->address + access->size;
}

/* Two threads that are both at a probe need no watchpoint to meet. */
__noinline int meet_holders(const struct rw_site *site, const struct access *access)
{
    if (!site || !access)
        return 0;
    __u32 met = RW_SLOTS;
    __u64 met_state = 0;
    for (__u32 number = 0; number < RW_SLOTS; number++) {
        struct rw_slot *slot = &shared.slots[number];
        __u64 state = LOAD(slot->state);
        barrier_compiler();
        if (slot->role == RW_ROLE_UPROBE && conflicts(slot, site, access) &&
            still_holds(number, state)) {
            met = number;
            met_state = state;
        }
    }
    /* If the memory is not there, both are about to fault, and neither will touch it. */
    __u8 byte;
    if (met < RW_SLOTS && !bpf_probe_read_user(&byte, sizeof(byte), (void *)access->address))
        catch_partner(met, met_state, access);
    return 0;
}

/* How long the site may be held now: 0 if the budget has nothing for it. */
static __always_inline __u64 affordable_hold_ns(const struct rw_site *site)
{
    __u64 length_ns = site->hold_us * 1000ULL, longest_ns = LOAD(shared.max_pause_ns);
    length_ns = length_ns < longest_ns ? length_ns : longest_ns;
    if (length_ns > RW_SPIN_MAX_NS) {
        if (LOAD(shared.park_credit_ns) > 0)
            return length_ns;
        length_ns = site->fallback_us * 1000ULL;
    }
    return LOAD(shared.spin_credit_ns) > 0 ? length_ns : 0;
}

/* A second spin could take the CPU that the first one's armer, or its partner, needs. */
static __always_inline bool any_slot_spins(void)
{
    for (__u32 number = 0; number < RW_SLOTS; number++) {
        const struct rw_slot *slot = &shared.slots[number];
        __u32 phase = RW_PHASE(LOAD(slot->state));
        if ((phase == RW_SPINNING || phase == RW_AWAITING) && slot->length_ns <= RW_SPIN_MAX_NS)
            return true;
    }
    return false;
}

/* Returns the slot that it has claimed for the access, and paid for; or else RW_SLOTS. */
__noinline __u32 use_permit(struct rw_site *site, const struct access *access, __u64 length_ns)
{
    if (!site || !access)
        return RW_SLOTS;
    if (!length_ns || current_is_alone()) {
        __sync_fetch_and_add(
            length_ns ? &shared.holds_without_partner : &shared.holds_without_credit, 1);
        return RW_SLOTS;
    }
    bool parks = length_ns > RW_SPIN_MAX_NS;
    __u32 slots = (parks ? site->spares_slot : site->needs_look && !site->is_urgent) ? RW_SLOTS - 1
                                                                                     : RW_SLOTS;
    __u32 number = !parks && any_slot_spins() ? slots : 0;
    while (number < slots &&
           !(shared.slots[number].role == RW_ROLE_UPROBE && slot_claim(&shared.slots[number])))
        number++;
    if (number == slots) {
        __sync_fetch_and_add(&shared.holds_without_slot, 1);
        return RW_SLOTS;
    }

    __sync_fetch_and_add(parks ? &shared.park_credit_ns : &shared.spin_credit_ns, -length_ns);
    site->holds++;
    site->held_us += length_ns / 1000;
    __u8 left = LOAD(site->holds_left); /* another thread may have used the last meanwhile */
    STORE(site->holds_left, left ? left - 1 : 0);
    site->skip = site->spacing;

    struct rw_slot *slot = slot_at(number);
    slot->address = access->address;
    slot->size = access->size;
    slot->site_ip = access->registers[RW_IP];
    slot->touch_count = 0;
    slot_choose_watched(slot, site->word++);
    /* An arming thread woken on this CPU would wait behind the spin. */
    slot->armer = ~bpf_get_smp_processor_id() & 1;
    return number;
}

static __always_inline void hold_at_probe(__u32 number, struct rw_site *site,
                                          const struct access *access, const struct pt_regs *regs,
                                          __u64 length_ns)
{
    struct rw_slot *slot = slot_at(number);
    __u64 serial = RW_SERIAL(slot->state);
    bool parks = length_ns > RW_SPIN_MAX_NS;
    slot->trigger_ip = 0;
    slot->resume_ip = slot->site_ip + site->resume_offset;
    if (site->resumes_through_slot)
        slot->resume_ip = read_word(slot->resume_ip);
    else if (site->extent.rule == RW_GO_METHOD)
        slot->resume_ip = rw_register(access->registers, site->extent.count);
    slot->lead = site->lead;
    slot->never_park = site->never_park;
    slot->is_load = site->is_load;
    /* Most looks leave the last slot to sites that may not run again. */
    __u64 look_ns = number < RW_SLOTS - 1 || site->is_urgent ? site->look_us * 1000ULL : 0;
    slot->look_ns = look_ns;
    if (!site->needs_look)
        site->look_us = 0;
    holder_note(&slot->holder, site, regs);

    __u32 doorbell = number * 2 + slot->armer;
    hold_begin(slot, access, length_ns, RW_SPINNING);
    __u64 began_ns = slot->began_ns;
    ring_doorbell(doorbell);
    hold_spin(number, serial, access, length_ns < ARMER_WAIT_NS ? length_ns : ARMER_WAIT_NS);
    if (!parks && LOAD(slot->armed_serial) == serial)
        credit_workers(began_ns);
    if (!look_ns || parks || LOAD(slot->touch_count) >= RW_LOOK_TOUCHES)
        ring_doorbell(doorbell);
    if (site->never_park)
        hold_linger(number, serial);
    /* That armer has nothing to do. But if it wakes on this CPU, the kernel reschedules. */
    if (LOAD(slot->holder.is_awaited))
        ring_doorbell(doorbell ^ 1);
}

/* Whether the site's permit is for such a hit. */
static __always_inline bool permit_takes(struct rw_site *site, const struct access *access)
{
    /* A site that runs so soon will run again, and can wait until the policy picks it. */
    __u64 permitted_ns = LOAD(site->permitted_ns);
    bool is_early = bpf_ktime_get_ns() < permitted_ns;
    if (is_early)
        __sync_val_compare_and_swap(&site->permitted_ns, permitted_ns, ~0ULL);
    if (shared.is_blind && !access->is_shared)
        return false;
    return !is_early || (access->is_shared && site->takes_shared) ||
           (access->is_foreign && site->takes_foreign);
}

/* Whether this is the hit to hold. */
static __always_inline bool permit_is_due(struct rw_site *site, const struct access *access)
{
    if (!permit_takes(site, access))
        return false;
    if (!site->skip)
        return LOAD(site->holds_left);
    site->skip--;
    return false;
}

static __always_inline void come_to_lock(__u32 batch, const struct rw_site *lock,
                                         struct access *access)
{
    struct rw_handover *handover = handover_of(batch);
    struct rw_site *store = bpf_map_lookup_elem(&sites, &(__u32){batch * RW_BATCH_SITES});
    if (!store || !store->hands_over || !handover_predict(handover, lock, store, access) ||
        handover_has_just_ended() || !permit_is_due(store, access))
        return;
    __u64 length_ns = affordable_hold_ns(store);
    __u32 number = length_ns <= RW_SPIN_MAX_NS ? use_permit(store, access, length_ns) : RW_SLOTS;
    if (number < RW_SLOTS)
        handover_await(number, access, handover, length_ns);
}

static __always_inline void send_stack(struct rw_site *site, const struct access *access)
{
    STORE(site->wants_stack, false);
    struct rw_snapshot *snapshot = snapshot_take(RW_EVENT_STACK, access);
    if (snapshot)
        bpf_ringbuf_submit(snapshot, BPF_RB_NO_WAKEUP);
}

static __always_inline void send_callee(__u64 callee)
{
    struct rw_sample *sample = bpf_ringbuf_reserve(&events, sizeof(*sample), 0);
    if (!sample)
        return;
    sample->kind = RW_EVENT_CALL;
    sample->ips[0] = callee;
    bpf_ringbuf_submit(sample, BPF_RB_NO_WAKEUP);
}

static __always_inline struct rw_site *find_site(__u64 cookie, __u64 address)
{
    __u32 number = cookie;
    if (!(cookie & RW_COOKIE_OF_BATCH))
        return bpf_map_lookup_elem(&sites, &number);
    __u32 *found = bpf_map_lookup_elem(&site_numbers, &(struct rw_site_key){cookie, address});
    return found ? bpf_map_lookup_elem(&sites, found) : NULL;
}

SEC("uprobe")
int on_store(struct pt_regs *regs)
{
    if (!stay_on_thread_stack(regs)) {
        STORE(shared.stack_is_shared, true);
        return 0;
    }
    holders_forget_current();
    __u64 cookie = bpf_get_attach_cookie(regs);
    /* A second mapping of the file is probed too. Its hits may find no site, but they count. */
    __u32 batch = (__u32)cookie / RW_BATCH_SITES;
    bool allowed = count_hit(batch);
    struct rw_site *site = find_site(cookie, regs->rip);
    if (!site)
        return 0;
    struct access access = {
        .registers = REGISTERS_OF(regs),
        .goroutine = current_goroutine(),
        .position = RW_BEFORE,
    };
    if (site->reports_callee) {
        send_callee(rw_extent_address(&site->extent, access.registers));
        return 0;
    }
    if (site->wants_stack) {
        send_stack(site, &access);
        return 0;
    }
    if (site->is_lock) {
        if (allowed)
            come_to_lock(batch, site, &access);
        return 0;
    }
    if (!survey_access(site, &access))
        return 0;
    meet_holders(site, &access);
    if (site->hands_over) {
        handover_learn(handover_of(batch), &access);
        return 0;
    }
    if (!permit_is_due(site, &access) || !allowed)
        return 0;
    __u64 length_ns = affordable_hold_ns(site);
    __u32 number = use_permit(site, &access, length_ns);
    if (number < RW_SLOTS)
        hold_at_probe(number, site, &access, regs, length_ns);
    return 0;
}

/* For a slot that the current thread has claimed. */
static __always_inline void hold_in_trap(__u32 number, const struct access *access)
{
    struct rw_slot *slot = slot_at(number);
    __u64 length_ns = shared.max_pause_ns < RW_TRAP_HOLD_NS ? shared.max_pause_ns : RW_TRAP_HOLD_NS;
    __u64 serial = RW_SERIAL(slot->state);
    __sync_fetch_and_add(&shared.spin_credit_ns, -length_ns);
    slot->holder.task = 0;
    hold_begin(slot, access, length_ns, RW_SPINNING);
    hold_spin(number, serial, access, length_ns);
    if (slot->role == RW_ROLE_WATCH)
        STORE(slot->state, RW_STATE(serial, RW_FREE));
    else
        ring_doorbell(number * 2 + slot->armer);
}

static __always_inline bool watch_claim(struct rw_slot *slot, const struct access *access)
{
    slot->last_ip = access->registers[RW_IP];
    if (slot->trigger_ip != access->registers[RW_IP] || LOAD(shared.spin_credit_ns) <= 0 ||
        !slot_claim(slot))
        return false;
    slot->site.holds++;
    return true;
}

static __always_inline void learn_address(struct rw_slot *slot, struct access *access)
{
    if (!survey_access(&slot->site, access))
        return;
    slot->address = access->address;
    slot->size = access->size;
    slot_choose_watched(slot, bpf_get_prandom_u32());
}

static __always_inline int on_debug_trap(struct bpf_perf_event_data *trap, __u32 number)
{
    struct rw_slot *slot = &shared.slots[number];
    __u64 state = LOAD(slot->state);
    barrier_compiler();
    struct access access = {
        .registers = REGISTERS_OF(&trap->regs),
        .address = slot->watched,
        .size = slot->watched_size,
        .goroutine = current_goroutine(),
        .position = RW_AFTER,
    };
    __u64 stepped_ip = current_stepped_ip();
    if (stepped_ip) {
        access.registers[RW_IP] = stepped_ip;
        access.position = RW_STEPPED;
    }

    bool allowed = count_hit(RW_SLOT_HIT_LIMIT(number));
    bool is_claimed = false;
    if (slot->role == RW_ROLE_BREAKPOINT) {
        learn_address(slot, &access);
    } else if (trap->addr != access.address) {
        return 0; /* a thread that was being created has inherited an older aim */
    } else if (slot->role == RW_ROLE_UPROBE && slot->trigger_ip) {
        is_claimed = handover_claim(number, state, &access);
    } else if (still_holds(number, state)) {
        note_touch(number, &access);
        catch_partner(number, state, &access);
    } else if (slot->role == RW_ROLE_UPROBE) {
        note_touch(number, &access);
    } else if (allowed) {
        is_claimed = watch_claim(slot, &access);
    }
    if (is_claimed)
        hold_in_trap(number, &access);
    return 0;
}

/* A program for each slot, so that a hit is never taken for that of another debug register. */
#define SLOT_PROGRAM(number)                               \
    SEC("perf_event")                                      \
    int on_slot_##number(struct bpf_perf_event_data *trap) \
    {                                                      \
        return on_debug_trap(trap, number);                \
    }

SLOT_PROGRAM(0)
SLOT_PROGRAM(1)
SLOT_PROGRAM(2)

static __always_inline bool any_slot_is_armed(void)
{
    for (__u32 number = 0; number < RW_SLOTS; number++) {
        const struct rw_slot *slot = &shared.slots[number];
        if (RW_PHASE(LOAD(slot->state)) > (slot->role == RW_ROLE_UPROBE ? RW_FREE : RW_OFF))
            return true;
    }
    return false;
}

/* Says which functions are running, and so which stores to probe first. */
SEC("perf_event")
int on_timer(struct bpf_perf_event_data *tick)
{
    struct rw_sample sample = {.kind = RW_EVENT_SAMPLE};
    long size = bpf_get_stack(tick, sample.ips, sizeof(sample.ips), BPF_F_USER_STACK);
    __sync_fetch_and_add(&shared.samples, 1);
    if (is_in_long_string(tick->regs.rip, tick->regs.rcx))
        __sync_fetch_and_add(
            any_slot_is_armed() ? &shared.slowed_string_samples : &shared.string_samples, 1);
    if (size > 0) {
        sample.count = size / sizeof(*sample.ips);
        bpf_ringbuf_output(&events, &sample, sizeof(sample), BPF_RB_NO_WAKEUP);
    }
    return 0;
}

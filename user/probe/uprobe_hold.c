#include "probe/uprobe_hold.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/util.h"
#include "probe/realtime.h"
#include "probe/ring.h"
#include "proc/park.h"

#define PARK_CHECK_INTERVAL (2 * MILLISECOND)
#define PREEMPTION_TIME (500 * MICROSECOND) /* for the threads that were queued behind a spin */
#define LOOK_ARMING_TIME MILLISECOND        /* as if the hold were so long */

/* One thread on the even CPUs and one on the odd: the holder rings the one that it cannot block. */
struct armer {
    struct uprobe_hold *hold;
    unsigned parity;
    struct ring *doorbell;
    pthread_t thread;
    bool started;
};

struct uprobe_hold {
    struct hold_settings *setting;
    struct rw_slot *slot;
    struct watchpoints *watchpoints;
    struct armer armers[2];
    atomic_bool stopping;
    int stop_fd;
};

static enum rw_phase phase_of(const struct rw_slot *slot)
{
    return RW_PHASE(SHARED_LOAD(slot->state));
}

static bool is_spinning(enum rw_phase phase)
{
    return phase == RW_SPINNING || phase == RW_AWAITING;
}

static bool advance(struct rw_slot *slot, __u64 serial, enum rw_phase from, enum rw_phase to)
{
    return __sync_bool_compare_and_swap(&slot->state, RW_STATE(serial, from), RW_STATE(serial, to));
}

/* Arming takes a CPU that the partner may need, so the idler threads get little of the time. */
static bool arm(const struct uprobe_hold *hold, int64_t length_ns)
{
    const struct rw_slot *slot = hold->slot;
    struct aim aim = {
        .kind = slot->is_load ? AIM_WRITE : AIM_ACCESS,
        .address = slot->watched,
        .size = slot->watched_size,
        /* In a look, the holder's thread may go on to run the partner's goroutine. */
        .spared = slot->goroutine && slot->look_ns ? 0 : (pid_t)slot->tid,
        .give_up_ns = (int64_t)slot->began_ns + length_ns * 3 / 4,
        .give_up_rest_ns = (int64_t)slot->began_ns + length_ns * 2 / 5,
    };
    return watchpoints_arm(hold->watchpoints, &aim);
}

static void wait_out_park(struct armer *armer)
{
    struct uprobe_hold *hold = armer->hold;
    struct hold_settings *setting = hold->setting;
    const struct rw_slot *slot = hold->slot;
    int64_t deadline_ns = (int64_t)(slot->began_ns + slot->length_ns);
    bool is_long = slot->length_ns > RW_SPIN_MAX_NS;
    atomic_ullong *parked_ns =
        is_long ? &setting->counts.long_parks_ns : &setting->counts.short_parks_ns;
    struct stall stall;
    stall_begin(&stall, &setting->signs, slot->goroutine);

    for (int64_t now_ns; (now_ns = clock_now()) < deadline_ns;) {
        if (hold->stopping || setting->let_go || SHARED_LOAD(slot->hits) > RW_SLOT_HITS)
            return;
        if (stall_check(&stall, now_ns)) {
            setting->counts.cut_short++;
            return;
        }
        ring_wait(armer->doorbell, hold->stop_fd, MIN(deadline_ns - now_ns, PARK_CHECK_INTERVAL));
        *parked_ns += clock_now() - now_ns;
    }
}

/*
 * The holder waits in the probe until the interrupt is pending, so it cannot be in a system call
 * when that lands. It then runs its one instruction and stops. Only if it is seen to have stopped
 * there does the hold cover again. Returns whether it was.
 */
static bool park_holder(struct armer *armer, __u64 serial)
{
    struct hold_settings *setting = armer->hold->setting;
    struct rw_slot *slot = armer->hold->slot;
    struct park park;
    uint64_t ip;

    if (!advance(slot, serial, RW_SPINNING, RW_PARK_ASKED))
        return false;
    if (!park_request(&park, process_pid(setting->signs.process), (pid_t)slot->tid)) {
        advance(slot, serial, RW_PARK_ASKED, RW_ENDED);
        return false;
    }
    bool on_its_way = advance(slot, serial, RW_PARK_ASKED, RW_PARKING);
    bool parked = park_wait(&park, &ip) && on_its_way && ip == slot->resume_ip;
    if (parked) {
        SHARED_STORE(slot->state, RW_STATE(serial, RW_PARKED));
        setting->counts.parked++;
        arm(armer->hold, (int64_t)slot->length_ns);
        wait_out_park(armer);
    }
    SHARED_STORE(slot->state, RW_STATE(serial, RW_ENDED));
    park_release(&park);
    return parked;
}

static bool may_park(const struct hold_settings *setting, pid_t tid)
{
    return !setting->let_go &&
           (setting->may_park_any || !park_may_interrupt_others(setting->signs.process, tid));
}

/* The holder may be preempted and ring late; the watchpoints must not stay armed for that. */
static void wait_out_spin(struct armer *armer)
{
    const struct rw_slot *slot = armer->hold->slot;
    int64_t left_ns;
    while (phase_of(slot) != RW_ENDED &&
           (left_ns = (int64_t)slot->began_ns + RW_SPIN_MAX_NS - clock_now()) > 0)
        ring_wait(armer->doorbell, -1, left_ns);
}

static void wait_out_look(struct armer *armer, int64_t until_ns)
{
    const struct uprobe_hold *hold = armer->hold;
    int64_t left_ns;
    while (SHARED_LOAD(hold->slot->touch_count) < RW_LOOK_TOUCHES && !hold->stopping &&
           !hold->setting->let_go && (left_ns = until_ns - clock_now()) > 0)
        ring_wait(armer->doorbell, hold->stop_fd, left_ns);
}

/* Returns whether the watchpoints were armed while the holder was there. */
static bool arm_and_park(struct armer *armer, __u64 serial, struct look *look)
{
    struct uprobe_hold *hold = armer->hold;
    struct rw_slot *slot = hold->slot;
    int64_t spin_ns = (int64_t)MIN(slot->length_ns, RW_SPIN_MAX_NS);
    bool is_armed = slot->look_ns ? arm(hold, MAX(spin_ns, LOOK_ARMING_TIME))
                                  : is_spinning(phase_of(slot)) && arm(hold, spin_ns);
    bool in_time = is_armed && is_spinning(phase_of(slot));
    if (in_time && !hold->setting->parks_always)
        SHARED_STORE(slot->armed_serial, serial);
    look->armed_ns = is_armed ? clock_now() : 0;
    look->released_ns = (int64_t)slot->began_ns + spin_ns;

    bool parks = slot->length_ns > RW_SPIN_MAX_NS || hold->setting->parks_always;
    if (!parks || slot->never_park || !may_park(hold->setting, (pid_t)slot->tid) ||
        !park_holder(armer, serial))
        return in_time;
    look->armed_ns = look->armed_ns ?: (int64_t)slot->began_ns;
    look->released_ns = clock_now();
    return true;
}

static void serve(struct armer *armer, __u64 serial)
{
    struct uprobe_hold *hold = armer->hold;
    struct hold_settings *setting = hold->setting;
    struct rw_slot *slot = hold->slot;
    struct look look = {.site_ip = slot->site_ip};

    setting->counts.late += !arm_and_park(armer, serial, &look);
    if (look.armed_ns && slot->look_ns)
        wait_out_look(armer, MAX(look.armed_ns, look.released_ns) + (int64_t)slot->look_ns);
    wait_out_spin(armer);
    if (SHARED_LOAD(slot->holder.is_awaited))
        wait_out_look(armer, look.released_ns + PREEMPTION_TIME);
    watchpoints_disarm(hold->watchpoints);
    while (phase_of(slot) != RW_ENDED)
        ring_wait(armer->doorbell, -1, MILLISECOND);

    look.touch_count = MIN(slot->touch_count, RW_LOOK_TOUCHES);
    memcpy(look.touches, slot->touches, sizeof(look.touches));
    if (look.touch_count)
        looks_add(&setting->looks, &look);
    SHARED_STORE(slot->state, RW_STATE(serial, hold->stopping ? RW_OFF : RW_FREE));
}

static void pin_to_parity(unsigned parity)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
        return;
    for (int cpu = !parity; cpu < CPU_SETSIZE; cpu += 2)
        CPU_CLR(cpu, &cpus);
    sched_setaffinity(0, sizeof(cpus), &cpus); /* fails, harmlessly, if none is left */
}

static void *run_armer(void *context)
{
    struct armer *armer = context;
    struct uprobe_hold *hold = armer->hold;
    const struct rw_slot *slot = hold->slot;
    pin_to_parity(armer->parity);

    while (!hold->stopping) {
        __u64 state = SHARED_LOAD(slot->state);
        bool begun = is_spinning(RW_PHASE(state)) || RW_PHASE(state) == RW_ENDED;
        /* The second look shows that `armer` was read of that same hold. */
        if (begun && SHARED_LOAD(slot->armer) == armer->parity &&
            RW_SERIAL(SHARED_LOAD(slot->state)) == RW_SERIAL(state))
            serve(armer, RW_SERIAL(state));
        else
            ring_wait(armer->doorbell, hold->stop_fd, -1);
    }
    return NULL;
}

static struct error *start_armers(struct uprobe_hold *hold, const int doorbells[2])
{
    if (hold->stop_fd < 0)
        return error_from_errno("cannot create an eventfd");
    for (int parity = 0; parity < 2; parity++) {
        struct armer *armer = &hold->armers[parity];
        *armer = (struct armer){.hold = hold, .parity = parity};
        TRY(ring_open(doorbells[parity], NULL, NULL, &armer->doorbell));
        armer->started = realtime_thread_start(&armer->thread, PRIORITY_ARMING, run_armer, armer);
        if (!armer->started)
            return error_new("cannot start a thread; raise the limit on processes");
    }
    return NULL;
}

struct error *uprobe_hold_start(struct hold_settings *setting, unsigned slot,
                                struct watchpoints *watchpoints, struct uprobe_hold **started)
{
    struct uprobe_hold *hold = xcalloc(1, sizeof(*hold));
    hold->setting = setting;
    hold->slot = &setting->programs->shared->slots[slot];
    hold->watchpoints = watchpoints;
    hold->stop_fd = eventfd(0, EFD_CLOEXEC);

    struct error *error = start_armers(hold, setting->programs->doorbells[slot]);
    if (error) {
        uprobe_hold_stop(hold);
        return error;
    }
    hold->slot->role = RW_ROLE_UPROBE;
    SHARED_STORE(hold->slot->state, RW_STATE(RW_SERIAL(hold->slot->state), RW_FREE));
    *started = hold;
    return NULL;
}

void uprobe_hold_stop(struct uprobe_hold *hold)
{
    if (!hold)
        return;
    hold->stopping = true;
    eventfd_write(hold->stop_fd, 1);
    for (int parity = 0; parity < 2; parity++) {
        if (hold->armers[parity].started)
            pthread_join(hold->armers[parity].thread, NULL);
        ring_close(hold->armers[parity].doorbell);
    }
    advance(hold->slot, RW_SERIAL(hold->slot->state), RW_FREE, RW_OFF);
    cleanup_close(&hold->stop_fd);
    free(hold);
}

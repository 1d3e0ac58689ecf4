#include "sampler/site_record.h"

#include "base/clock.h"
#include "probe/programs.h"

#define TAKE(counter) __atomic_exchange_n(&(counter), 0, __ATOMIC_RELAXED)

void site_record_init(struct rw_site *record, const struct site *site)
{
    const struct store *store = site->store;
    *record = (struct rw_site){
        .extent = store->extent,
        .resume_offset =
            store->lead_length ? store->lead_length - store->lead : store->resume_offset,
        .is_call = store->is_call,
        .resumes_through_slot = store->resumes_through_slot,
        .lead = store->lead,
        .base_slot = store->base_slot,
        .never_park = store->never_park,
        .is_load = store->is_load,
        .is_lock = store->is_lock,
        .reports_callee = store->reports_callee,
    };
}

void site_record_permit(struct rw_site *record, const struct permit *permit)
{
    record->hold_us = permit->hold_ns / MICROSECOND;
    record->fallback_us = permit->fallback_ns / MICROSECOND;
    record->look_us = permit->look_ns / MICROSECOND;
    record->permitted_ns = clock_now() + permit->delay_ns;
    record->takes_shared = permit->takes_shared;
    record->takes_foreign = permit->takes_foreign;
    record->needs_look = permit->needs_look;
    record->is_urgent = permit->is_urgent;
    record->hands_over = permit->reader != NULL;
    record->word = permit->word;
    record->skip = permit->skip;
    record->spacing = permit->spacing;
    record->spares_slot = permit->spares_slot;
    SHARED_STORE(record->holds_left, permit->holds);
}

struct site_report site_record_take(struct rw_site *record, struct site *site,
                                    struct sharing *sharing)
{
    if (!SHARED_LOAD(record->hits) && !SHARED_LOAD(record->holds))
        return (struct site_report){0};
    const struct module *module = site->store->module;
    site->is_global |= image_occupies(module->image, record->address - module->bias);
    sharing_note_record(sharing, site, record);
    struct site_report report = {.holds = TAKE(record->holds)};
    report.hits = TAKE(record->hits);
    report.repeat_hits = TAKE(record->repeat_hits);
    report.shared_hits = TAKE(record->shared_hits);
    report.near_hits = TAKE(record->near_hits);
    report.foreign_hits = TAKE(record->foreign_hits);
    report.private_hits = TAKE(record->private_hits);
    report.held_ns = TAKE(record->held_us) * MICROSECOND;
    return report;
}

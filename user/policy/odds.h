/*
 * How likely a hold at a site that has run is to show a new race. That takes two things.
 *
 * Another thread must come in time. A hold is followed by a look, in which its watchpoint stays
 * armed. A thread that comes then is a near miss, which counts for more the sooner it comes. The
 * chance is their mean over the looks, and at first a guess from what the site's probe has seen.
 *
 * And nothing must order the two. A site's exposure is how many overlaps its holds should have
 * shown by now. If they have shown no new race, the others are probably waiting for a lock.
 *
 * Both fall with each hold in vain, and neither ever reaches zero.
 *
 * One kind of pair escapes this. A reader often takes the writer's lock just before it reads
 * without it, so a hold at the store only keeps it waiting. If the store is slow, nobody comes in a
 * hold at the load either. So the store gets handovers instead (see bpf/handover.h).
 */
#pragma once

#include "policy/orders.h"

bool site_is_rare(const struct site *site);
/* It runs often enough to be held only when it writes in another thread's object. */
bool site_can_await_foreign(const struct site *site);
/* A hold watches one, and so tells only so much of a wide store. */
unsigned site_words(const struct site *site);

/* That another thread comes, or would if it could, in a hold of this length. */
double odds_of_partner(const struct site *site, int64_t hold_ns);
/* Of such a hold, for its cost. */
float odds_worth(const struct site *site, int64_t hold_ns);
/* Where a partner is known to exist, a hold in vain says little: such sites take turns. */
float odds_worth_of_known_race(const struct site *site);

/* Whether `partner`, having come to the address of `held`, looks like the load of such a pair. */
bool odds_suggest_handover(const struct site *held, const struct site *partner);
/* Whether holds at the store have borne that out. */
bool odds_need_handover(const struct site *site);

/* Until a near miss is noted, nobody came. */
void odds_note_holds(struct site *site, unsigned holds, int64_t hold_ns, unsigned looks);
void odds_note_near_miss(struct site *site, int64_t gap_ns);
void odds_note_partner(struct site *site, int64_t gap_ns);
void odds_note_overlap(struct site *site, enum overlap_result result);

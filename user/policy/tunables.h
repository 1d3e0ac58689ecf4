/*
 * Every number that steers sampling. Times are in nanoseconds, a share is a fraction of what its
 * comment names, and the rest are counts. Try a change in the simulator first: see tests/sim/.
 */
#pragma once

#include "base/units.h"

/* --- Income (budget.c) */

#define BUDGET_AIM 0.7 /* of --budget; the rest is for what nobody can time, like cooled caches */
#define SMALLEST_CPU_QUOTA 0.25 /* in cores; a share of less would all go on racewatch's waking */
#define SAVING_TIME (100 * MILLISECOND)    /* of income: saving more would mean a burst later */
#define SPELL_SAVING_TIME (2 * SECOND)     /* more, for the holds of the next spell of watching */
#define LEAST_SAVINGS (4 * MILLISECOND)    /* more than is earned between two wake-ups */
#define OVERDRAFT_TIME (500 * MILLISECOND) /* of income, so that a rare store is not passed up */
#define WORTH_WAKING_FOR (2 * MILLISECOND) /* waking for any credit at all would use it up */
#define REPAYMENT_TIME (60 * SECOND)       /* in which a debt is to be paid */
#define LEAST_REPAYMENT 0.2                /* of the income, so that a small debt ends */
#define MOST_REPAYMENT 0.5                 /* of the income, so that sampling goes on */
#define LONGEST_WORK (20 * MILLISECOND)    /* any more is loading, or debug information: a debt */
#define START_UP_CREDIT_TIME (3 * SECOND)  /* of income, in advance, for each account */
#define MOST_SPIN_ADVANCE (150 * MILLISECOND)
#define RESERVED_SHARE 0.5 /* of an advance, for stores that are new: the last test counts too */
#define START_UP_PARKS 4   /* each may take one part in so many of what is left of the advance */
#define FIRST_RUN_PARKS 60 /* of stores to the heap, which the advance is to be enough for */
#define START_UP_TIME (10 * SECOND) /* for which a launched program is starting */

/* --- Its split among the accounts that are in use, by weight (budget.c) */

#define SPIN_WEIGHT_FOR_WORTH 25 /* times that of the latest hold, within the next two */
#define LEAST_HOLD_WEIGHT 0.7    /* of parks too, whose partners are too rare to show their worth */
#define MOST_SPIN_WEIGHT 5
#define MOST_PARK_RATIO 2 /* to spins; otherwise it is that of their worths */
#define KNOWN_RACE_PARK_RATIO 4
#define BEHIND_WEIGHT 14        /* the survey's, while code that is known to run waits for probes */
#define FOLLOWING_WEIGHT 3      /* while what it calls, or loads, do */
#define SWEEP_WEIGHT 0.7        /* while the program's own code is still being swept */
#define GLEANING_WEIGHT 0.3     /* when only the standard library, or a second pass, is left */
#define CORES_TO_SLOW_SURVEY 20 /* beyond them, its weight falls in proportion */

/* --- The most of the income that standing costs may take */

#define STANDING_PROBES_SHARE 0.15 /* hits on probes that stay in (batches.c) */
#define WATCHING_SHARE 0.3         /* slower context switches (meter.c) */
#define SPELLS_SHARE 0.18 /* the same, if they would take more, so that watching goes in spells */
#define FOLLOWING_SHARE 0.15        /* keeping up with threads (sampler/change_poller.c) */
#define RELOADING_SHARE 0.25        /* reading a library again (sampler/reloads.c) */
#define SHORTEST_SPELL (2 * SECOND) /* of watching, so that its ending is not most of its cost */

/* --- What is priced by rule of thumb, or measured only now and then (meter.c) */

#define LINK_CLOSING_COST (100 * MICROSECOND)
#define PROBE_MAPPING_COST 300            /* for each probe, when any process maps its file */
#define REOPENING_COST (20 * MICROSECOND) /* opening a watchpoint for one hold, and closing it */
#define PERMIT_COST (700 * MICROSECOND)   /* a probe in and out, arming, and a look */
#define LEAST_STALL_SHARE 0.03 /* of a spin, for each core: arming interrupts those at work */
#define MOST_STALL_SHARE 4     /* a thread that is seen to spin stands for some that are not */
#define MARK_LINGERS SECOND    /* perf's hooks stay in the scheduler after last use */
#define GAUGE_INTERVAL (200 * MILLISECOND) /* a running thread's CPU time advances in steps */
#define START_UP_GAUGE_INTERVAL (20 * MILLISECOND)    /* that of one that has gone is lost */
#define GAUGE_INTERVAL_PER_THREAD (500 * MICROSECOND) /* the kernel adds up every thread */
#define USUAL_USE_TIME SECOND                         /* over which the target's load is averaged */
#define SAMPLES_REMEMBERED 1000                       /* to tell the time spent in `rep movs` */
#define LONGEST_OWN_STALL (10 * MILLISECOND) /* of forks; a small account would owe for minutes */

/* --- Waking (policy.c) */

#define SHORTEST_REST (2 * MILLISECOND)
#define SPENDING_REST (10 * MILLISECOND) /* between permits, while there are savings to spend */
#define START_UP_REST (3 * MILLISECOND)  /* if it can be afforded: a test may be over in 50 */
#define USUAL_REST (60 * MILLISECOND)
#define LONGEST_REST (250 * MILLISECOND)
#define CLEARING_REST (30 * MILLISECOND)   /* half the time that a tracefs event takes to end */
#define INCOME_IN_A_REST (3 * MILLISECOND) /* a wake-up, with cold caches, costs a tenth of it */

/* --- Timer samples and stacks, which tell what runs (profiles.c, stack_scans.c) */

#define PROFILE_TIME (10 * MILLISECOND)
#define INCOME_BETWEEN_PROFILES (10 * MILLISECOND) /* leaves the survey most of its share */
#define SHORTEST_PROFILE_GAP (200 * MILLISECOND)
#define LONGEST_PROFILE_GAP (5 * SECOND)
#define GAP_AFTER_NEWS 0.75 /* times the last gap */
#define GAP_AFTER_NO_NEWS 1.5
#define GAPS_WHEN_AHEAD 3      /* more, while functions that are known to run wait for tripwires */
#define STACK_SCANS_SHARE 0.05 /* of the income */
#define LONGEST_STACK_SCAN_GAP (20 * SECOND)

/* --- Which sites get a tripwire next (probe_queue.c). A queue is served once in so many rounds. */

#define GLOBALS_STRIDE 1
#define RUNNING_STRIDE 2
#define STACKED_STRIDE 10
#define CALLED_STRIDE 4
#define READERS_STRIDE 6
#define REMEMBERED_STRIDE 8
#define REACHED_STRIDE 12
#define NEARBY_STRIDE 20
#define OWN_SWEEP_STRIDE 20
#define DEPENDENCY_SWEEP_STRIDE 48
#define RUNNING_STANDARD_STRIDE 96
#define STANDARD_SWEEP_STRIDE 192
#define NEIGHBOURS 16 /* functions on each side: a rare setter is written beside its getter */
#define BYTES_SCANNED_IN_A_TAKE 65536 /* a few milliseconds of decoding */

/* --- Batches of probes (batches.c, uprobes.c) */

#define SMALL_BATCH 32          /* sites, where hits are likely: one hot site takes its batch out */
#define SMALL_SWEEP_BATCHES 128 /* after so many, the sweep needs full ones to go round */
#define PRIMED_SITES 20000      /* before a launched program starts; under a second of waiting */
#define PRIMED_BATCHES_OF_A_SIZE 32 /* after which their size doubles */
#define MOST_SURVEY_BATCHES 704     /* of MOST_BATCHES; they take 55 MB of the kernel's memory */
#define MOST_PERMIT_BATCHES 256
#define MOST_STACK_BATCHES 32
#define MOST_TRACEFS_SURVEY_BATCHES 7 /* of 16 events, which leaves the three of one step */
#define MOST_TRACEFS_PERMIT_BATCHES 4
#define MOST_TRACEFS_STACK_BATCHES 2
#define SURVEY_HIT_LIMIT 32      /* between two reviews; enough to tell a rate by */
#define MOST_STANDING_HITS 400   /* they cost about as much as probing its other sites anew */
#define LASTING_HIT_LIMIT 100000 /* for the call that runs each Go test */
#define PERMIT_HIT_LIMIT 6       /* beside those that its permit lets by */
#define CHOOSY_HITS 24           /* more, for a permit that waits for a shared address */
#define LEARNING_HITS 4          /* and for a handover, which has to see where its store writes */
#define SPARE_HITS_TIME (1500 * MILLISECOND) /* in which a new batch may pass its limit, slowly */
#define SPARE_HITS_SHARE 0.15                /* of the income, for each such batch */
#define MOST_SPARE_HITS 1500
#define REVIEW_INTERVAL SECOND
#define TELLING_STAY (20 * MILLISECOND)  /* a tripwire that is not hit for so long is not busy */
#define SHORTEST_STAY SECOND             /* of a tripwire that is not hit */
#define REMOVAL_TIME (800 * MILLISECOND) /* for all probes: it bounds an exit, and a clean-up */
#define FEWEST_PROBES 2048               /* however slow they are to remove */

/* --- The private copies of its code that probes give the target (pages.c) */

#define MOST_PATCHED_BYTES (64 << 20)
#define HEADROOM_SHARE 0.25      /* of what its memory cgroup has left */
#define RUNNING_PAGES_SHARE 0.25 /* of the pages, kept for code that is seen to run */

/* --- Which loads get a tripwire (readers.c) */

#define LEADING_GAP (20 * MILLISECOND) /* a held load would seldom meet a rarer store */
#define SELDOM_GAP (50 * MILLISECOND)  /* before the first hit in a function */
#define READERS_OF_A_STORE 8
#define READS_IN_A_FUNCTION 24

/*
 * --- Which site is held next (odds.c, hold_queue.c). A chance is that of another thread coming
 * during an ordinary hold, as it is guessed before any look.
 */

#define OWN_WEIGHT 16 /* races are likeliest in the program's own code */
#define DEPENDENCY_WEIGHT 8
#define STANDARD_LIBRARY_WEIGHT 1
#define RARE_GAP (100 * MILLISECOND)
#define SLOW_GAP (5 * MILLISECOND) /* what a busier site shares shows at its own addresses */
#define RARE_FACTOR 2              /* its probe stays in, so its holds are cheaper */
#define RACED_FACTOR 0.25          /* more overlaps of a store can only add to a known race */
#define LOCKED_SIDE_FACTOR 0.2     /* of a pair whose other side may be unlocked */
#define MAYBE_LOCKED_FACTOR 0.07   /* some caller has a lock */
#define LOCKED_FACTOR 0.02
#define PARTNER_CHANCE 0.15   /* another thread has been seen close by */
#define SHARED_CHANCE 0.05    /* also for globals, which may be shared with readers alone */
#define RARE_LOAD_CHANCE 0.03 /* its permit costs no hold unless it does read a shared address */
#define RARE_LOAD_GAP (10 * MILLISECOND)
#define LOCKED_CHANCE 0.035        /* the most for a store that seems locked */
#define LOCKED_FOREIGN_CHANCE 0.07 /* an object's owner often reads it without the lock */
#define UNKNOWN_CHANCE 0.012
#define FRESH_CHANCE 0.004 /* it has never touched one address twice */
#define PRIVATE_CHANCE 0.0005
#define HALF_NEAR_GAP (500 * MICROSECOND) /* a near miss that comes so late counts for half */
#define HITS_TO_TELL 6
#define TELLING_WATCH SECOND
#define GUESS_LOOKS 0.35f       /* that the guess counts for */
#define BLIND_LOOK 0.25         /* that a permit counts for, if it ends without a look */
#define FOREIGN_LOOK 0.25       /* and a look at one of many objects, most of which may be idle */
#define TELLING_SHARE 0.25      /* of its hits; a few seem shared merely as memory is used again */
#define HANDOVER_EXPOSURE 0.25f /* at which a reader seems to be waiting for the lock */
#define HANDOVER_FACTOR 0.5     /* of a hold's exposure: it awaits only one of those who come */
#define KNOWN_WRITER_EXPOSURE 0.25f
#define MOST_BLIND_GAIN 8 /* in the chance, from a long hold */
#define PICKS_TO_EXPLORE 16
#define UNEXPLORED_WORTH 1000 /* more than any other */
#define SITES_TO_HALVE 3      /* others of its function that have been held */
#define MOST_WORDS 64
#define WORDS_TO_HALVE 16       /* a wide store seldom races on all of them */
#define SUPPRESSED_TO_RETIRE 32 /* overlaps; until then, a site may yet show one that is not */

/*
 * --- And for how long, and how often (hold_queue.c, uprobes.c). No hold is longer than
 * --max-pause, which is 1 ms by default. include/abi.h limits a spin to 5 ms, and to 250 µs without
 * uprobes.
 */

#define ORDINARY_HOLD MILLISECOND      /* several times what it takes to arm the watchpoints */
#define FIRST_HOLD (300 * MICROSECOND) /* of a busy site, for the sake of the look after it */
#define NEW_HOLDS 2         /* in a start-up or a test, until which a store counts as new */
#define NEW_HOLDS_IN_ALL 12 /* or what every test runs would use the reserve up */
#define NEW_SHARED_HOLDS 6  /* the same, if it is shared */
#define SHORT_HOLDS_OF_A_KNOWN_RACE 4 /* after which it gets only the longest */
#define PARTNER_GAPS 2
#define FIRST_LOAD_HOLD (PARTNER_GAPS * LEADING_GAP) /* enough for the store that led to it */
#define LOOKS_BEFORE_A_PARK 2                        /* unless the site is known to share */
#define RECURRING_GAP (1500 * MILLISECOND) /* a tripwire that is hit later is held at once */
#define MOST_HOLDS 4 /* on one permit: a probe in and out costs as much as a hold */
#define HANDOVERS_IN_A_PERMIT 2
#define URGENT_WORTH 0.1      /* a large budget keeps the debug registers busy with far less */
#define MOST_LOOKS 8          /* on one permit, at the words of a wide store */
#define PERMITS_TO_TAKE_ANY 4 /* one in so many does not wait for a foreign object */
#define MOST_SKIPPED 16       /* hits, each of which costs a trap */
#define MOST_SPACING 32
#define LOOK_COST (250 * MICROSECOND) /* in slower context switches and copies (meter.c) */
#define SHORTEST_LOOK MILLISECOND
#define LONGEST_LOOK (30 * MILLISECOND)
#define PAIRED_GAP MILLISECOND /* sites that are both rarer than this are also probed together */
#define PAIRED_RATIO 16        /* unless the partner is so much busier */
#define PERMITS_IN_A_STEP 8
#define PARK_PERMIT_INTERVAL (100 * MILLISECOND) /* a rare site needs a while to use its permit */

/* --- A park ends early if the rest of the program only waits for it (probe/stall.c) */

#define STALLED_SHARE 0.05 /* of the target's usual CPU use */
#define SHORTEST_STALL (20 * MILLISECOND)
#define USUAL_WORK MILLISECOND /* quiet counts only once it would usually have done so much */

/* --- Debug registers in place of probes (watches.c) */

#define EXPLORE_TIME (20 * MILLISECOND) /* to wait for a site that has never run */
#define WATCH_TIME (100 * MILLISECOND)  /* for one that has, or on an address */
#define WATCH_REST (10 * MILLISECOND)
#define LEARN_HIT_LIMIT 4
#define WATCH_HIT_LIMIT 16
#define EXPLORES_FOR_A_PERMIT 3 /* most sites never run, and only one is tried at a time */

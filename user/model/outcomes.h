/* How the policy's orders end. Each name is also the key in JSON and in the recording. */
#pragma once

#define OUTCOMES(X)                                                                  \
    /* An order to attach a batch of probes: */                                      \
    X(batch_attached)                                                                \
    X(batch_refused)  /* for one of its sites, which halving then finds */           \
    X(batch_deferred) /* for want of a link, a thread or memory */                   \
    /* A batch that was attached: */                                                 \
    X(batch_hot)       /* passed its hit limit */                                    \
    X(batch_evicted)   /* made room for another */                                   \
    X(batch_too_dear)  /* cost too much to leave standing */                         \
    X(batch_done)      /* sent the stack that it was for */                          \
    X(batch_withdrawn) /* for a fork, an unloading, a pause or the end of the run */ \
    /* A site that is given up: */                                                   \
    X(site_refused)      /* by the kernel, or as its code has been patched */        \
    X(site_without_page) /* no more of the target's pages may be patched */          \
    X(site_suppressed)                                                               \
    X(site_rechecked) /* every known race at it has been confirmed */                \
    X(site_unloaded)                                                                 \
    /* A site that is due for a hold: */                                             \
    X(permit_used)                                                                   \
    X(permit_lapsed)       /* its probe went first */                                \
    X(permit_without_room) /* for a probe */                                         \
    /* A hit that had a permit, and was let go: */                                   \
    X(hold_without_credit)                                                           \
    X(hold_without_slot)                                                             \
    X(hold_without_partner) /* the process had one thread */                         \
    /* A debug register that stood in for a probe: */                                \
    X(address_learned)                                                               \
    X(address_missed)                                                                \
    X(watch_held)                                                                    \
    X(watch_not_held)                                                                \
    X(variable_written) /* --watch saw a store that can be sampled */                \
    X(variable_not_written)                                                          \
    /* A burst of timer samples: */                                                  \
    X(profile_with_news)                                                             \
    X(profile_without_news)

enum outcome {
#define X(name) OUTCOME_##name,
    OUTCOMES(X)
#undef X
    OUTCOME_COUNT
};

/* The processes of a tree that have threads, and a sampler for each that the budget allows. */
#pragma once

#include <poll.h>

#include "cli/record_child.h"
#include "cli/record_choice.h"
#include "recording/bundle.h"
#include "tree/follower.h"
#include "tree/tree_budget.h"

struct member {
    pid_t pid;
    const char *program; /* interned */
    enum {
        MEMBER_WAITING,
        MEMBER_SAMPLED,
        MEMBER_REFUSED,
    } state;
    bool was_sampled;
    clockid_t cpu_clock;
    int64_t waiting_cpu_ns; /* its CPU time when it began to wait again */
};

struct tree_sampler {
    struct record_child child;
    struct member target;
    bool is_held;
    int64_t busy_ns; /* when its target last was */
    int64_t charged_ns, reviewed_cpu_ns;
};

/* Start with the first four set, and the rest zero. */
struct tree_samplers {
    const struct record_options *options;
    pid_t root;
    struct bundle *bundle;
    struct follower *follower; /* NULL for a tree that is only attached to */

    struct tree_shared *shared;
    int doorbell, print_lock;
    struct tree_budget budget;
    VEC(struct member) members;
    struct tree_sampler samplers[MOST_TARGETS];
    size_t running;

    size_t found, sampled, unfit, lost; /* processes; those lost were sampled for a while */
    bool is_ending, has_news;           /* the latter for the recording */
    struct error *failure;              /* of the whole run */
    struct error *refusal;              /* the first */
};

struct error *tree_samplers_open(struct tree_samplers *tree);
/* Every sampler must have ended. */
void tree_samplers_close(struct tree_samplers *tree);

/* For struct follower_request, with the tree as its context. */
enum greeting tree_samplers_greet(const void *context, pid_t pid);
/* It is to be sampled when its turn comes, if it is chosen. */
void tree_samplers_add(struct tree_samplers *tree, pid_t pid);
/* The same, but one that is stopped is sampled at once or else released. */
void tree_samplers_take_newcomer(struct tree_samplers *tree, struct newcomer newcomer);
/* Samples a command that the caller holds at its entry point. Returns once that has begun. */
struct error *tree_samplers_take_root(struct tree_samplers *tree);

/* Fills in MOST_TARGETS + 1 entries, after any of which tree_samplers_tend() has work. */
void tree_samplers_poll_on(const struct tree_samplers *tree, struct pollfd *fds);
void tree_samplers_tend(struct tree_samplers *tree);
/* Shares the budget out anew. */
void tree_samplers_review(struct tree_samplers *tree, int64_t elapsed_ns, int64_t following_ns);

/* Between these two, the tree is left alone and racewatch may be stopped. */
void tree_samplers_suspend(struct tree_samplers *tree);
void tree_samplers_resume(struct tree_samplers *tree);
/* Ends every sampler, and waits for that. */
void tree_samplers_end(struct tree_samplers *tree);

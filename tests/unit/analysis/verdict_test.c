/* Checks the rules on every pair of evidence that there can be. */
#include "analysis/verdict.h"

#include "base/util.h"
#include "unit/unit.h"

#define ORIGINS (ORIGIN_NIL_CHECK + 1)
#define DOUBTS 4
#define SIDES (2 * 2 * 3 * ORIGINS * DOUBTS * (PROMISE_NONE + 1))

static struct evidence side(int number)
{
    static const char *const doubts[DOUBTS] = {NULL, "a macro", "a pragma", "no source"};
    int doubt = number / 12 / ORIGINS % DOUBTS;
    return (struct evidence){
        .kind = number % 2,
        .may_be_first = number / 2 % 2,
        .atomicity = number / 4 % 3,
        .origin = number / 12 % ORIGINS,
        .doubt = doubts[doubt],
        .lacks_files = doubt == DOUBTS - 1,
        .promise = number / 12 / ORIGINS / DOUBTS,
    };
}

static void for_every_pair(bool (*rule)(struct evidence a, struct evidence b))
{
    for (int a = 0; a < SIDES; a++) {
        for (int b = 0; b < SIDES; b++) {
            if (!rule(side(a), side(b)))
                fail_msg("broken by side(%d) and side(%d)", a, b);
        }
    }
}

static bool confirms(struct evidence a, struct evidence b)
{
    struct judgement judgement = judge(&a, &b);
    return !judgement.dropped && judgement.verdict == VERDICT_CONFIRMED;
}

static bool cannot_have_released(struct evidence access)
{
    return access.kind == ACCESS_READ || access.atomicity == ATOMICITY_PLAIN ||
           !access.may_be_first;
}

static bool confirms_just_what_is_proved(struct evidence a, struct evidence b)
{
    bool conflict = ((a.kind == ACCESS_WRITE && a.promise == PROMISE_WRITE) ||
                     (b.kind == ACCESS_WRITE && b.promise == PROMISE_WRITE)) &&
                    a.promise != PROMISE_NONE && b.promise != PROMISE_NONE;
    bool source_makes_both = a.origin == ORIGIN_SOURCE && b.origin == ORIGIN_SOURCE;
    bool one_is_plain = a.atomicity == ATOMICITY_PLAIN || b.atomicity == ATOMICITY_PLAIN;
    bool unordered = cannot_have_released(a) && cannot_have_released(b);
    return confirms(a, b) == (conflict && source_makes_both && one_is_plain && unordered);
}

static void confirms_every_proved_race_and_nothing_else(void **state)
{
    (void)state;
    for_every_pair(confirms_just_what_is_proved);
}

static bool is_symmetric(struct evidence a, struct evidence b)
{
    struct judgement one = judge(&a, &b), other = judge(&b, &a);
    return one.dropped == other.dropped && one.cause == other.cause &&
           one.verdict == other.verdict && one.reason == other.reason;
}

static void the_order_does_not_matter(void **state)
{
    (void)state;
    for_every_pair(is_symmetric);
}

/* Whatever an unknown turns out to be, what was confirmed was a race. */
static bool stays_confirmed(struct evidence a, struct evidence b)
{
    if (!confirms(a, b) || a.atomicity != ATOMICITY_UNKNOWN)
        return true;
    struct evidence plain = a, atomic = a;
    plain.atomicity = ATOMICITY_PLAIN;
    atomic.atomicity = ATOMICITY_ATOMIC;
    return confirms(plain, b) && confirms(atomic, b);
}

static void knowing_more_takes_no_confirmation_back(void **state)
{
    (void)state;
    for_every_pair(stays_confirmed);
}

static struct evidence at_worst(struct evidence access)
{
    if (access.atomicity == ATOMICITY_UNKNOWN)
        access.atomicity = ATOMICITY_PLAIN;
    if (access.origin == ORIGIN_MAYBE_MADE_UP)
        access.origin = ORIGIN_SOURCE;
    access.promise = PROMISE_WRITE;
    return access;
}

static bool possible_is_open_and_says_why(struct evidence a, struct evidence b)
{
    struct judgement judgement = judge(&a, &b);
    if (judgement.dropped || judgement.verdict != VERDICT_POSSIBLE)
        return !judgement.reason;
    return judgement.reason && *judgement.reason && confirms(at_worst(a), at_worst(b));
}

static void a_possible_race_could_be_a_race_and_has_a_reason(void **state)
{
    (void)state;
    for_every_pair(possible_is_open_and_says_why);
}

static bool gives_cause(enum drop_cause cause, struct evidence one, struct evidence other)
{
    bool is_atomic = one.atomicity == ATOMICITY_ATOMIC;
    const bool causes[DROP_CAUSE_COUNT] = {
        [DROP_atomic] = is_atomic && other.atomicity != ATOMICITY_PLAIN,
        [DROP_runtime] = one.origin == ORIGIN_RUNTIME,
        [DROP_over_read] = one.origin == ORIGIN_OVER_READ,
        [DROP_nil_check] = one.origin == ORIGIN_NIL_CHECK,
        [DROP_two_reads] = one.kind == ACCESS_READ && other.kind == ACCESS_READ,
        [DROP_maybe_ordered] = is_atomic && !cannot_have_released(one),
        [DROP_unknown_code] = one.origin == ORIGIN_UNKNOWN,
    };
    return causes[cause];
}

static bool drops_for_a_true_cause(struct evidence a, struct evidence b)
{
    struct judgement judgement = judge(&a, &b);
    if (judgement.dropped)
        return gives_cause(judgement.cause, a, b) || gives_cause(judgement.cause, b, a);
    for (int cause = 0; cause < DROP_CAUSE_COUNT; cause++) {
        if (gives_cause(cause, a, b))
            return false;
    }
    return true;
}

static void drops_when_there_is_a_cause_and_names_it(void **state)
{
    (void)state;
    for_every_pair(drops_for_a_true_cause);
}

static void the_reason_is_the_doubt_about_the_side_that_falls_short(void **state)
{
    (void)state;
    struct evidence write = {ACCESS_WRITE, ORIGIN_SOURCE, .doubt = "of the write"};
    struct evidence read = {ACCESS_READ, ORIGIN_MAYBE_MADE_UP, .doubt = "of the read",
                            .lacks_files = true};
    assert_true(ends_with(judge(&write, &read).reason, "atomic, and of the write"));
    write.atomicity = ATOMICITY_PLAIN;
    assert_true(ends_with(judge(&write, &read).reason, "guards it, and of the read"));
    read.doubt = NULL;
    assert_true(ends_with(judge(&write, &read).reason, "without the writer's lock"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(confirms_every_proved_race_and_nothing_else),
        cmocka_unit_test(the_order_does_not_matter),
        cmocka_unit_test(knowing_more_takes_no_confirmation_back),
        cmocka_unit_test(a_possible_race_could_be_a_race_and_has_a_reason),
        cmocka_unit_test(the_reason_is_the_doubt_about_the_side_that_falls_short),
        cmocka_unit_test(drops_when_there_is_a_cause_and_names_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

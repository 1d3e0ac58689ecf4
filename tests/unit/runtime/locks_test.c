#include "runtime/locks.h"

#include "runtime/native.h"
#include "unit/symbols/native_fixture.h"

/* Each store is known by its displacement, which is one digit. */
static const char source[] =
    "#include <pthread.h>\n"
    "void table_lock(void), table_unlock(void), wait_for_clock(void), free_block(void);\n"
    "void plain(pthread_mutex_t *m, volatile char *p) {\n"
    "    p[1] = 0; pthread_mutex_lock(m); p[2] = 0; pthread_mutex_unlock(m); p[3] = 0;\n"
    "}\n"
    "void nested(pthread_rwlock_t *m, volatile char *p) {\n"
    "    table_lock(); pthread_rwlock_wrlock(m); p[1] = 0; pthread_rwlock_unlock(m); p[2] = 0;\n"
    "    table_unlock(); p[3] = 0;\n"
    "}\n"
    "void early_return(volatile char *p) {\n"
    "    table_lock(); if (p[0]) { table_unlock(); p[1] = 0; return; }\n"
    "    p[2] = 0; table_unlock(); p[3] = 0;\n"
    "}\n"
    "void entered_locked(volatile char *p) {\n"
    "    p[1] = 0; table_unlock(); p[2] = 0; table_lock(); p[3] = 0;\n"
    "}\n"
    "void sometimes(volatile char *p, volatile char *q) {\n"
    "    if (q[0]) table_lock();\n"
    "    do { p[1] = 0; wait_for_clock(); } while (q[1]);\n"
    "    if (q[0]) table_unlock();\n"
    "    p[2] = 0;\n"
    "}\n"
    "void no_locks(volatile char *p) {\n"
    "    wait_for_clock(); p[1] = 0; free_block(); p[2] = 0;\n"
    "}\n";

static struct call_effect no_effect(const void *context, uint64_t target)
{
    (void)context, (void)target;
    return (struct call_effect){0};
}

static void follow(struct image *image, const char *name, struct scan *scan)
{
    const struct function *function = function_named(image, name);
    const uint8_t *code = image_bytes(image, function->start, function->size);
    struct scan_request request = {code, function->size, function->start, no_effect, NULL};
    assert_true(scan_function(&request, scan));
    locks_follow(image, scan);
}

static void assert_locked_stores(struct image *image, const char *name, const char *expected)
{
    struct scan scan = {0};
    follow(image, name, &scan);
    assert_true(scan.stores.count >= 2);
    vec_for_each (store, &scan.stores) {
        char digit = (char)('0' + store->instruction.extent.displacement);
        if (locks_held_at(&scan, store->instruction.address) != !!strchr(expected, digit))
            fail_msg("%s: wrong for store %c", name, digit);
    }
    scan_free(&scan);
}

/* The name of the call that took the innermost lock at a store, or "". */
static const char *lock_taken_for(struct image *image, const char *name, int digit)
{
    struct scan scan = {0};
    follow(image, name, &scan);
    const struct scanned *store = scan.stores.items;
    while (store < vec_last(&scan.stores) && store->instruction.extent.displacement != digit)
        store++;
    const struct scanned *lock = locks_taken_for(&scan, store->instruction.address);
    const char *callee = lock ? native_callee_of(image, &lock->instruction, 0) : "";
    scan_free(&scan);
    return callee;
}

static void native_locks_are_followed_along_every_path(void **state)
{
    (void)state;
    AUTO_FREE char *path = scratch_path("locks.c");
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(source, file) >= 0 && fclose(file) == 0);
    const char *const compilers[] = {"gcc -O2", "gcc -O2 -fno-plt", "clang -O2"};
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        AUTO_FREE char *command =
            xasprintf("%s -shared -fPIC $OUT/locks.c -o $OUT/locks", compilers[i]);
        run(command);
        struct image *image = open_scratch("locks");
        assert_locked_stores(image, "plain", "2");
        assert_locked_stores(image, "nested", "12");
        assert_locked_stores(image, "early_return", "2");
        assert_locked_stores(image, "entered_locked", "13");
        assert_locked_stores(image, "no_locks", "");
        assert_locked_stores(image, "sometimes", "");
        assert_string_equal(lock_taken_for(image, "nested", 1), "pthread_rwlock_wrlock");
        assert_string_equal(lock_taken_for(image, "nested", 2), "table_lock");
        assert_string_equal(lock_taken_for(image, "nested", 3), "");
        assert_string_equal(lock_taken_for(image, "entered_locked", 1), "");
        assert_string_equal(lock_taken_for(image, "entered_locked", 3), "table_lock");
        image_close(image);
    }
}

static void inlined_go_locks_are_known_by_their_slow_paths(void **state)
{
    (void)state;
    struct image *image = open_path("/usr/bin/caddy");
    struct scan scan = {0};
    follow(image, "math/rand.(*lockedSource).Int63", &scan);
    size_t changes = 0;
    for (const struct scanned *step = scan.steps.items; step->instruction.flow != FLOW_STOP; step++)
        changes += step[0].is_locked != step[1].is_locked;
    assert_int_equal(changes, 2);
    scan_free(&scan);
    image_close(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(native_locks_are_followed_along_every_path),
        cmocka_unit_test(inlined_go_locks_are_known_by_their_slow_paths),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}

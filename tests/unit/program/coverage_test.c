/* The order in which the policy is offered the stores of a real process, from one run to the next.
 */
#include "program/coverage.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "policy/hold_queue.h"
#include "policy/probe_queue.h"
#include "program/function_scan.h"
#include "unit/symbols/native_fixture.h"

#define SETTERS 100 /* in the program and in its library, each with one store */

static pid_t target;
static struct process *process;

struct trial {
    struct coverage_folder folder;
    struct sampler_options options;
    struct stats stats;
    module_vec modules;
    struct function_scanner scanner;
    struct executor executor;
    struct probe_queue probes;
    struct hold_queue holds;
};

static int start_target(void **state)
{
    scratch_create(state);
    run("cd $OUT && for file in main library; do for i in $(seq 100); do"
        "  echo \"void ${file}_$i(long *p) { *p = $i; }\"; done > $file.c; done &&"
        "echo 'int pause(void), close(int); int main(void) { close(1); pause(); }' >> main.c &&"
        "gcc -O1 -shared -fPIC library.c -o library.so &&"
        "gcc -O1 -Wl,--build-id=none,--no-as-needed main.c $OUT/library.so -o program");
    AUTO_FREE char *program = scratch_path("program");
    int ready[2];
    assert_int_equal(pipe2(ready, O_CLOEXEC), 0);
    target = fork();
    if (target == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ready[1], STDOUT_FILENO);
        _exit(execl(program, program, NULL));
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &(char){0}, 1), 0);
    assert_ok(process_open(target, 0, &process));
    return close(ready[0]);
}

static int end_target(void **state)
{
    process_close(process);
    kill(target, SIGKILL);
    waitpid(target, NULL, 0);
    return scratch_remove(state);
}

static int forget(void **state)
{
    (void)state;
    return system("rm -f $OUT/*.coverage");
}

static struct result scan(void *scanner, const struct order *order)
{
    function_scan(scanner, order->function.module->module, order->function.number);
    return (struct result){0};
}

static struct trial *begin(void)
{
    struct trial *trial = xcalloc(1, sizeof(*trial));
    trial->folder.path = getenv("OUT");
    trial->options.coverage = &trial->folder;
    trial->scanner = (struct function_scanner){.process = process,
                                               .options = &trial->options,
                                               .modules = &trial->modules,
                                               .stats = &trial->stats};
    trial->executor = (struct executor){scan, &trial->scanner};
    trial->probes.executor = &trial->executor;
    modules_refresh(&trial->modules, process, NULL);
    VEC(struct code_module *) added = {0};
    vec_for_each (module, &trial->modules) {
        function_scanner_add_module(&trial->scanner, *module);
        vec_push(&added, &(*module)->code);
    }
    probe_queue_add(&trial->probes, added.items, added.count);
    vec_free(&added);
    return trial;
}

static void end(struct trial *trial)
{
    vec_for_each (module, &trial->modules)
        coverage_save(*module, &trial->folder);
    probe_queue_free(&trial->probes);
    hold_queue_free(&trial->holds);
    function_scanner_free(&trial->scanner);
    modules_free(&trial->modules);
    assert_ok(trial->folder.error);
    free(trial);
}

/* NULL once the queue is empty. */
static const struct store *take(struct trial *trial, enum queue queue)
{
    site_vec sites = {0};
    while (!sites.count && !probe_queue_is_empty(&trial->probes, queue))
        probe_queue_take(&trial->probes, queue, 1, &sites);
    const struct store *store = sites.count ? sites.items[0]->store : NULL;
    vec_free(&sites);
    return store;
}

static uint64_t address_of(const struct store *store)
{
    assert_non_null(store);
    return store ? store->address + store->module->bias : 0;
}

static uint64_t setter(const struct trial *trial, const char *name)
{
    const struct module *program = trial->modules.items[0];
    return function_named(program->image, name)->start + program->bias;
}

static void note_running(struct trial *trial, const char *name)
{
    struct function_ref function;
    assert_true(modules_sampled_function_at(&trial->modules, setter(trial, name), &function));
    probe_queue_note_running(&trial->probes, function);
}

static void short_sweeps_add_up_to_a_whole_one(void **state)
{
    (void)state;
    uint64_t whole[2 * SETTERS];
    size_t count = 0;
    struct trial *trial = begin();
    for (const struct store *store; (store = take(trial, QUEUE_SWEEP + CODE_CLASS_OWN));)
        whole[count++] = address_of(store);
    end(trial);
    assert_true(count >= SETTERS);

    forget(NULL);
    for (size_t done = 0; done < 2 * count;) {
        trial = begin();
        for (int i = 0; i < 30; i++)
            assert_int_equal(address_of(take(trial, QUEUE_SWEEP + CODE_CLASS_OWN)),
                             whole[done++ % count]);
        end(trial);
    }
}

static void what_ran_comes_first_in_rotation(void **state)
{
    (void)state;
    struct trial *trial = begin();
    assert_null(take(trial, QUEUE_REMEMBERED));
    note_running(trial, "main_20");
    note_running(trial, "main_70");
    assert_int_equal(address_of(take(trial, QUEUE_RUNNING)), setter(trial, "main_20"));
    note_running(trial, "main_90");
    end(trial);

    trial = begin();
    assert_int_equal(probe_queue_pick(&trial->probes), QUEUE_REMEMBERED);
    assert_int_equal(address_of(take(trial, QUEUE_REMEMBERED)), setter(trial, "main_90"));
    assert_non_null(take(trial, QUEUE_REMEMBERED));
    assert_non_null(take(trial, QUEUE_REMEMBERED));
    assert_null(take(trial, QUEUE_REMEMBERED));
    end(trial);
}

static void nothing_of_an_unloaded_module_is_queued(void **state)
{
    (void)state;
    struct trial *trial = begin();
    struct function_ref function;
    assert_true(modules_sampled_function_at(&trial->modules, setter(trial, "main_20"), &function));
    function.module->gone = true;
    probe_queue_forget(&trial->probes, function.module);
    probe_queue_promote(&trial->probes, function);
    assert_true(probe_queue_is_empty(&trial->probes, QUEUE_RUNNING));
    end(trial);
}

static struct site *running_site(struct trial *trial, const char *name)
{
    struct site *site = function_scanner_site_at(&trial->scanner, setter(trial, name), false);
    hold_queue_observe(&trial->holds, site, &(struct observation){.hits = 1});
    return site;
}

/* Returns the holds of this run and of those before it. */
static uint32_t hold(struct trial *trial, unsigned times)
{
    struct site *site = running_site(trial, "main_5");
    hold_queue_charge(&trial->holds, site, times, times * MILLISECOND);
    assert_int_equal(site->history->holds, times); /* the summary counts this run's alone */
    vec_for_each (mark, &site->store->module->marks) {
        if (mark->kind == MARK_HOLDS && mark->address == site->store->address)
            return mark->value + times;
    }
    return times;
}

static void a_run_starts_from_what_looks_have_shown(void **state)
{
    (void)state;
    struct trial *trial = begin();
    trial->holds.look_ns = 1;
    note_running(trial, "main_20");
    struct site *lonely = running_site(trial, "main_5"), *shared = running_site(trial, "main_90");
    hold_queue_charge(&trial->holds, lonely, 1, MILLISECOND);
    hold_queue_charge(&trial->holds, shared, 1, MILLISECOND);
    hold_queue_note_near_miss(&trial->holds, shared, MILLISECOND);
    struct odds odds = shared->history->odds;
    end(trial);

    trial = begin();
    assert_int_equal(address_of(take(trial, QUEUE_REMEMBERED)), setter(trial, "main_90"));
    struct odds remembered = running_site(trial, "main_90")->history->odds;
    assert_true(odds.near_misses > 0.1);
    assert_float_equal(remembered.near_misses, odds.near_misses, 0.01);
    assert_float_equal(remembered.looks, 1, 0.01);
    remembered = running_site(trial, "main_5")->history->odds;
    assert_true(remembered.looks == 1 && remembered.near_misses == 0);
    end(trial);
}

static void runs_side_by_side_lose_no_holds(void **state)
{
    (void)state;
    struct trial *first = begin();
    hold(first, 3);
    end(first);
    struct trial *second = begin(), *third = begin();
    assert_int_equal(hold(second, 10), 13);
    assert_int_equal(hold(third, 100), 103);
    end(second);
    end(third);
    struct trial *last = begin();
    assert_int_equal(hold(last, 0), 113);
    end(last);
}

/* A sum that is the same for the same stores in any order. */
static uint64_t take_all(struct trial *trial)
{
    uint64_t sum = 0;
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
        for (const struct store *store; (store = take(trial, queue));)
            sum += random_next(&(uint64_t){address_of(store)});
    }
    return sum;
}

static void write_random_marks(struct trial *trial, const struct module *module, uint64_t *seed)
{
    mark_vec marks = {0};
    for (int i = 0; i < 300; i++) {
        uint64_t start = module->functions[random_next(seed) % module->function_count].start;
        uint64_t addresses[] = {start, start, start + 1, random_next(seed)};
        vec_push(&marks, (struct mark){addresses[random_next(seed) % ARRAY_SIZE(addresses)],
                                       random_next(seed) % (MARK_ODDS + 2), random_next(seed)});
    }
    coverage_file_write(&trial->folder, module->identity, &marks);
    vec_free(&marks);
}

static void no_marks_change_which_stores_are_offered(void **state)
{
    (void)state;
    uint64_t seed = 1, expected = 0;
    for (int round = 0; round < 20; round++) {
        struct trial *trial = begin();
        uint64_t offered = take_all(trial);
        expected = expected ?: offered;
        assert_true(offered && offered == expected);
        vec_for_each (module, &trial->modules) {
            if ((*module)->identity)
                write_random_marks(trial, *module, &seed);
            (*module)->identity = NULL; /* so that they are not mended by a save */
        }
        end(trial);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(short_sweeps_add_up_to_a_whole_one, forget),
        cmocka_unit_test_setup(what_ran_comes_first_in_rotation, forget),
        cmocka_unit_test_setup(nothing_of_an_unloaded_module_is_queued, forget),
        cmocka_unit_test_setup(a_run_starts_from_what_looks_have_shown, forget),
        cmocka_unit_test_setup(runs_side_by_side_lose_no_holds, forget),
        cmocka_unit_test_setup(no_marks_change_which_stores_are_offered, forget),
    };
    return cmocka_run_group_tests(tests, start_target, end_target);
}

#include "runtime/go.h"

#include "unit/symbols/native_fixture.h"
#include "unit/x86/assemble.h"

#define GO_PROGRAM "/usr/bin/caddy" /* stripped */
#define RUNTIME_FOLDER "/go/src/runtime/"

static const struct go_runtime runtime = {.runtime_folder = RUNTIME_FOLDER};

static void code_class_follows_the_package(void **state)
{
    (void)state;
    const struct {
        enum code_class code_class;
        const char *names[10];
    } groups[] = {
        {CODE_CLASS_OWN, {"main.main", "main.(*server).handle.func1"}},
        {CODE_CLASS_DEPENDENCY,
         {"github.com/a/b.F", "go.uber.org/zap.(*Logger).Info", "golang.org/x/sync/errgroup.Go",
          "example.com/runtime.F", "network.Dial", "syncer.Run", "maintenance.Run"}},
        {CODE_CLASS_STANDARD_LIBRARY,
         {"fmt.Sprintf", "net/http.(*conn).serve", "go/ast.Walk", "runtime/pprof.Do",
          "vendor/golang.org/x/net/idna.New", "slices.Sort[example.com/a.T]"}},
        {CODE_CLASS_RUNTIME,
         {"runtime.mallocgc", "runtime/internal/atomic.Load", "internal/runtime/maps.(*Map).Put",
          "sync.(*WaitGroup).Add", "sync/atomic.(*Value).Store", "internal/sync.(*Mutex).Lock",
          "internal/bytealg.Count", "crypto/internal/fips140/aes.New"}},
    };
    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        for (const char *const *name = groups[i].names; *name; name++) {
            if (go_code_class(&(struct function){.name = *name}) != groups[i].code_class)
                fail_msg("%s is not of class %d", *name, groups[i].code_class);
        }
    }
    struct function assembly = {.name = "main.add", .is_go_assembly = true};
    assert_int_equal(go_code_class(&assembly), CODE_CLASS_RUNTIME);
}

static void the_runtime_is_also_known_by_its_folder(void **state)
{
    (void)state;
    assert_true(go_is_runtime(&runtime, "time.startTimer", RUNTIME_FOLDER "time.go"));
    assert_false(go_is_runtime(&runtime, "runtime/pprof.Do", RUNTIME_FOLDER "pprof/runtime.go"));
    assert_false(go_is_runtime(&runtime, "main.run", "/app/runtime/run.go"));
    assert_false(go_is_runtime(&runtime, NULL, NULL));
    assert_true(go_is_runtime(&(struct go_runtime){0}, "runtime.main", "proc.go"));
}

static void allocators_and_new_barriers_return_private_memory(void **state)
{
    (void)state;
    assert_int_equal(go_call_effect("runtime.newobject").fresh, REGISTER_BIT(RW_AX));
    assert_int_equal(go_call_effect("runtime.makeslice").fresh, REGISTER_BIT(RW_AX));
    assert_int_equal(go_call_effect("runtime.gcWriteBarrier2").fresh, REGISTER_BIT(RW_R11));
    const char *others[] = {"runtime.gcWriteBarrier", "runtime.gcWriteBarrierR8",
                            "runtime.mapassign", "sync.(*Pool).Get", NULL};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_int_equal(go_call_effect(others[i]).fresh, 0);
}

struct judged {
    struct evidence evidence;
    size_t helper_frames;
};

/* `frames` goes from the innermost outward. A `+` marks an inlined one, a `!` assembly. */
static struct judged judged(struct code code, const char *frames)
{
    AUTO_FREE char *names = xstrdup(frames);
    struct function function = {.is_go = true};
    frame_vec stack = {0};
    for (char *rest = names, *name; (name = strsep(&rest, " "));) {
        char mark = *name;
        name += mark == '+' || mark == '!';
        vec_push(&stack,
                 (struct frame){.function = *name == '?' ? NULL : name, .inlined = mark == '+'});
        if (!function.name && mark != '+')
            function = (struct function){.name = name, .is_go_assembly = mark == '!'};
    }
    struct instruction instruction = decoded(code);
    struct judged result = {.evidence.kind = instruction.writes ? ACCESS_WRITE : ACCESS_READ};
    result.helper_frames =
        go_judge_access(&runtime, &function, &instruction, &stack, &result.evidence);
    vec_free(&stack);
    return result;
}

#define STORE CODE("mov [rax], rbx")
#define LOAD CODE("mov rbx, [rax]")
#define SWAP CODE("xchg [rax], rbx")

static void assert_origin(enum access_origin origin, struct code code, const char *frames)
{
    enum access_origin found = judged(code, frames).evidence.origin;
    if (found != origin)
        fail_msg("origin %d, not %d: %s in %s", found, origin, code.text, frames);
}

static void helpers_act_for_their_caller(void **state)
{
    (void)state;
    const char *by_helper_frames[] = {
        "+main.set main.f runtime.main",
        "!runtime.memmove main.f runtime.main",
        "!runtime.memmove runtime.typedmemmove main.f",
        "+runtime.add +runtime.(*bmap).overflow runtime.mapassign_fast64 +main.set main.f",
        "!runtime.memmove runtime.typedmemmove runtime.evacuate runtime.mapassign main.f",
    };
    for (size_t count = 0; count < ARRAY_SIZE(by_helper_frames); count++) {
        struct judged store = judged(STORE, by_helper_frames[count]);
        assert_int_equal(store.helper_frames, count);
        assert_int_equal(store.evidence.origin, ORIGIN_SOURCE);
        assert_int_equal(store.evidence.atomicity, ATOMICITY_PLAIN);
    }
    assert_origin(ORIGIN_SOURCE, LOAD, "!runtime.memmove main.f");
}

static void the_runtime_acts_for_itself(void **state)
{
    (void)state;
    assert_origin(ORIGIN_RUNTIME, STORE, "runtime.preemptone runtime.sysmon");
    assert_origin(ORIGIN_RUNTIME, STORE, "sync.(*WaitGroup).Add main.f");
    assert_origin(ORIGIN_RUNTIME, LOAD, "+sync.(*Once).Do main.f");
    assert_origin(ORIGIN_RUNTIME, LOAD, "+math/bits.Len runtime.scanobject");
    assert_origin(ORIGIN_RUNTIME, STORE, "!runtime.memmove runtime.chansend main.f");
    assert_origin(ORIGIN_RUNTIME, STORE, "runtime.mallocgc runtime.growslice main.f");
    assert_origin(ORIGIN_RUNTIME, LOAD, "runtime.bulkBarrierPreWrite runtime.typedmemmove main.f");
}

static void nil_checks_and_over_reads_are_not_the_source(void **state)
{
    (void)state;
    assert_origin(ORIGIN_NIL_CHECK, CODE("test [rax], al"), "main.f");
    assert_origin(ORIGIN_OVER_READ, LOAD, "!aeshashbody runtime.mapaccess1 main.f");
    assert_origin(ORIGIN_OVER_READ, LOAD, "!memeqbody main.f");
}

static void a_helper_whose_caller_is_unknown_acts_for_nobody(void **state)
{
    (void)state;
    assert_origin(ORIGIN_UNKNOWN, STORE, "!runtime.memmove");
    assert_origin(ORIGIN_UNKNOWN, STORE, "!runtime.memmove ?");
}

static void only_a_compiled_unlocked_store_is_plain(void **state)
{
    (void)state;
    assert_int_equal(judged(STORE, "main.f").evidence.atomicity, ATOMICITY_PLAIN);
    assert_int_equal(judged(LOAD, "main.f").evidence.atomicity, ATOMICITY_UNKNOWN);
    assert_int_equal(judged(STORE, "!main.release main.f").evidence.atomicity, ATOMICITY_UNKNOWN);
    assert_int_equal(judged(SWAP, "main.f").evidence.atomicity, ATOMICITY_ATOMIC);
    assert_int_equal(judged(SWAP, "+sync/atomic.(*Int64).Store main.f").evidence.atomicity,
                     ATOMICITY_ATOMIC);
}

static void a_read_is_plain_only_if_it_cannot_be_an_atomic_load(void **state)
{
    (void)state;
    struct instruction field = decoded(CODE("mov rax, [rbx+8]"));
    struct instruction global = decoded(CODE("mov rax, [rip+8]"));
    struct instruction compare = decoded(CODE("cmp qword ptr [rbx+8], 0"));
    assert_true(go_read_is_plain(&compare, NULL, NULL));
    assert_true(go_read_is_plain(&field, "runtime.memmove", NULL));
    assert_true(go_read_is_plain(&field, NULL, "n := c.hits + 1"));
    assert_true(go_read_is_plain(&global, NULL, "fmt.Println(hits)"));

    assert_false(go_read_is_plain(&field, NULL, NULL));
    assert_false(go_read_is_plain(&field, "sync/atomic.(*Int64).Load", "return n"));
    assert_false(go_read_is_plain(&global, NULL, "return atomic.LoadInt64(&hits)"));
    assert_false(go_read_is_plain(&global, NULL, "old := atomic.OrUint32(&flags, 1)"));
    static const char *const nil_checks[] = {"return c.n.Get()", "p := &c.hits", "n := c.n.",
                                             "all := c.counts[:]", "_ = c.hits"};
    for (size_t i = 0; i < ARRAY_SIZE(nil_checks); i++)
        assert_false(go_read_is_plain(&field, NULL, nil_checks[i]));
}

static void a_write_barrier_reads_as_part_of_a_write(void **state)
{
    (void)state;
    struct evidence evidence = judged(LOAD, "!runtime.gcWriteBarrier main.f").evidence;
    assert_int_equal(evidence.kind, ACCESS_WRITE);
    assert_int_equal(evidence.origin, ORIGIN_SOURCE);
}

static void finds_the_runtime_of_a_stripped_program(void **state)
{
    struct image *image = *state;
    struct go_runtime found;
    go_runtime_find(image, &found);
    assert_true(found.layout.tls_offset < 0 && found.layout.tls_offset % 8 == 0);
    assert_true(found.layout.g_m && found.layout.g_m < found.layout.g_goid);
    assert_true(found.layout.g_goid < found.layout.g_gopc);
    assert_true(found.layout.m_curg && found.g_preempt_stop);
    assert_true(found.gc_waiting > function_named(image, "main.main")->start);
    assert_true(found.all_goroutines > function_named(image, "main.main")->start);
    assert_true(ends_with(found.runtime_folder, "runtime/"));

    const struct function *sleep = function_named(image, "time.Sleep");
    assert_true(go_is_runtime(&found, sleep->name, image_function_file(image, sleep)));
}

static void a_duff_device_stores_from_where_it_is_entered(void **state)
{
    struct rw_extent extent;
    assert_false(go_duff_stores(*state, 0, &extent));
    assert_true(go_duff_stores(*state, function_named(*state, "runtime.duffzero")->start, &extent));
    assert_true(extent.base == RW_DI && extent.size == 1024);

    /* 64 rounds of 14 bytes, each of which copies 16. */
    uint64_t duffcopy = function_named(*state, "runtime.duffcopy")->start;
    for (int round = 0; round < 64; round++) {
        assert_true(go_duff_stores(*state, duffcopy + 14 * round, &extent));
        assert_int_equal(extent.size, 16 * (64 - round));
    }
}

static int open_program(void **state)
{
    *state = open_path(GO_PROGRAM);
    return 0;
}

static int close_program(void **state)
{
    image_close(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_class_follows_the_package),
        cmocka_unit_test(the_runtime_is_also_known_by_its_folder),
        cmocka_unit_test(allocators_and_new_barriers_return_private_memory),
        cmocka_unit_test(helpers_act_for_their_caller),
        cmocka_unit_test(the_runtime_acts_for_itself),
        cmocka_unit_test(nil_checks_and_over_reads_are_not_the_source),
        cmocka_unit_test(a_helper_whose_caller_is_unknown_acts_for_nobody),
        cmocka_unit_test(only_a_compiled_unlocked_store_is_plain),
        cmocka_unit_test(a_read_is_plain_only_if_it_cannot_be_an_atomic_load),
        cmocka_unit_test(a_write_barrier_reads_as_part_of_a_write),
        cmocka_unit_test(finds_the_runtime_of_a_stripped_program),
        cmocka_unit_test(a_duff_device_stores_from_where_it_is_entered),
    };
    return cmocka_run_group_tests(tests, open_program, close_program);
}

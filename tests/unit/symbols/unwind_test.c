#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include "native_fixture.h"
#include "symbols/go/go_image.h"
#include "symbols/unwind.h"

static uint8_t stack_copy[1 << 16];
static struct unwind_state captured;
static void *expected[64];
static int expected_count;

static void capture(int signal)
{
    (void)signal;
    ucontext_t context;
    getcontext(&context);
    const greg_t *registers = context.uc_mcontext.gregs;
    captured = (struct unwind_state){.stack = stack_copy, .stack_address = registers[REG_RSP]};
    captured.registers[UNWIND_BP] = registers[REG_RBP];
    captured.registers[UNWIND_SP] = registers[REG_RSP];
    captured.registers[UNWIND_IP] = registers[REG_RIP];
    /* Through the kernel, as the sanitizer would object to reading across frames. */
    AUTO_CLOSE int memory = open("/proc/self/mem", O_RDONLY);
    captured.stack_size = pread(memory, stack_copy, sizeof(stack_copy), registers[REG_RSP]);
    expected_count = backtrace(expected, ARRAY_SIZE(expected));
}

static enum unwind_result step_in_this_process(struct unwind_state *state)
{
    uint64_t address = state->registers[UNWIND_IP] - 1;
    Dl_info info;
    struct link_map *module;
    assert_true(dladdr1((void *)address, &info, (void **)&module, RTLD_DL_LINKMAP));
    struct image *image = open_path(module->l_name[0] ? module->l_name : "/proc/self/exe");
    enum unwind_result result = unwind_step(image, address - module->l_addr, state);
    image_close(image);
    return result;
}

static void capture_in_a_signal_handler(void)
{
    backtrace(expected, 1); /* loads libgcc, which a handler must not do */
    assert_int_equal(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = capture}, NULL), 0);
    raise(SIGUSR1);
}

static void agrees_with_libgcc_through_libc_and_a_signal(void **unused)
{
    (void)unused;
    capture_in_a_signal_handler();
    struct unwind_state state = captured;
    assert_int_equal(step_in_this_process(&state), UNWIND_STEPPED);
    int first = 0;
    while (first < expected_count && (uint64_t)expected[first] != state.registers[UNWIND_IP])
        first++;
    assert_true(expected_count - first > 5);
    for (int i = first + 1; i < expected_count; i++) {
        assert_int_equal(step_in_this_process(&state), UNWIND_STEPPED);
        assert_int_equal(state.registers[UNWIND_IP], (uint64_t)expected[i]);
    }
    assert_int_equal(step_in_this_process(&state), UNWIND_OUTERMOST);
}

static void stops_where_the_copy_ends(void **unused)
{
    (void)unused;
    capture_in_a_signal_handler();
    captured.stack_size = 8;
    struct unwind_state state = captured;
    assert_int_equal(step_in_this_process(&state), UNWIND_STUCK);
    assert_memory_equal(&state, &captured, sizeof(state));
}

static void steps_through_go_frames(void **unused)
{
    (void)unused;
    run("CGO_ENABLED=1 CC=gcc go build -ldflags=-s -o $OUT/mixed " FIXTURES "mixed.go");
    struct image *image = open_scratch("mixed");
    const struct function *function = function_named(image, "main.main");
    uint64_t body = function->start + function->size / 2, words[64];
    uint32_t size;
    assert_true(go_image_frame_size(image_go(image), body, &size));
    assert_in_range(size, 8, sizeof(words) - 8);
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        words[i] = 100 + i;
    const struct unwind_state start = {
        .registers = {[UNWIND_SP] = 4096},
        .stack = (uint8_t *)words,
        .stack_address = 4096,
        .stack_size = sizeof(words),
    };

    struct unwind_state state = start;
    assert_int_equal(unwind_step(image, body, &state), UNWIND_STEPPED);
    assert_int_equal(state.registers[UNWIND_IP], words[size / 8]);
    assert_int_equal(state.registers[UNWIND_BP], words[size / 8 - 1]);
    assert_int_equal(state.registers[UNWIND_SP], 4096 + size + 8);

    state = start;
    assert_int_equal(unwind_step(image, function->start, &state), UNWIND_STEPPED);
    assert_int_equal(state.registers[UNWIND_IP], words[0]);
    assert_int_equal(state.registers[UNWIND_BP], 0);

    assert_int_equal(unwind_step(image, function_named(image, "runtime.goexit")->start, &state),
                     UNWIND_OUTERMOST);
    assert_int_equal(unwind_step(image, function_named(image, "gogo")->start, &state),
                     UNWIND_STUCK);
    image_close(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_libgcc_through_libc_and_a_signal),
        cmocka_unit_test(stops_where_the_copy_ends),
        cmocka_unit_test(steps_through_go_frames),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}

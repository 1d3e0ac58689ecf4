#include "analysis/native_judge.h"

#include "unit/symbols/native_fixture.h"
#include "unit/x86/assemble.h"

/* As if it were the first instruction of a function, and met a read. */
static enum atomicity atomicity_of(struct image *image, struct instruction instruction)
{
    struct native_access sides[2] = {{.image = image, .module = "program", .open = open_source}};
    sides[0].facts = (struct native_facts){
        .instruction = function_named(image, "plain_twin")->start,
        .is_locked = instruction.locked,
        .is_never_atomic = instruction.never_atomic || instruction.string,
    };
    struct evidence evidence[2] = {{.kind = instruction.writes ? ACCESS_WRITE : ACCESS_READ}};
    native_judge(sides, evidence);
    return evidence[0].atomicity;
}

static void without_source_only_the_instruction_tells(void **state)
{
    (void)state;
    struct image *image = build("gcc -O2 -shared -fPIC", "stores.c");
    assert_int_equal(atomicity_of(image, decoded(CODE("mov [rdi], eax"))), ATOMICITY_UNKNOWN);
    assert_int_equal(atomicity_of(image, decoded(CODE("mov eax, [rdi]"))), ATOMICITY_UNKNOWN);
    assert_int_equal(atomicity_of(image, decoded(CODE("movaps [rdi], xmm0"))), ATOMICITY_UNKNOWN);
    assert_int_equal(atomicity_of(image, decoded(CODE("xchg [rdi], eax"))), ATOMICITY_ATOMIC);
    assert_int_equal(atomicity_of(image, decoded(CODE("movups [rdi], xmm0"))), ATOMICITY_PLAIN);
    assert_int_equal(atomicity_of(image, decoded(CODE("rep stosb"))), ATOMICITY_PLAIN);
    image_close(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_source_only_the_instruction_tells),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}

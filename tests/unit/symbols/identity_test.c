#include "symbols/identity.h"

#include "unit/symbols/native_fixture.h"

#define WITHOUT_ID " -shared -fPIC -Wl,--build-id=none"

static const char *identity_of(const char *compiler, const char *fixture)
{
    struct image *image = build(compiler, fixture);
    const char *identity = image_identity(image);
    assert_ptr_equal(identity, identity_of_file(image_fd(image)));
    image_close(image);
    return identity;
}

static void is_the_build_id_or_else_follows_the_code(void **state)
{
    (void)state;
    assert_string_equal(identity_of("gcc -shared -fPIC -Wl,--build-id=0xc0ffee00", "waits.c"),
                        "c0ffee00");
    const char *plain = identity_of("gcc -O1" WITHOUT_ID, "waits.c");
    assert_int_equal(strspn(plain, "0123456789abcdef"), 16);
    assert_string_equal(plain, identity_of("gcc -O1 -g" WITHOUT_ID, "waits.c"));
    assert_string_not_equal(plain, identity_of("gcc -O0" WITHOUT_ID, "waits.c"));

    AUTO_CLOSE int text = open(FIXTURES "waits.c", O_RDONLY);
    assert_null(identity_of_file(text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(is_the_build_id_or_else_follows_the_code)};
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}

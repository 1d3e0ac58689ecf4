/* What must keep its probes. tests/e2e/patching.bats has what must not. */
#include "runtime/patching.h"

#include "unit/symbols/native_fixture.h"

static void assert_no_sign(const char *path)
{
    struct image *image = open_path(path);
    struct patching_sign sign = patching_sign_in(image, !strstr(path, ".so"));
    if (sign.what)
        fail_msg("%s %s, at %#lx", path, sign.what, sign.address);
    image_close(image);
}

static void servers_show_no_sign(void **state)
{
    (void)state;
    assert_no_sign("/usr/bin/caddy");
    assert_no_sign("/usr/bin/etcd");
    assert_no_sign("/usr/bin/memcached");
    assert_no_sign("/usr/bin/redis-server");
}

static void nor_do_guard_pages_a_static_c_library_or_a_regex_jit(void **state)
{
    (void)state;
    assert_no_sign("/usr/lib/x86_64-linux-gnu/libcrypto.so.3");
    assert_no_sign("/usr/sbin/ldconfig");
    assert_no_sign("/usr/lib/x86_64-linux-gnu/libpcre2-8.so.0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(servers_show_no_sign),
        cmocka_unit_test(nor_do_guard_pages_a_static_c_library_or_a_regex_jit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Which packages count as a program's own, however Go was asked to build it. */
#include "program/go_packages.h"

#include "unit/symbols/go_fixture/fixture.h"
#include "unit/symbols/native_fixture.h"

#define ROOT "example.com/shop%2ego.Run"
#define CART "example.com/shop.go/cart.Run"
#define STOCK "example.com/shop.go/stock.Run"
#define LIBRARY "example.com/shop.gopher.io/library.Run" /* its path begins as the others do */

/* In the places that both a module and GOPATH want. */
static int write_sources(void **state)
{
    scratch_create(state);
    run("mkdir -p $OUT/src/example.com && cd $OUT/src/example.com &&"
        "for path in shop.go shop.go/cart shop.go/stock shop.gopher.io/library; do"
        "  mkdir -p $path && printf 'package p\\n//go:noinline\\nfunc Run() {}\\n' > $path/p.go;"
        "done &&"
        "echo 'module example.com/shop.gopher.io/library' > shop.gopher.io/library/go.mod &&"
        "cd shop.go && mkdir -p cmd/server &&"
        "printf '%s\\n' 'module example.com/shop.go' 'go 1.18'"
        "  'require example.com/shop.gopher.io/library v0.0.0'"
        "  'replace example.com/shop.gopher.io/library => ../shop.gopher.io/library' > go.mod &&"
        "echo 'package main; import (a \"example.com/shop.go\"; b \"example.com/shop.go/cart\";"
        "  c \"example.com/shop.go/stock\"; d \"example.com/shop.gopher.io/library\");"
        "  func main() { a.Run(); b.Run(); c.Run(); d.Run() }' > cmd/server/main.go &&"
        "echo 'package p; import (\"testing\"; c \"example.com/shop.go/stock\");"
        "  func TestRun(*testing.T) { Run(); c.Run() }' > cart/p_test.go");
    return 0;
}

static struct module classify(struct image *image)
{
    struct module module = {.image = image, .is_executable = true};
    module.functions = image_functions(image, &module.function_count);
    module.code.function_count = module.function_count;
    module.code.functions = xcalloc(module.function_count, sizeof(*module.code.functions));
    for (size_t i = 0; i < module.function_count; i++) {
        if (module.functions[i].is_go)
            module.code.functions[i].code_class = go_code_class(&module.functions[i]);
    }
    go_claim_own_packages(&module);
    return module;
}

static struct module classify_build(const char *go, const char *variables, const char *arguments)
{
    AUTO_FREE char *command = xasprintf("go=$(realpath \"$(command -v '%s')\") &&"
                                        "cd $OUT/src/example.com/shop.go && %s \"$go\" %s",
                                        go, variables, arguments);
    run(command);
    return classify(open_scratch("program"));
}

static enum code_class class_of(const struct module *module, const char *name)
{
    return module->code.functions[function_named(module->image, name) - module->functions]
        .code_class;
}

static void discard(struct module *module)
{
    free(module->code.functions);
    image_close(module->image);
}

static void check_builds(const char *go)
{
    const char *const builds[][2] = {
        {"", "build -o $OUT/program ./cmd/server"},
        {"", "build -o $OUT/program -trimpath -ldflags=-s cmd/server/main.go"},
        {"GO111MODULE=off GOPATH=$OUT", "build -o $OUT/program example.com/shop.go/cmd/server"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
        struct module module = classify_build(go, builds[i][0], builds[i][1]);
        assert_int_equal(class_of(&module, ROOT), CODE_CLASS_OWN);
        assert_int_equal(class_of(&module, CART), CODE_CLASS_OWN);
        assert_int_equal(class_of(&module, LIBRARY), CODE_CLASS_DEPENDENCY);
        discard(&module);
    }
}

static void the_main_module_is_the_programs_own(void **state)
{
    (void)state;
    check_builds("go");
    const char *current = current_go();
    if (current)
        check_builds(current);
}

static void in_a_test_only_the_tested_package_is(void **state)
{
    (void)state;
    struct module module = classify_build("go", "", "test -c -o $OUT/program ./cart");
    assert_int_equal(class_of(&module, CART), CODE_CLASS_OWN);
    assert_int_equal(class_of(&module, STOCK), CODE_CLASS_DEPENDENCY);
    discard(&module);
}

static void a_real_server_is_told_from_its_dependencies(void **state)
{
    (void)state;
    struct module module = classify(open_path("/usr/bin/caddy"));
    assert_int_equal(class_of(&module, "github.com/caddyserver/caddy/v2.Load"), CODE_CLASS_OWN);
    assert_int_equal(class_of(&module, "github.com/caddyserver/certmagic.NewCache"),
                     CODE_CLASS_DEPENDENCY);
    assert_int_equal(class_of(&module, "net/http.(*conn).serve"), CODE_CLASS_STANDARD_LIBRARY);
    discard(&module);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_main_module_is_the_programs_own),
        cmocka_unit_test(in_a_test_only_the_tested_package_is),
        cmocka_unit_test(a_real_server_is_told_from_its_dependencies),
    };
    return cmocka_run_group_tests(tests, write_sources, scratch_remove);
}

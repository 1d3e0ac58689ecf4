#include "agent/config.h"

#include "base/clock.h"
#include "base/util.h"
#include "unit/recording/scratch.h"

static const char full[] = "budget: 10%\n"
                           "target_budget: 0.5%\n"
                           "turn: 1m30s\n"
                           "max_pause: 20ms\n"
                           "max_size: 1.5 MiB\n"
                           "host: web-1\n"
                           "state_dir: /srv/state\n"
                           "debug_dirs: [/usr, /tmp]\n"
                           "targets:\n"
                           "  - unit: caddy\n"
                           "  - executable: /opt/*\n"
                           "    pod_label: racewatch/enabled=true\n"
                           "http:\n"
                           "  listen: '[::1]:80'\n"
                           "kubernetes: {node: n, server: 'https://127.0.0.1:1', grace: 5s}\n";

static struct error *load(const char *text, struct config **config)
{
    write_file("a.yaml", text, strlen(text));
    return config_load("a.yaml", config);
}

static void every_setting_is_read(void **state)
{
    (void)state;
    struct config *config;
    assert_ok(load(full, &config));
    assert_true(config->budget == 0.1 && config->target_budget == 0.005);
    assert_int_equal(config->turn_ns, 90 * SECOND);
    assert_int_equal(config->max_pause_ns, 20 * MILLISECOND);
    assert_int_equal(config->max_size, 3 << 19);
    assert_string_equal(config->host, "web-1");
    assert_string_equal(config->state_dir, "/srv/state");
    assert_string_equal(config->debug_dirs.items[1], "/tmp");
    assert_int_equal(config->rules.count, 2);
    assert_string_equal(config->rules.items[0].unit, "caddy.service");
    assert_string_equal(config->rules.items[1].executable, "/opt/*");
    assert_string_equal(config->kubernetes.label, "racewatch/enabled=true");
    assert_int_equal(config->kubernetes.grace_ns, 5 * SECOND);
    assert_int_equal(config->http.listen.address.ss_family, AF_INET6);
    config_free(config);
}

static void an_empty_file_samples_nothing_and_listens_on_loopback(void **state)
{
    (void)state;
    const char *texts[] = {"", "# nothing\n", "---\n", "targets:\nhttp:\n",
                           "\xef\xbb\xbf{}\r\n---\r\n"};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        struct config *config;
        assert_ok(load(texts[i], &config));
        assert_int_equal(config->rules.count, 0);
        assert_null(config->kubernetes.label);
        assert_string_equal(config->http.listen.text, "127.0.0.1:9466");
        config_free(config);
    }
}

static void a_pod_finds_its_cluster_in_the_environment(void **state)
{
    (void)state;
    const char *text = "targets:\n- pod_label: a=b\n";
    struct config *config;
    assert_fails_with(load(text, &config), "a.yaml:2: pod_label needs this node's name");
    setenv("NODE_NAME", "node-7", true);
    assert_fails_with(load(text, &config), "a.yaml:2: pod_label needs an API server");
    setenv("KUBERNETES_SERVICE_HOST", "::1", true);
    setenv("KUBERNETES_SERVICE_PORT", "6443", true);
    assert_ok(load(text, &config));
    assert_string_equal(config->kubernetes.server, "https://[::1]:6443");
    assert_string_equal(config->host, "node-7");
    config_free(config);
    unsetenv("NODE_NAME");
    unsetenv("KUBERNETES_SERVICE_HOST");
}

static void errors_name_the_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"turn: 5s\nbudgte: 2%\n", "a.yaml:2: unknown key 'budgte'"},
        {"turn: 5s\nturn: 6s\n", "a.yaml:2: turn: given twice"},
        {"\n\nbudget: 2\n", "a.yaml:3: budget: '2' is not a percentage"},
        {"turn: 11m\n", "a.yaml:1: turn: '11m' is out of range"},
        {"turn:\n", "a.yaml:1: turn: the value is missing"},
        {"host: [a]\n", "a.yaml:1: host: give one value"},
        {"host: \"a\\0b\"\n", "a.yaml:1: host: the value has"},
        {"max_size: 100\n", "a.yaml:1: max_size: '100' is not a size"},
        {"max_size: 0x10MiB\n", "is not a size"},
        {"targets: caddy\n", "a.yaml:1: targets: give a list"},
        {"targets:\n- caddy\n", "a.yaml:2: give 'KEY: VALUE'"},
        {"targets:\n- {}\n", "a.yaml:2: the rule is empty"},
        {"targets:\n- executable: caddy\n", "a.yaml:2: executable: 'caddy' is not an absolute"},
        {"targets:\n- pod_label: canary!=true\n", "a.yaml:2: pod_label: 'canary!=true' is not"},
        {"targets:\n- pod_label: a=b\n- pod_label: a=c\n", "a.yaml:3: an earlier rule"},
        {"targets: &a [*a]\n", "a.yaml:1: give 'KEY: VALUE'"},
        {"http:\n  listen: localhost:80\n", "a.yaml:2: listen: 'localhost:80' is not"},
        {"http:\n  listen: '[]:80'\n", "a.yaml:2: listen: '[]:80' is not"},
        {"http:\n  listen: 127.0.0.1:65536\n", "a.yaml:2: listen:"},
        {"http:\n  token_file: /nowhere\n", "a.yaml:2: token_file: cannot read /nowhere"},
        {"kubernetes:\n  server: http://127.0.0.1\n", "a.yaml:2: server:"},
        {"suppressions:\n- /nowhere\n", "a.yaml:2: cannot read /nowhere"},
        {"http:\n\tlisten: off\n", "a.yaml:2: YAML allows no tab"},
        {"#\u00a0\nbudget:\u00a02%\nturn: 5s\n", "a.yaml:2: there is a no-break space"},
        {"targets:\n- unit: caddy\u00a0\n", "a.yaml:2: unit: the value has"},
        {"turn: 5s\ntargets: [\n", "a.yaml:3: bad YAML"},
        {"turn: 5s\nhost: caf\xe9\n", "a.yaml:2: "},
        {"turn: 5s\n---\nturn: 6s\n", "a.yaml:3: this is a second document"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct config *config;
        assert_fails_with(load(cases[i][0], &config), cases[i][1]);
    }
}

static void what_is_too_much_is_refused(void **state)
{
    (void)state;
    size_t size = (1 << 20) + 1;
    AUTO_FREE char *text = memset(xcalloc(size + 1, 1), '[', size);
    struct config *config;
    assert_fails_with(load(text, &config), "more than 1024 KiB");
    assert_fails_with(load(text + 1, &config), "nested more than");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_fails_with(config_load("pipe", &config), "not a regular file");
}

static void any_damage_is_read_or_refused_by_line(void **state)
{
    (void)state;
    static const char odd[] = " \n\t:-[]{}&*!|>'\"#,?\xff";
    uint64_t seed = 7;
    for (int round = 0; round < 2000; round++) {
        AUTO_FREE char *text = xstrdup(full);
        for (int i = 0; i <= round % 3; i++)
            text[random_next(&seed) % strlen(full)] = odd[random_next(&seed) % strlen(odd)];
        struct config *config = NULL;
        struct error *error = load(text, &config);
        if (error)
            assert_true(starts_with(error_text(error), "a.yaml:") &&
                        strtol(error_text(error) + strlen("a.yaml:"), NULL, 10) > 0);
        error_free(error);
        config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_setting_is_read),
        scratch_test(an_empty_file_samples_nothing_and_listens_on_loopback),
        scratch_test(a_pod_finds_its_cluster_in_the_environment),
        scratch_test(errors_name_the_line),
        scratch_test(what_is_too_much_is_refused),
        scratch_test(any_damage_is_read_or_refused_by_line),
    };
    unsetenv("NODE_NAME");
    unsetenv("KUBERNETES_SERVICE_HOST");
    return cmocka_run_group_tests(tests, NULL, NULL);
}

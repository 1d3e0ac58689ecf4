/* racewatch-agent, which `racewatch agent` runs. */
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/config.h"
#include "agent/log.h"
#include "base/escape.h"

#define EXIT_USAGE 2

static const char help[] =
    "Usage: racewatch agent [--config FILE] [--check]\n"
    "\n"
    "Samples the processes that its rules opt in, in turns and within one budget for the\n"
    "node. Prints one line of JSON for each new race, and serves /metrics, /recording and\n"
    "/healthz. SIGHUP reloads the configuration; SIGTERM and SIGINT stop it.\n"
    "\n"
    "Options:\n"
    "  -c, --config FILE  the configuration (default: " CONFIG_DEFAULT_PATH ")\n"
    "      --check        validate the configuration, and exit\n"
    "  -h, --help         show this help\n"
    "\n"
    "A configuration:\n"
    "  budget: 5%\n"
    "  targets:\n"
    "    - unit: caddy.service\n"
    "    - executable: /opt/shop/bin/*\n"
    "    - pod_label: racewatch/enabled=true\n"
    "\n"
    "Exit status: 0 stopped or valid, 1 failure, 2 bad usage.\n";

enum {
    OPTION_CHECK = UCHAR_MAX + 1,
};

static const struct option options[] = {
    {"config", required_argument, NULL, 'c'},
    {"check", no_argument, NULL, OPTION_CHECK},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static int bad_usage(const char *complaint, const char *word)
{
    log_line("%s %s; see `racewatch agent --help`", complaint, word);
    return EXIT_USAGE;
}

static struct error *check(const char *path)
{
    struct config *config;
    TRY(config_load(path, &config));
    escape_print_line(stdout, "%s is valid: %zu %s, a budget of %g%%", path, config->rules.count,
                      config->rules.count == 1 ? "rule" : "rules", 100 * config->budget);
    config_free(config);
    return NULL;
}

/* Otherwise a socket or the lock would take a closed stream's number, and get its lines. */
static void fill_standard_streams(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDONLY);
    while (fd >= 0 && fd <= STDERR_FILENO);
    cleanup_close(&fd);
}

int main(int argc, char **argv)
{
    const char *path = CONFIG_DEFAULT_PATH;
    bool only_checks = false;
    for (int word = optind, code; (code = getopt_long(argc, argv, "+:c:h", options, NULL)) != -1;
         word = optind) {
        switch (code) {
        case 'c':
            path = optarg;
            break;
        case OPTION_CHECK:
            only_checks = true;
            break;
        case 'h':
            return fputs(help, stdout) < 0 || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
        default:
            return bad_usage(code == ':' ? "a value must follow" : "unknown option", argv[word]);
        }
    }
    if (optind < argc)
        return bad_usage("give --config before", argv[optind]);

    fill_standard_streams();
    struct error *error = only_checks ? check(path) : agent_run(path);
    int status = error ? EXIT_FAILURE : EXIT_SUCCESS;
    log_error(error);
    return status;
}

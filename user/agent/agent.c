#include "agent/agent.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/announcer.h"
#include "agent/http.h"
#include "agent/log.h"
#include "base/clock.h"
#include "base/intern.h"
#include "base/sibling.h"
#include "base/util.h"
#include "base/version.h"

#define TICK SECOND

struct agent {
    const char *config_path;
    struct config *config;
    char *program;
    int signal_fd;
    struct state state;
    struct archive archive;
    struct scheduler scheduler;
    struct announcer *announcer;
    struct kubernetes *kubernetes;
    struct http *http;
    struct metrics_source metrics;
    bool done;
};

/* Before any thread starts, so that all of them block these. */
static struct error *take_signals(struct agent *agent)
{
    static const int handled[] = {SIGHUP, SIGINT, SIGTERM, SIGCHLD};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
        sigaddset(&signals, handled[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    /* If they were ignored, children would vanish unreaped, or not stop. */
    signal(SIGCHLD, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    agent->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return agent->signal_fd < 0 ? error_from_errno("cannot create a signalfd") : NULL;
}

/* The part of a change of configuration that cannot fail. */
static void apply_config(struct agent *agent)
{
    const struct config *config = agent->config;
    kubernetes_configure(&agent->kubernetes, &config->kubernetes);
    archive_trim_coverage(&agent->archive, config->max_size);
    agent->scheduler.config = config;
    agent->scheduler.pods = agent->kubernetes ? kubernetes_pods(agent->kubernetes) : NULL;
    agent->scheduler.next_search_ns = 0;
    agent->metrics.kubernetes = agent->kubernetes;
    agent->metrics.config_ok = true;
    if (!config->rules.count)
        log_line("%s has no targets, so nothing is sampled", agent->config_path);
}

/* The old socket goes first, since the new one may need its port. */
static struct error *move_server(struct agent *agent, const struct listen_address *to)
{
    const struct listen_address *from = &agent->config->http.listen;
    if (agent->http && strcmp(from->text, to->text) == 0)
        return NULL;
    http_stop(agent->http);
    struct error *error = http_start(to, &agent->metrics, &agent->http);
    if (error)
        log_error(http_start(from, &agent->metrics, &agent->http));
    return error;
}

static struct error *prepare_for(struct agent *agent, const struct config *config)
{
    if (strcmp(config->state_dir, agent->config->state_dir) != 0)
        return error_new("%s: moving the state from %s takes a restart", config->state_dir_where,
                         agent->config->state_dir);
    return move_server(agent, &config->http.listen);
}

static void reload(struct agent *agent)
{
    struct config *config = NULL;
    struct error *error = config_load(agent->config_path, &config) ?: prepare_for(agent, config);
    if (error) {
        log_line("keeping the old configuration: %s", error_text(error));
        error_free(error);
        config_free(config);
        agent->metrics.config_ok = false;
        return;
    }
    struct config *old = agent->config;
    agent->config = config;
    apply_config(agent);
    config_free(old);
    log_line("reloaded %s", agent->config_path);
}

static void handle_signals(struct agent *agent, int64_t now_ns)
{
    struct signalfd_siginfo signal;
    while (read(agent->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
        if (signal.ssi_signo == SIGCHLD)
            scheduler_reap(&agent->scheduler, now_ns);
        else if (signal.ssi_signo == SIGHUP)
            reload(agent);
        else
            agent->done = true;
    }
}

static void wait_for_work(struct agent *agent, int64_t until_ns)
{
    pollfd_vec fds = {0};
    vec_push(&fds, (struct pollfd){.fd = agent->signal_fd, .events = POLLIN});
    int64_t http_ns = agent->http ? http_prepare(agent->http, &fds) : TICK;
    int64_t api_ns = agent->kubernetes ? kubernetes_prepare(agent->kubernetes, &fds) : TICK;
    int64_t tick_ns = until_ns - clock_now();
    struct timespec timeout = clock_timespec(CLAMP(MIN(http_ns, api_ns), 0, MAX(tick_ns, 0)));
    ppoll(fds.items, fds.count, &timeout, NULL);
    vec_free(&fds);
}

static void serve(struct agent *agent)
{
    for (int64_t tick_ns = 0; !agent->done;) {
        int64_t now_ns = clock_now();
        if (agent->kubernetes)
            kubernetes_step(agent->kubernetes, now_ns);
        if (now_ns >= tick_ns) {
            tick_ns = now_ns + TICK;
            scheduler_step(&agent->scheduler, now_ns);
            announcer_step(agent->announcer, now_ns);
            /* Reading a recording interns its names, and those of pods never repeat. */
            intern_forget_all();
        }
        if (agent->http)
            http_step(agent->http, now_ns);
        wait_for_work(agent, tick_ns);
        handle_signals(agent, clock_now());
    }
}

static struct error *begin(struct agent *agent)
{
    TRY(take_signals(agent));
    TRY(log_open());
    TRY(config_load(agent->config_path, &agent->config));
    TRY(sibling_find("racewatch", "../../bin", &agent->program));
    TRY(state_open(agent->config->state_dir, &agent->state));
    TRY(archive_open(&agent->state, &agent->archive));
    TRY(announcer_open(STDOUT_FILENO, &agent->archive, &agent->announcer));
    agent->scheduler = (struct scheduler){.program = agent->program, .archive = &agent->archive};
    agent->metrics.scheduler = &agent->scheduler;
    TRY(http_start(&agent->config->http.listen, &agent->metrics, &agent->http));
    apply_config(agent);
    log_line("agent " RACEWATCH_VERSION " started; races known: %zu", agent->archive.races.count);
    return NULL;
}

struct error *agent_run(const char *config_path)
{
    struct agent agent = {.config_path = config_path, .signal_fd = -1, .state.lock = -1};
    struct error *error = begin(&agent);
    if (!error) {
        serve(&agent);
        scheduler_finish(&agent.scheduler);
        announcer_step(agent.announcer, clock_now());
    }
    http_stop(agent.http);
    kubernetes_free(agent.kubernetes);
    announcer_close(agent.announcer);
    archive_close(&agent.archive);
    state_close(&agent.state);
    config_free(agent.config);
    free(agent.program);
    cleanup_close(&agent.signal_fd);
    log_close();
    return error;
}

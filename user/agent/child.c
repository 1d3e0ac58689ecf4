#include "agent/child.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/log.h"
#include "base/clock.h"
#include "base/util.h"

#define LOADING_PATIENCE (120 * SECOND)
#define DETACHING_PATIENCE (20 * SECOND)
#define EXIT_RACE 66
#define EXIT_CANNOT_RUN 127
#define LOCK_FD 3
#define MESSAGE_PREFIX "racewatch: "

typedef VEC(char *) word_vec;

#define add_word(words, ...) vec_push(words, xasprintf(__VA_ARGS__))

static word_vec command_line(const struct child_request *request)
{
    const struct config *config = request->config;
    const struct pod_container *container = request->container;
    word_vec words = {0};
    add_word(&words, "%s", request->program);
    add_word(&words, "record");
    add_word(&words, "--pid=%d", request->target.pid);
    /* The pid may be another process's by the time that the child attaches. */
    add_word(&words, "--start-time=%" PRIu64, request->target.start_ticks);
    add_word(&words, "--duration=%" PRId64 "ns", config->turn_ns);
    add_word(&words, "--budget=%.9f%%", 100 * config->target_budget);
    add_word(&words, "--max-pause=%" PRId64 "ns", config->max_pause_ns);
    add_word(&words, "--output=%s", request->recording);
    add_word(&words, "--coverage=%s", request->state->coverage);
    if (config->host)
        add_word(&words, "--host=%s", config->host);
    if (container) {
        add_word(&words, "--pod=%s/%s", container->pod_namespace, container->pod);
        add_word(&words, "--container=%s", container->name);
    }
    vec_for_each (path, &config->suppressions)
        add_word(&words, "--suppressions=%s", *path);
    vec_for_each (path, &config->debug_dirs)
        add_word(&words, "--debug-dir=%s", *path);
    vec_push(&words, NULL);
    return words;
}

/* The agent has threads, so only what is safe in a signal handler may be called here. */
static _Noreturn void become(char **words, pid_t agent, int messages, int lock)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid(); /* a SIGHUP for the agent's group would end the turn */

    int null = open("/dev/null", O_RDWR);
    bool is_ready = prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == agent && null >= 0 &&
                    dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
                    dup2(messages, STDERR_FILENO) >= 0 && dup2(lock, LOCK_FD) >= 0 &&
                    fcntl(LOCK_FD, F_SETFD, 0) == 0;
    closefrom(LOCK_FD + 1);
    if (is_ready)
        execv(words[0], words);
    _exit(EXIT_CANNOT_RUN);
}

struct error *child_start(const struct child_request *request, int64_t now_ns, struct child *child)
{
    *child = (struct child){
        .executable = request->executable,
        .messages = memfd_create("messages", MFD_CLOEXEC),
        .stop_at_ns = now_ns + request->config->turn_ns + LOADING_PATIENCE,
    };
    if (child->messages < 0)
        return error_from_errno("cannot create a file in memory");

    word_vec words = command_line(request);
    pid_t agent = getpid();
    child->pid = fork();
    if (child->pid == 0)
        become(words.items, agent, child->messages, request->state->lock);
    struct error *error = child->pid < 0 ? error_from_errno("cannot start a sampler") : NULL;
    if (error)
        close(child->messages);
    vec_for_each (word, &words)
        free(*word);
    vec_free(&words);
    return error;
}

void child_stop(struct child *child, int64_t now_ns)
{
    if (child->was_stopped)
        return;
    child->was_stopped = true;
    child->kill_at_ns = now_ns + DETACHING_PATIENCE;
    kill(child->pid, SIGTERM);
}

/* The last line of one that has failed is no warning, but the reason. */
static void log_warnings(struct child *child, bool has_failed)
{
    struct stat file = {0};
    fstat(child->messages, &file);
    size_t size = MAX(file.st_size - child->messages_read, 0);
    AUTO_FREE char *text = xcalloc(size + 1, 1);
    if (pread(child->messages, text, size, child->messages_read) <= 0)
        return;
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        child->messages_read += end + 1 - line;
        /* The lines without the prefix are its summary. */
        if (starts_with(line, MESSAGE_PREFIX) && !(has_failed && !end[1]))
            log_seldom("sampling %s: %s", child->executable, line + strlen(MESSAGE_PREFIX));
    }
}

void child_supervise(struct child *child, int64_t now_ns)
{
    log_warnings(child, false);
    if (now_ns >= child->stop_at_ns)
        child_stop(child, now_ns);
    if (child->was_stopped && !child->was_killed && now_ns >= child->kill_at_ns)
        child->was_killed = kill(child->pid, SIGKILL) == 0;
}

/* A failure is the last thing that it prints. */
static struct error *last_message(int messages, int exit_status)
{
    char tail[4096] = "";
    off_t size = lseek(messages, 0, SEEK_END);
    ssize_t got = pread(messages, tail, sizeof(tail) - 1, MAX(size - (off_t)sizeof(tail) + 1, 0));
    if (got <= 0)
        return error_new("`racewatch record` exited with %d", exit_status);
    if (tail[got - 1] == '\n')
        tail[got - 1] = '\0';
    const char *newline = strrchr(tail, '\n'), *line = newline ? newline + 1 : tail;
    return error_new("%s", line + (starts_with(line, MESSAGE_PREFIX) ? strlen(MESSAGE_PREFIX) : 0));
}

struct error *child_end(struct child *child, int status)
{
    AUTO_CLOSE int messages = child->messages;
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    bool has_failed = code != 0 && code != EXIT_RACE;
    log_warnings(child, has_failed);
    if (WIFEXITED(status))
        return has_failed ? last_message(messages, code) : NULL;
    /* It handles the signal only from when it has something to undo. */
    if (child->was_stopped && WTERMSIG(status) == SIGTERM)
        return NULL;
    if (child->was_killed)
        return error_new("`racewatch record` did not stop, and was killed");
    return error_new("`racewatch record` died: %s", strsignal(WTERMSIG(status)));
}

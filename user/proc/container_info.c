#include "proc/container_info.h"

#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/util.h"
#include "proc/container.h"
#include "proc/procfs.h"

#define SHORT_ID_LENGTH 12
#define LONGEST_NAME 253
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-."

#define FIRST_UTS_NAMESPACE "uts:[4026531838]" /* fixed by the kernel */
#define POD_LOGS "/var/log/pods/"
#define NAMESPACE_FILE "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

/* The Kubernetes name at `text`, if `end` follows it. */
static const char *take_name(const char *text, char end)
{
    size_t length = strspn(text, NAME_CHARACTERS);
    if (!length || length > LONGEST_NAME || text[length] != end)
        return NULL;
    AUTO_FREE char *name = xasprintf("%.*s", (int)length, text);
    return intern(name);
}

/* The target chooses what is in the file, so anything but one name is dropped. */
static const char *read_name(const struct process *process, const char *path)
{
    char text[LONGEST_NAME + 3] = "";
    AUTO_CLOSE int fd = process_open_as_owner(process, path);
    ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof(text) - 1);
    if (length > 0 && text[length - 1] == '\n')
        text[length - 1] = '\0';
    return take_name(text, '\0');
}

/* The kubelet mounts .../pods/UID/containers/NAME/HASH in each container, for its last words. */
static const char *name_in_pod(const struct process *process)
{
    static const char folder[] = "/containers/";
    AUTO_FREE char *mounts = procfs_read(process_directory(process), "mountinfo");
    for (char *rest = mounts, *line; (line = strsep(&rest, "\n"));) {
        AUTO_FREE char *source = NULL;
        const char *pod =
            sscanf(line, "%*s %*s %*s %ms", &source) == 1 ? strstr(source, "/pods/") : NULL;
        const char *below = pod ? strchr(pod + strlen("/pods/"), '/') : NULL;
        if (below && starts_with(below, folder))
            return take_name(below + strlen(folder), '/');
    }
    return NULL;
}

/* The kubelet keeps each pod's logs in a folder named NAMESPACE_NAME_UID. */
static bool ask_node(const char *pod_uid, struct container_info *found)
{
    AUTO_FREE char *pattern = xasprintf(POD_LOGS "*_*_%s", pod_uid);
    glob_t folders;
    if (glob(pattern, 0, NULL, &folders) != 0)
        return false;
    const char *name = folders.gl_pathv[0] + strlen(POD_LOGS);
    found->pod_namespace = take_name(name, '_');
    found->pod = take_name(strchr(name, '_') + 1, '_');
    globfree(&folders);
    return true;
}

static bool is_first_uts_namespace(int directory, const char *link)
{
    AUTO_FREE char *namespace = procfs_link(directory, link);
    return namespace && strcmp(namespace, FIRST_UTS_NAMESPACE) == 0;
}

/* A pod's host name is its own name, unless it is on the node's network and has the node's. */
static void ask_pod(const struct process *process, struct container_info *found)
{
    found->pod_namespace = read_name(process, NAMESPACE_FILE);
    if (!is_first_uts_namespace(process_directory(process), "ns/uts"))
        found->pod = read_name(process, "/etc/hostname");
}

struct container_info container_info_of(const struct process *process)
{
    AUTO_FREE char *cgroups = procfs_read(process_directory(process), "cgroup");
    struct container_ids ids = container_ids_from_cgroups(cgroups ?: "");
    struct container_info found = {.container = name_in_pod(process)};

    bool is_in_pod = ids.pod_uid[0] || found.container;
    if (is_in_pod && !(ids.pod_uid[0] && ask_node(ids.pod_uid, &found)))
        ask_pod(process, &found);
    if (!found.container && ids.container[0]) {
        ids.container[SHORT_ID_LENGTH] = '\0';
        found.container = intern(ids.container);
    }
    return found;
}

/* In a thread of its own, which takes the namespace with it when it ends. */
static void *read_host_names(void *names)
{
    AUTO_CLOSE int namespace = open("/proc/1/ns/uts", O_RDONLY | O_CLOEXEC);
    if (namespace >= 0 && setns(namespace, CLONE_NEWUTS) == 0)
        uname(names);
    return NULL;
}

const char *container_info_host(void)
{
    struct utsname names;
    uname(&names);
    pthread_t thread;
    if (!is_first_uts_namespace(AT_FDCWD, "/proc/self/ns/uts") &&
        pthread_create(&thread, NULL, read_host_names, &names) == 0)
        pthread_join(thread, NULL);
    return intern(names.nodename);
}

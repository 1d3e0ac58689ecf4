#include "agent/pods.h"

#include <jansson.h>

#include "base/util.h"

#define HTTP_GONE 410

/* jansson's getters take NULL and values of another type, so a missing part reads as "". */
static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static const char *metadata(const json_t *object, const char *key)
{
    return text_at(json_object_get(object, "metadata"), key);
}

static void set_version(struct pods *pods, const char *version)
{
    pods->can_watch = *version;
    if (!pods->can_watch)
        return;
    free(pods->version);
    pods->version = xstrdup(version);
}

static bool is_opted_in(const struct pods *pods, const json_t *pod)
{
    AUTO_FREE char *label = xstrdup(pods->label);
    char *wanted = label;
    const char *key = strsep(&wanted, "=");
    const json_t *labels = json_object_get(json_object_get(pod, "metadata"), "labels");
    const char *value = json_string_value(json_object_get(labels, key));
    return value && strcmp(value, wanted) == 0 &&
           strcmp(text_at(json_object_get(pod, "spec"), "nodeName"), pods->node) == 0;
}

static void add_containers(struct pods *pods, const json_t *pod, const char *list)
{
    const json_t *statuses = json_object_get(json_object_get(pod, "status"), list);
    for (size_t i = 0; i < json_array_size(statuses); i++) {
        const json_t *status = json_array_get(statuses, i);
        const char *slash = strrchr(text_at(status, "containerID"), '/');
        if (!slash || !slash[1])
            continue;
        vec_push(&pods->containers, (struct pod_container){
                                        .id = xstrdup(slash + 1),
                                        .name = xstrdup(text_at(status, "name")),
                                        .pod = xstrdup(metadata(pod, "name")),
                                        .pod_namespace = xstrdup(metadata(pod, "namespace")),
                                        .pod_uid = xstrdup(metadata(pod, "uid")),
                                    });
    }
}

static void add_pod(struct pods *pods, const json_t *pod)
{
    if (!is_opted_in(pods, pod))
        return;
    add_containers(pods, pod, "containerStatuses");
    add_containers(pods, pod, "initContainerStatuses"); /* sidecars are among them */
}

static void container_free(struct pod_container *container)
{
    free(container->id);
    free(container->name);
    free(container->pod);
    free(container->pod_namespace);
    free(container->pod_uid);
}

static void remove_pod(struct pods *pods, const char *uid)
{
    for (size_t i = pods->containers.count; i--;) {
        if (strcmp(pods->containers.items[i].pod_uid, uid) == 0) {
            container_free(&pods->containers.items[i]);
            vec_swap_remove(&pods->containers, i);
        }
    }
}

void pods_forget(struct pods *pods)
{
    vec_for_each (container, &pods->containers)
        container_free(container);
    vec_free(&pods->containers);
    pods->can_watch = false;
}

void pods_free(struct pods *pods)
{
    pods_forget(pods);
    free(pods->version);
}

struct error *pods_read_list(struct pods *pods, const char *json, size_t size)
{
    json_auto_t *list = json_loadb(json, size, JSON_ALLOW_NUL, NULL);
    if (strcmp(text_at(list, "kind"), "PodList") != 0 || !*metadata(list, "resourceVersion"))
        return error_new("the answer is not a list of pods");

    pods_forget(pods);
    const json_t *items = json_object_get(list, "items");
    for (size_t i = 0; i < json_array_size(items); i++)
        add_pod(pods, json_array_get(items, i));
    set_version(pods, metadata(list, "resourceVersion"));
    return NULL;
}

struct error *pods_read_event(struct pods *pods, const char *json, size_t size)
{
    json_auto_t *event = json_loadb(json, size, JSON_ALLOW_NUL, NULL);
    const char *type = text_at(event, "type");
    const json_t *object = json_object_get(event, "object");
    if (!*type || !json_is_object(object))
        return error_new("the watch sent something that is not an event");

    if (strcmp(type, "ERROR") == 0) {
        pods->can_watch = false;
        /* It is routine for a version to become too old to watch from. */
        if (json_integer_value(json_object_get(object, "code")) == HTTP_GONE)
            return NULL;
        return error_new("the watch failed: %s", text_at(object, "message"));
    }
    if (strcmp(type, "BOOKMARK") != 0)
        remove_pod(pods, metadata(object, "uid"));
    if (strcmp(type, "ADDED") == 0 || strcmp(type, "MODIFIED") == 0)
        add_pod(pods, object);
    set_version(pods, metadata(object, "resourceVersion"));
    return NULL;
}

const struct pod_container *pods_find(const struct pods *pods, const char *container_id)
{
    vec_for_each (container, &pods->containers) {
        if (strcmp(container->id, container_id) == 0)
            return container;
    }
    return NULL;
}

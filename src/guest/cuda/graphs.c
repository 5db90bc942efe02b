#include "guest/cuda/graphs.h"

#include "base/map.h"
#include "guest/cuda/cupti.h"
#include "guest/origin.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* By CUPTI's node id. Only nodes that have a scope are here. */
static struct gt_map scopes, buffer_limits_of_destroyed;

static uint64_t id_of(void *node)
{
    uint64_t id = 0;
    return node && gt_cupti.node_id(node, &id) == GT_CUPTI_SUCCESS ? id : 0;
}

static void put(struct gt_map *map, uint64_t node, uint64_t value)
{
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = node ? gt_map_put(map, node) : NULL;
    if (entry)
        entry->value = value;
    pthread_mutex_unlock(&lock);
}

uint64_t gt_cuda_capture_scope(uint64_t node)
{
    pthread_mutex_lock(&lock);
    const struct gt_map_entry *entry = gt_map_find(&scopes, node);
    uint64_t scope = entry ? entry->value : 0;
    pthread_mutex_unlock(&lock);
    return scope;
}

void gt_cuda_node_created(const struct gt_cupti_graph_event *event)
{
    uint64_t scope = gt_current_scope();
    if (scope)
        put(&scopes, id_of(event->node), scope);
}

/* Instantiation clones the nodes, and the records name the clones. A clone is first created, under
 * whatever ranges are open then. */
void gt_cuda_node_cloned(const struct gt_cupti_graph_event *event)
{
    uint64_t clone = id_of(event->node);
    uint64_t scope = gt_cuda_capture_scope(id_of(event->original_node));
    if (scope != gt_cuda_capture_scope(clone))
        put(&scopes, clone, scope);
}

void gt_cuda_node_destroyed(const struct gt_cupti_graph_event *event, uint64_t buffer_limit)
{
    uint64_t node = id_of(event->node);
    if (gt_cuda_capture_scope(node))
        put(&buffer_limits_of_destroyed, node, buffer_limit);
}

void gt_cuda_nodes_settle(uint64_t oldest_buffer)
{
    struct gt_map kept = {0};
    pthread_mutex_lock(&lock);
    for (struct gt_map_entry *node = NULL;
         (node = gt_map_next(&buffer_limits_of_destroyed, node));) {
        struct gt_map_entry *entry = node->value <= oldest_buffer ? gt_map_find(&scopes, node->key)
                                                                  : gt_map_put(&kept, node->key);
        if (entry && node->value <= oldest_buffer)
            gt_map_remove(&scopes, entry);
        else if (entry)
            entry->value = node->value;
    }
    gt_map_free(&buffer_limits_of_destroyed);
    buffer_limits_of_destroyed = kept;
    pthread_mutex_unlock(&lock);
}

/* The ranges that were open when each graph node was captured. */
#ifndef GT_GUEST_CUDA_GRAPHS_H
#define GT_GUEST_CUDA_GRAPHS_H

#include "guest/cuda/abi.h"

void gt_cuda_node_created(const struct gt_cupti_graph_event *event);
void gt_cuda_node_cloned(const struct gt_cupti_graph_event *event);
/* Records of the node may still lie in the buffers with numbers below buffer_limit. */
void gt_cuda_node_destroyed(const struct gt_cupti_graph_event *event, uint64_t buffer_limit);
void gt_cuda_nodes_settle(uint64_t oldest_buffer);

uint64_t gt_cuda_capture_scope(uint64_t node);

#endif

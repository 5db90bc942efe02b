/* Counters belong to the whole GPU, so while any are counted its kernels take turns. Each waits at
 * its queue's gate, which a thread of ours opens once the kernel is ready to run. So work that
 * waits for other work holds no turn. */
#ifndef GT_GUEST_AMD_GATES_H
#define GT_GUEST_AMD_GATES_H

#include "guest/amd/amd.h"

/* The packets that one kernel can become. */
enum { GT_AMD_GATED_PACKETS = 7 };

/* NULL if nothing is counted on this GPU. */
struct gt_amd_gate *gt_amd_new_gate(struct gt_amd_device *device);
/* Waits a little for the values of a kernel that has just ended; on any gate for NULL. */
void gt_amd_await_values(const struct gt_amd_gate *gate);
/* Its queue must be off the GPU. It may be NULL. */
void gt_amd_drop_gate(struct gt_amd_gate *gate);
void gt_amd_drop_counting(void);
void gt_amd_forget_counting(void);

/* These two are called under ROCr's lock of the queue. The first, which is for a kernel that is
 * recorded, decides whether it is counted, and sets its type. */
void gt_amd_select_kernel(struct gt_amd_gate *gate, const struct gt_amd_symbol *symbol,
                          struct gt_work *work);
/* Writes the packets that take a kernel's place, and gives their number. */
size_t gt_amd_gate_kernel(struct gt_amd_gate *gate, const struct gt_hsa_packet *kernel,
                          struct gt_hsa_packet packets[GT_AMD_GATED_PACKETS]);

#endif

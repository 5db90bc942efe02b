/* NVIDIA devices and streams, as the trace names them. */
#ifndef GT_GUEST_CUDA_DEVICES_H
#define GT_GUEST_CUDA_DEVICES_H

#include "trace/schema.h"

/* A function of the driver that the program has loaded, or NULL. */
void *gt_cuda_driver_function(const char *name);

/* CUDA's version as the driver has it, such as 13000; 0 if it does not say. */
unsigned gt_cuda_driver_version(void);

/* Defines all visible devices. It calls the driver, which must have finished starting. */
void gt_cuda_define_devices(void);

/* Whether this thread is in a driver call of our own, which is not to be recorded. */
bool gt_cuda_asking_driver(void);

/* The definition of the device with this index, or 0. */
uint32_t gt_cuda_device(uint32_t index);

/* The work.stream of a stream that CUPTI knows by this id. */
uint32_t gt_cuda_stream(uint32_t id);

/* Fills in the device and stream of work that the calling thread launches now. */
void gt_cuda_note_place(struct gt_work *work, void *context, uint32_t context_id, uintptr_t stream);

#endif

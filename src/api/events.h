/* Records as the public API shows them, for tools in the program and for stored traces. */
#ifndef GT_API_EVENTS_H
#define GT_API_EVENTS_H

#include "gputap/events.h"
#include "trace/schema.h"

/* Where a record's references lead. device gives NULL for 0, and symbol never does. */
struct gt_references {
    const struct gputap_device *(*device)(void *context, uint32_t id);
    const struct gputap_symbol *(*symbol)(void *context, uint32_t id, const char **shown_name);
    void *context;
};

/* The gputap_kind of a kind of record, or 0. */
uint32_t gt_public_kind(enum gt_kind kind);
/* NULL for what is no operation of the kind, and for calls and runtimes. */
const char *gt_operation_name(uint32_t kind, uint32_t operation);

/* Leaves the times as they are, and the names of calls and ranges empty. */
void gt_fill_event(struct gputap_event *event, const struct gt_record *record,
                   const struct gt_references *references);
struct gputap_device gt_public_device(const struct gt_device *device, const char *name,
                                      const char *product, const char *identity);
struct gputap_symbol gt_public_symbol(const struct gt_symbol *symbol, const char *name);

#endif

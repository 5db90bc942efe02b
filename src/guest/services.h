#ifndef GT_GUEST_SERVICES_H
#define GT_GUEST_SERVICES_H

#include "services/services.h"

/* Opens the library at the first call. Returns NULL after telling the user why it could not. */
const struct gt_services *gt_services(void);

#endif

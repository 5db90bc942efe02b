/* The terminal as one screen, which is left as it was found. */
#ifndef GT_CLI_SCREEN_H
#define GT_CLI_SCREEN_H

#include "base/base.h"

/* False unless standard input and output are a terminal that can do this. */
bool gt_screen_open(void);
/* A signal that ended the wait takes effect here. */
void gt_screen_close(void);

size_t gt_screen_height(void);
/* Shows as much of the printable lines as fits. */
void gt_screen_draw(const char *text);
/* Returns early after a key or a change of size, and false after q or a signal to end. */
bool gt_screen_wait(uint64_t ns);

#endif

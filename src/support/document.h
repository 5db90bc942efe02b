/* Text files that users write, as they really save them. An error names the file and the line. */
#ifndef GT_SUPPORT_DOCUMENT_H
#define GT_SUPPORT_DOCUMENT_H

#include "support/error.h"

#if GT_HAVE_YAML
#include <yaml.h>
#endif

/* Gives UTF-8 without a byte order mark, which the caller frees, or NULL. Every line ends in a
 * line feed, even where a carriage return alone ended it. */
char *gt_load_text(const char *path, size_t most_mebibytes, struct gt_error *error);
size_t gt_line_at(const char *text, size_t offset);

#if GT_HAVE_YAML
/* After a success the caller deletes the document. */
bool gt_parse_yaml(const char *path, const char *text, yaml_document_t *document,
                   struct gt_error *error);
#endif

#endif

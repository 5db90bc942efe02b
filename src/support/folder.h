#ifndef GT_SUPPORT_FOLDER_H
#define GT_SUPPORT_FOLDER_H

/* Removes what it can of a file or folder, and follows no link. */
void gt_remove_tree(const char *path);

#endif

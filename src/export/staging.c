#include "export/staging.h"

#include "support/folder.h"
#include "trace/reader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCKED_WITHIN_SECONDS = 60 };

/* An export that was killed leaves its hidden folder, unlocked. The prefix has the host's name in
 * it, since a lock may not be seen from other hosts. */
static void remove_abandoned(const char *folder, const char *prefix)
{
    DIR *entries = opendir(*folder ? folder : ".");
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0)
            continue;
        char *path = gt_format("%s%s", folder, entry->d_name);
        int lock = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (lock >= 0 && !fstat(lock, &status) && status.st_uid == geteuid() &&
            time(NULL) - status.st_mtime > LOCKED_WITHIN_SECONDS && !flock(lock, LOCK_EX | LOCK_NB))
            gt_remove_tree(path);
        if (lock >= 0)
            close(lock);
        free(path);
    }
    closedir(entries);
}

static bool make_folders(struct gt_staging *staging, struct gt_error *error)
{
    char *folder = staging->folder;
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        bool made = !mkdir(folder, 0777);
        bool there =
            made || errno == EEXIST || gt_fail(error, "cannot make the folder %s: %m", folder);
        *slash = '/';
        if (!there)
            return false;
        if (made && !staging->first_made)
            staging->first_made = slash - folder;
    }
    return true;
}

bool gt_staging_open(struct gt_staging *staging, const char *path, size_t length,
                     struct gt_error *error)
{
    staging->folder = gt_format("%.*s", (int)length, path);
    if (!make_folders(staging, error))
        return false;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    char *prefix = gt_format(".gputap-export@%s@", host);
    remove_abandoned(staging->folder, prefix);
    char *hidden = gt_format("%s%sXXXXXX", staging->folder, prefix);
    free(prefix);
    if (!mkdtemp(hidden)) {
        gt_fail(error, "cannot write in %s: %m", length ? staging->folder : "the current folder");
        free(hidden);
        return false;
    }
    staging->hidden = hidden;
    staging->lock = open(hidden, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (staging->lock >= 0)
        flock(staging->lock, LOCK_EX);
    return true;
}

static bool is_trace(const char *path)
{
    struct gt_error unused;
    struct gt_trace *trace = gt_trace_open(&path, 1, &unused);
    if (trace)
        gt_trace_close(trace);
    return trace != NULL;
}

static bool holds_only_otf2(const char *path)
{
    DIR *entries = opendir(path);
    if (!entries)
        return false;
    bool only = true;
    for (const struct dirent *entry; only && (entry = readdir(entries));) {
        const char *name = entry->d_name, *suffix = name + strspn(name, "0123456789");
        only = !strcmp(name, ".") || !strcmp(name, "..") ||
               (suffix > name && (!strcmp(suffix, ".evt") || !strcmp(suffix, ".def")));
    }
    closedir(entries);
    return only;
}

static bool names_folder(const char *name)
{
    return name[strlen(name) - 1] == '/';
}

static bool may_replace(const char *path, struct gt_error *error)
{
    struct stat status;
    if (stat(path, &status))
        return errno == ENOENT || gt_fail(error, "cannot write %s: %m", path);
    if (names_folder(path))
        return holds_only_otf2(path) ||
               gt_fail(error, "will not replace the folder %s: it is no OTF2 archive's", path);
    if (!S_ISREG(status.st_mode))
        return gt_fail(error, "cannot write %s: it is %s", path,
                       S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    if (is_trace(path))
        return gt_fail(error, "will not replace %s: it is a trace", path);
    return !access(path, W_OK) || gt_fail(error, "cannot write %s: %m", path);
}

static bool may_replace_name(const struct gt_staging *staging, const char *name,
                             struct gt_error *error)
{
    char *place = gt_format("%s%s", staging->folder, name);
    bool allowed = may_replace(place, error);
    free(place);
    return allowed;
}

char *gt_stage(struct gt_staging *staging, const char *name, struct gt_error *error)
{
    if (!may_replace_name(staging, name, error))
        return NULL;
    *GT_PUSH(&staging->names) = gt_format("%s", name);
    return gt_format("%s/%s", staging->hidden, name);
}

FILE *gt_staging_scratch(const struct gt_staging *staging)
{
    if (!staging->hidden)
        return tmpfile();
    char *path = gt_format("%s/.scratch-XXXXXX", staging->hidden);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    free(path);
    return descriptor < 0 ? NULL : gt_allocated(fdopen(descriptor, "w+"));
}

/* Leaves *name NULL unless there is a new file of that name. */
static bool move_into_place(const struct gt_staging *staging, char **name, struct gt_error *error)
{
    char *staged = gt_format("%s/%s", staging->hidden, *name);
    char *place = gt_format("%s%s", staging->folder, *name);
    char *aside = gt_format("%s/.earlier", staging->hidden);
    struct stat earlier;
    bool written = !access(staged, F_OK), replaces = !stat(place, &earlier);
    if (written && replaces)
        chmod(staged, earlier.st_mode & ACCESSPERMS);
    bool moved = !replaces || (written && !names_folder(place)) || !rename(place, aside);
    if (!moved || (written && rename(staged, place)))
        moved = gt_fail(error, "cannot write %s: %m", place);
    if (!written) {
        free(*name);
        *name = NULL;
    }
    free(staged);
    free(place);
    free(aside);
    return moved;
}

bool gt_staging_commit(struct gt_staging *staging, void (*wrote)(const char *path),
                       struct gt_error *error)
{
    char **names = staging->names.items;
    size_t count = staging->names.count;
    /* A long export leaves time for something else to take a name. */
    for (size_t i = 0; i < count; i++)
        if (!may_replace_name(staging, names[i], error))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!move_into_place(staging, &names[i], error))
            return false;
    staging->first_made = 0;
    for (size_t i = 0; i < count && wrote; i++) {
        char *place = names[i] ? gt_format("%s%s", staging->folder, names[i]) : NULL;
        if (place)
            wrote(place);
        free(place);
    }
    return true;
}

void gt_staging_close(struct gt_staging *staging)
{
    if (staging->hidden) {
        if (staging->lock >= 0)
            close(staging->lock);
        gt_remove_tree(staging->hidden);
    }
    for (char *slash; staging->first_made && (slash = strrchr(staging->folder, '/')) &&
                      slash >= staging->folder + staging->first_made;) {
        *slash = '\0';
        rmdir(staging->folder);
    }
    for (size_t i = 0; i < staging->names.count; i++)
        free(staging->names.items[i]);
    free(staging->names.items);
    free(staging->hidden);
    free(staging->folder);
}

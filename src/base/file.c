#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

size_t gt_read_file(const char *path, char *text, size_t size)
{
    size_t length = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        for (ssize_t got; (got = read(fd, text + length, size - 1 - length)) > 0;)
            length += (size_t)got;
        close(fd);
    }
    text[length] = '\0';
    return length;
}

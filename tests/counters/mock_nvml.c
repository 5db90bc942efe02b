/* libnvidia-ml.so.1 with one GPU. Its link 2 is up, and sends 1 KiB and receives 3 KiB each time it
 * is asked. With MOCK_DENIED it does not start. */
#include <stdio.h>
#include <stdlib.h>

enum { NOT_SUPPORTED = 3, NO_PERMISSION };

struct field {
    unsigned id, scope;
    long long time, latency;
    int type, status;
    unsigned long long value;
};

int nvmlInit_v2(void)
{
    return getenv("MOCK_DENIED") ? NO_PERMISSION : 0;
}

const char *nvmlErrorString(int status)
{
    return status == NO_PERMISSION ? "Insufficient Permissions" : "?";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    return !(*count = 1);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **gpu)
{
    *gpu = "GPU-mock";
    return (int)index;
}

int nvmlDeviceGetUUID(void *gpu, char *text, unsigned size)
{
    return snprintf(text, size, "%s", (char *)gpu) < 0;
}

int nvmlDeviceGetPowerUsage(void *gpu, unsigned *milliwatts)
{
    *milliwatts = 71500;
    return !gpu;
}

int nvmlDeviceGetClockInfo(void *gpu, int clock, unsigned *megahertz)
{
    *megahertz = 1000 * (unsigned)clock;
    return !gpu;
}

int nvmlDeviceGetTemperature(void *gpu, int sensor, unsigned *degrees)
{
    *degrees = (unsigned)sensor;
    return gpu ? NOT_SUPPORTED : 0;
}

int nvmlDeviceGetPcieThroughput(void *gpu, int receives, unsigned *kibibytes)
{
    *kibibytes = receives ? 5 : 7;
    return !gpu;
}

int nvmlDeviceGetNvLinkState(void *gpu, unsigned link, unsigned *is_up)
{
    *is_up = link == 2;
    return link >= 18 || !gpu;
}

int nvmlDeviceGetFieldValues(void *gpu, int count, struct field *fields)
{
    static unsigned long long sent, received;
    for (struct field *field = fields; field < fields + count; field++) {
        field->type = 3;
        if (field->id == 138 || field->id == 139)
            field->value = field->id == 138 ? (sent += 1) : (received += 3);
        else
            field->status = NOT_SUPPORTED;
    }
    return !gpu;
}

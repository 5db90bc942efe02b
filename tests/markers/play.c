/* Makes the marker calls of a script, and prints what each push and pop returned. It is built once
 * for each marker API, as a program and as a library for hip_play, which can launch kernels.
 *
 * A line is "OPERATION NUMBER TEXT". TEXT is "x" and hexadecimal bytes, or "-" for a null pointer.
 * NUMBER is an NVTX domain (0 for none), or for stop which start, or for launch which kernel. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(NVTX)
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t domain(int number)
{
    char name[32];
    snprintf(name, sizeof name, "domain %d", number);
    return nvtxDomainCreateA(name);
}

#define EVENT(text)                                                     \
    &(nvtxEventAttributes_t)                                            \
    {                                                                   \
        .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, \
        .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = (text) \
    }
#define PUSH(n, text) ((n) ? nvtxDomainRangePushEx(domain(n), EVENT(text)) : nvtxRangePushA(text))
#define POP(n) ((n) ? nvtxDomainRangePop(domain(n)) : nvtxRangePop())
#define START(n, text) \
    ((n) ? nvtxDomainRangeStartEx(domain(n), EVENT(text)) : nvtxRangeStartA(text))
#define STOP(id) nvtxRangeEnd(id)
#define MARK(n, text) ((n) ? nvtxDomainMarkEx(domain(n), EVENT(text)) : nvtxMarkA(text))
#else
#if defined(SDK)
#include <rocprofiler-sdk-roctx/roctx.h>
#else
#include <roctracer/roctx.h>
#endif
#define PUSH(n, text) roctxRangePush(text)
#define POP(n) roctxRangePop()
#define START(n, text) roctxRangeStart(text)
#define STOP(id) roctxRangeStop(id)
#define MARK(n, text) roctxMark(text)
#endif

enum { MAX_STARTS = 4096 };

static char *script;
static void (*launch)(int kernel);
static uint64_t started[MAX_STARTS];
static int start_count;

static char *decoded(char *text)
{
    if (*text == '-')
        return NULL;
    size_t size = strlen(text) / 2;
    for (size_t at = 0; at < size; at++)
        text[at] = (char)strtol((char[]){text[2 * at + 1], text[2 * at + 2], 0}, NULL, 16);
    text[size] = '\0';
    return text;
}

static void *perform(void *unused);

/* The child performs the lines up to "end", and the parent those after it. */
static void perform_in_child(void)
{
    fflush(stdout);
    if (fork() == 0) {
        perform(NULL);
        exit(0);
    }
    wait(NULL);
    script = strchr(strstr(script, "end "), '\n') + 1;
}

static void perform_on_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, perform, NULL) || pthread_join(thread, NULL))
        abort();
}

static void perform_line(const char *operation, int number, const char *text)
{
    if (!strcmp(operation, "push"))
        printf("%d\n", PUSH(number, text));
    else if (!strcmp(operation, "pop"))
        printf("%d\n", POP(number));
    else if (!strcmp(operation, "start"))
        started[start_count++] = START(number, text);
    else if (!strcmp(operation, "stop"))
        STOP(number >= 0 && number < start_count ? started[number] : (uint64_t)number);
    else if (!strcmp(operation, "mark"))
        MARK(number, text);
    else if (!strcmp(operation, "launch"))
        launch(number);
    else if (!strcmp(operation, "thread"))
        perform_on_thread();
    else if (!strcmp(operation, "fork"))
        perform_in_child();
    else if (!strcmp(operation, "kill"))
        raise(SIGKILL);
#if defined(SDK)
    else if (!strcmp(operation, "pause"))
        roctxProfilerPause(0);
    else if (!strcmp(operation, "resume"))
        roctxProfilerResume(0);
    else if (!strcmp(operation, "name_thread"))
        roctxNameOsThread(text);
    else if (!strcmp(operation, "name_device"))
        roctxNameHipDevice(text, number);
    else if (!strcmp(operation, "name_stream"))
        roctxNameHipStream(text, NULL);
#endif
    else
        abort();
}

static void *perform(void *unused)
{
    while (*script) {
        const char *operation = strsep(&script, " ");
        int number = (int)strtol(strsep(&script, " "), NULL, 10);
        char *text = decoded(strsep(&script, "\n"));
        if (!strcmp(operation, "end"))
            break;
        perform_line(operation, number, text);
        if (text)
            memset(text, '?', strlen(text)); /* a tracer must have taken its copy by now */
    }
    return unused;
}

int play(const char *path, void (*launcher)(int kernel))
{
    static char *whole;
    size_t capacity = 0;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&whole, &capacity, '\0', file) < 0)
        abort();
    fclose(file);
    script = whole;
    launch = launcher;
    perform(NULL);
    return 0;
}

static void cannot_launch(int kernel)
{
    exit(kernel + 1);
}

int main(int count, char **arguments)
{
    return count == 2 ? play(arguments[1], cannot_launch) : 2;
}

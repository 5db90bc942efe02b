#include "cli/screen.h"

#include "support/text.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The alternate screen, with no cursor and no wrapping of long lines. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"

static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH};
static volatile sig_atomic_t ending_signal;
static struct termios found;
static sigset_t found_mask;

static void note_signal(int number)
{
    if (number != SIGWINCH)
        ending_signal = number;
}

bool gt_screen_open(void)
{
    const char *terminal = getenv("TERM");
    if (!terminal || !strcmp(terminal, "dumb") || !isatty(STDOUT_FILENO) ||
        tcgetattr(STDIN_FILENO, &found))
        return false;
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < GT_COUNT(SIGNALS); i++) {
        sigaddset(&blocked, SIGNALS[i]);
        sigaction(SIGNALS[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    }
    sigprocmask(SIG_BLOCK, &blocked, &found_mask);
    struct termios keys = found;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VSUSP] = _POSIX_VDISABLE; /* the shell would get this screen */
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    fputs(ENTER, stdout);
    return true;
}

void gt_screen_close(void)
{
    fputs(LEAVE, stdout);
    fflush(stdout);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &found);
    for (size_t i = 0; i < GT_COUNT(SIGNALS); i++)
        signal(SIGNALS[i], SIG_DFL);
    sigprocmask(SIG_SETMASK, &found_mask, NULL);
    if (ending_signal)
        raise(ending_signal);
}

size_t gt_screen_height(void)
{
    enum { USUAL_HEIGHT = 24 };
    struct winsize size;
    return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row ? size.ws_row : USUAL_HEIGHT;
}

/* A line that is not indented is a heading. */
void gt_screen_draw(const char *text)
{
    for (size_t row = 1, height = gt_screen_height(); row <= height; row++) {
        int size = (int)strcspn(text, "\n");
        printf("\033[%zuH\033[K\033[%dm%.*s\033[m", row, *text != ' ', size, text);
        text += size + (text[size] != '\0');
    }
}

bool gt_screen_wait(uint64_t ns)
{
    struct timespec span = gt_timespec(ns);
    char keys[64] = "";
    if (ppoll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, &span, &found_mask) > 0 &&
        read(STDIN_FILENO, keys, sizeof keys - 1) <= 0)
        return false;
    return !ending_signal && !strpbrk(keys, "qQ");
}

/* hip_bench [ROUNDS [LAUNCHES]]: the host cost of a launch, in nanoseconds. A round is a run of
 * launches and a wait. "launch" is the CPU time of this thread without the wait; "others" is the
 * CPU time of all other threads but the stand-in's; "wall" includes the wait. All are medians. */
#include "common.h"
#include <algorithm>
#include <dirent.h>
#include <fstream>
#include <string>
#include <time.h>
#include <unistd.h>
#include <vector>

KERNEL(bench_kernel)

static double read_clock(clockid_t clock)
{
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static double other_threads_ns()
{
    double total = 0;
    DIR *tasks = opendir("/proc/self/task");
    while (dirent *task = readdir(tasks)) {
        std::string name;
        std::ifstream(std::string("/proc/self/task/") + task->d_name + "/comm") >> name;
        int id = atoi(task->d_name);
        if (id && id != getpid() && name != "fakekfd")
            total += read_clock(~(unsigned)id << 3 | 6); /* Linux's CPU clock of a thread */
    }
    closedir(tasks);
    return total;
}

static double median(std::vector<double> values)
{
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 50, launches = argc > 2 ? atoi(argv[2]) : 1000;
    REQUIRE(rounds > 0 && launches > 0);
    std::vector<double> launch, others, wall;
    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    for (int round = 0; round < rounds; round++) {
        double others_before = other_threads_ns(), wall_before = read_clock(CLOCK_MONOTONIC);
        double before = read_clock(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < launches; i++)
            bench_kernel<<<1, 64, 0, stream>>>(nullptr);
        launch.push_back((read_clock(CLOCK_THREAD_CPUTIME_ID) - before) / launches);
        HIP(hipStreamSynchronize(stream));
        wall.push_back((read_clock(CLOCK_MONOTONIC) - wall_before) / launches);
        others.push_back((other_threads_ns() - others_before) / launches);
    }
    printf("ok, launch %.0f others %.0f wall %.0f\n", median(launch), median(others), median(wall));
}

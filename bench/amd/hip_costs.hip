/* hip_costs CASE COUNT: the CPU time that an operation takes on the calling thread. A case runs in
 * rounds of ROUND operations, and prints the lower quartile of the rounds. */
#include "common.h"
#include <algorithm>
#include <dlfcn.h>
#include <string>
#include <thread>
#include <time.h>
#include <vector>

KERNEL(bench_kernel)

static const int ROUND = 1000;
static const int BACKLOG_ROUNDS = 12; /* which fit in HIP's queue */
static int count;

static double thread_ns()
{
    timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

template <typename Operation, typename Pause> static double cost(Operation operation, Pause pause)
{
    std::vector<double> rounds;
    for (int done = 0; done < count; done += ROUND) {
        double before = thread_ns();
        for (int i = 0; i < ROUND; i++)
            operation();
        rounds.push_back((thread_ns() - before) / ROUND);
        pause();
    }
    std::sort(rounds.begin(), rounds.end());
    return rounds[rounds.size() / 4];
}

template <typename Operation> static double cost(Operation operation)
{
    return cost(operation, [] {});
}

static double hip_call()
{
    int device;
    return cost([&] { (void)hipGetDevice(&device); });
}

static double hip_call_on_two_threads()
{
    double other;
    std::thread thread([&] { other = hip_call(); });
    double own = hip_call();
    thread.join();
    return (own + other) / 2;
}

static double hsa_call()
{
    const int major_version = 0;
    uint16_t version;
    auto get_info = (int (*)(int, void *))dlsym(RTLD_DEFAULT, "hsa_system_get_info");
    return cost([&] { get_info(major_version, &version); });
}

/* Waits for the GPU after so many rounds. */
static double launch(int rounds_per_wait)
{
    int rounds = 0;
    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    double ns = cost([&] { bench_kernel<<<1, 64, 0, stream>>>(nullptr); },
                     [&] { REQUIRE(++rounds % rounds_per_wait || !hipStreamSynchronize(stream)); });
    HIP(hipStreamSynchronize(stream));
    return ns;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3 && (count = atoi(argv[2])) >= ROUND);
    HIP(hipInit(0));
    std::string name = argv[1];
    double ns = name == "call"      ? hip_call()
                : name == "threads" ? hip_call_on_two_threads()
                : name == "hsa"     ? hsa_call()
                                    : launch(name == "backlog" ? BACKLOG_ROUNDS : 1);
    timespec now;
    printf("{\"ns\": %.1f, \"clock_ns\": %.1f}\n", ns,
           cost([&] { clock_gettime(CLOCK_MONOTONIC, &now); }));
}

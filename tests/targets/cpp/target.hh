// What the C++ targets share. They behave as the C targets do: see c/target.h.
#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <thread>
#include <vector>

#define NOINLINE __attribute__((noinline))

inline std::atomic<bool> stop_requested;

inline void require(bool condition, const char *complaint)
{
    if (!condition) {
        std::fprintf(stderr, "%s\n", complaint);
        std::_Exit(1);
    }
}

// Gives each step a thread, which repeats it about once a period until SIGTERM.
inline void repeat(std::chrono::microseconds period,
                   const std::vector<std::function<void()>> &steps)
{
    for (int number : {SIGTERM, SIGALRM})
        std::signal(number, [](int) { stop_requested = true; });
    alarm(1800);

    std::vector<std::thread> threads;
    for (const auto &step : steps)
        threads.emplace_back([&] {
            for (unsigned seed = gettid(); !stop_requested;) {
                step();
                std::this_thread::sleep_for(period * (75 + rand_r(&seed) % 50) / 100);
            }
        });
    std::puts("ready");
    std::fflush(stdout);
    for (auto &thread : threads)
        thread.join();
}

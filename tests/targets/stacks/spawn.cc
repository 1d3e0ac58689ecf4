// Pairs of std::threads race in an inlined method.
#include <chrono>
#include <cstdio>
#include <thread>

namespace shop {
struct Till {
    long total;
    __attribute__((always_inline)) void add(long amount)
    {
        total += amount;
    }
};

Till till;

__attribute__((noinline)) void serve()
{
    for (int i = 0; i < 200; i++) {
        till.add(i);
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
}

__attribute__((noinline)) void open_tills()
{
    std::thread first(serve);
    std::thread second(serve);
    first.join();
    second.join();
}
} // namespace shop

int main()
{
    std::puts("ready");
    std::fflush(stdout);
    for (int i = 0; i < 10000; i++)
        shop::open_tills();
}

// As stores.c.
#include <atomic>

namespace server
{
struct Stats {
    long hits;
    std::atomic<int> state;

    void count()
    {
        hits++;
    }
};
} // namespace server

extern "C" void plain_method(server::Stats &stats)
{
    stats.count();
}

extern "C" void atomic_relaxed(server::Stats &stats)
{
    stats.state.store(1, std::memory_order_relaxed);
}

extern "C" void atomic_assigned(server::Stats &stats)
{
    stats.state = 2;
}

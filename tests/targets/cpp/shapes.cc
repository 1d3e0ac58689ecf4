// shapes counter|done|clear racy|correct: the common races of C++ servers, and their twins.
#include <cstring>
#include <memory>
#include <mutex>
#include <string_view>

#include "target.hh"

using namespace std::chrono_literals;

namespace server
{

bool racy;

class Queue
{
  public:
    void pop()
    {
        std::unique_lock guard(lock);
        popped++;
        if (racy)
            guard.unlock();
        count();
    }

  private:
    NOINLINE void count()
    {
        served++; // race: count
    }

    std::mutex lock;
    long popped = 0, served = 0;
};

class Job
{
  public:
    NOINLINE void finish()
    {
        done = true; // race: finish
    }

    NOINLINE void await() const
    {
        while (!done) // race: await
            usleep(500);
    }

    static void run()
    {
        auto job = std::make_unique<Job>();
        std::thread worker([&job] {
            std::this_thread::sleep_for(10ms);
            job->finish();
        });
        if (racy)
            job->await();
        worker.join();
        job->await();
    }

  private:
    bool done = false;
};

class Histogram
{
  public:
    NOINLINE void clear()
    {
        auto guard = enter();
        std::memset(buckets.data(), 0, buckets.size()); // race: clear
        clearings++;
    }

    NOINLINE void sum()
    {
        auto guard = enter();
        for (size_t i = 0; i < buckets.size(); i++)
            total += buckets[i]; // race: sum
    }

  private:
    std::unique_lock<std::mutex> enter()
    {
        return racy ? std::unique_lock<std::mutex>() : std::unique_lock(lock);
    }

    std::mutex lock;
    std::vector<unsigned char> buckets = std::vector<unsigned char>(256);
    long clearings = 0, total = 0;
};

} // namespace server

int main(int argc, char **argv)
{
    require(argc == 3, "usage: shapes counter|done|clear racy|correct");
    std::string_view shape = argv[1];
    server::racy = std::string_view(argv[2]) == "racy";
    auto queue = std::make_unique<server::Queue>();
    auto histogram = std::make_unique<server::Histogram>();

    if (shape == "counter")
        repeat(2ms, {[&] { queue->pop(); }, [&] { queue->pop(); }});
    else if (shape == "done")
        repeat(10ms, {server::Job::run});
    else if (shape == "clear")
        repeat(2ms, {[&] { histogram->clear(); }, [&] { histogram->sum(); }});
    else
        require(false, "the shape is counter, done or clear");
}

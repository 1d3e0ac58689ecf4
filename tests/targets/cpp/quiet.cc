// Correct C++ of every kind at once, each kind on two threads. It must draw no race.
#include <condition_variable>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "target.hh"

using namespace std::chrono_literals;

// It balances unless two threads are inside it at once.
struct Ledger {
    long credit = 0, entries = 0, debit = 0;

    NOINLINE void audit() const
    {
        require(credit + debit == 0, "a ledger does not balance");
    }

    NOINLINE void post()
    {
        audit();
        credit += ++entries;
        debit -= entries;
    }
};

static void use_mutex(int)
{
    static std::mutex lock;
    static Ledger ledger;
    std::lock_guard guard(lock);
    ledger.post();
}

static void use_shared_mutex(int who)
{
    static std::shared_mutex lock;
    static Ledger ledger;
    if (who) {
        std::unique_lock guard(lock);
        ledger.post();
    }
    std::shared_lock guard(lock);
    ledger.audit();
}

static void use_condition_variable(int who)
{
    static std::mutex lock;
    static std::condition_variable changed;
    static Ledger ledger;
    static int next;
    std::unique_lock guard(lock);
    changed.wait_for(guard, 5ms, [who] { return next == who; });
    ledger.post();
    next = !who;
    changed.notify_one();
}

static void use_spin_lock(int)
{
    static std::atomic_flag taken = ATOMIC_FLAG_INIT;
    static Ledger ledger;
    while (taken.test_and_set(std::memory_order_acquire))
        std::this_thread::yield();
    ledger.post();
    taken.clear(std::memory_order_release);
}

struct Lazy {
    std::once_flag once;
    Ledger ledger;

    ~Lazy()
    {
        ledger.post();
    }
};

// Either thread may be the one to fill an object, and the one to destroy it.
static void use_shared_ptr_and_call_once(int who)
{
    static std::shared_ptr<Lazy> current = std::make_shared<Lazy>();
    if (who)
        std::atomic_store(&current, std::make_shared<Lazy>());
    std::weak_ptr<Lazy> weak = std::atomic_load(&current);
    if (auto lazy = weak.lock()) {
        std::call_once(lazy->once, [&] { lazy->ledger.post(); });
        lazy->ledger.audit();
    }
}

template <int> static void use_static()
{
    static Ledger ledger = [] {
        Ledger fresh;
        fresh.post();
        return fresh;
    }();
    ledger.audit();
}

// A guard is contended only once, so both threads move on to a new one ten times a second.
template <int... numbers> static void use_one_of(std::integer_sequence<int, numbers...>)
{
    static void (*const users[])() = {use_static<numbers>...};
    users[std::chrono::steady_clock::now().time_since_epoch() / 100ms % sizeof...(numbers)]();
}

static void use_static_guards(int)
{
    use_one_of(std::make_integer_sequence<int, 64>());
}

// This loses updates, but does not race.
template <typename T, std::memory_order load, std::memory_order store> static void count()
{
    static const auto counter = std::make_unique<std::atomic<T>>();
    counter->store(counter->load(load) + 1, store);
}

template <typename... T> static void use_atomics(int)
{
    (count<T, std::memory_order_relaxed, std::memory_order_relaxed>(), ...);
    (count<T, std::memory_order_consume, std::memory_order_release>(), ...);
    (count<T, std::memory_order_acquire, std::memory_order_release>(), ...);
    (count<T, std::memory_order_seq_cst, std::memory_order_seq_cst>(), ...);
}

int main()
{
    std::vector<std::function<void()>> steps;
    for (auto kind : {use_mutex, use_shared_mutex, use_condition_variable, use_spin_lock,
                      use_shared_ptr_and_call_once, use_static_guards,
                      use_atomics<char, short, int, long, double>})
        for (int who : {0, 1})
            steps.push_back([=] { kind(who); });
    repeat(500us, steps);
}

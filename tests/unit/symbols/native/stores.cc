// As stores.c.
#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "hidden.hh"

#define SITE extern "C" void

namespace server
{
enum class State { idle, busy };
constexpr int LIMIT = 7;

struct Base {
    long inherited;
};

struct Stats : Base {
    long hits, grid[3][4];
    std::atomic<int> state;
    unsigned is_open : 1, is_dirty : 1;
    union {
        long anonymous;
        double other;
    };
    State phase;
    Stats *next;
    Relaxed<long> last;
    static inline long instances;

    void count()
    {
        hits++;
    }

    void set(long hits)
    {
        this->hits = hits;
        inherited = LIMIT;
    }

    void count_later(long step)
    {
        [this, step] { hits += step; }();
    }

    void note(long value)
    {
        {
            volatile long last __attribute__((unused));
        }
        last = value;
    }
};

long total;
Relaxed<long> hits;
} // namespace server

using namespace server;
using Gauge = Relaxed<long>;

SITE plain_method(Stats &stats)
{
    stats.count();
}

SITE plain_this_and_base(Stats &stats, long value)
{
    stats.set(value);
}

SITE plain_captured_this(Stats &stats, long step)
{
    stats.count_later(step);
}

SITE plain_captured_reference(long &sum)
{
    [&] { sum -= 3; }();
}

SITE plain_global(long value)
{
    server::total = value * LIMIT;
}

SITE plain_static_member()
{
    ++Stats::instances;
}

SITE plain_chain(Stats *stats, int row)
{
    stats->next->grid[row][row + 1] = (unsigned)stats->hits + sizeof(Stats);
}

SITE plain_bit_field(Stats *stats)
{
    stats->is_dirty = true;
}

SITE plain_anonymous_member(Stats *stats)
{
    (*stats).anonymous--;
}

SITE plain_enum(Stats *stats)
{
    stats->phase = State::busy;
}

SITE plain_pointer(Stats *stats, Stats &other)
{
    stats->next = &other;
}

SITE plain_cast(void *argument)
{
    ((Stats *)argument)->hits = 11;
}

SITE plain_static_cast(void *argument)
{
    static_cast<Stats *>(argument)->hits = 32;
}

SITE plain_accessor(std::array<Stats, 2> &all)
{
    all.back().hits = 33;
}

SITE hidden_accessor(std::array<Gauge, 2> &all)
{
    all.back() = 34;
}

SITE plain_volatile_cast(void *argument)
{
    *(volatile unsigned short *)argument = 12;
}

SITE plain_pointer_arithmetic(long *cells, int index)
{
    *(cells + index) = index > 2 ? 13 : -index;
}

SITE plain_vector(std::vector<Stats> &all, size_t index)
{
    all[index].hits = 14;
}

SITE plain_array(std::array<int, 8> &all, size_t index)
{
    all[index] += 15;
}

SITE plain_unique_pointer(std::unique_ptr<Stats> &stats)
{
    stats->hits = 16;
}

SITE plain_shared_pointer(std::shared_ptr<long> &count)
{
    *count = 17;
}

SITE plain_iterator(std::vector<Stats>::iterator &entry)
{
    entry->hits = 18;
}

SITE plain_in_case(long *cell, int choice)
{
    switch (choice) {
    case LIMIT:
        *cell = 19;
    }
}

// Its description is in the unit that defines its destructor.
struct Described {
    virtual ~Described();
};

struct Cursor : Described {
    enum Direction { forward, backward } direction;

    void turn()
    {
        direction = backward;
        total = 31;
    }
};

Cursor *new_cursor()
{
    return new Cursor;
}

SITE plain_beside_unknown_base(Cursor &cursor)
{
    cursor.turn();
}

template <class T> static void assign(T &target, long value)
{
    target = value;
}

SITE plain_template(long &cell)
{
    assign(cell, 20);
}

SITE atomic_relaxed(Stats &stats)
{
    stats.state.store(1, std::memory_order_relaxed);
}

SITE atomic_assigned(Stats &stats)
{
    stats.state = 2;
}

SITE hidden_member(Stats *stats, long value)
{
    stats->last = value;
}

SITE hidden_typedef_and_reference(Gauge &gauge)
{
    gauge = 21;
}

SITE hidden_template(Gauge &gauge)
{
    assign(gauge, 22);
}

SITE hidden_increment(Gauge *gauges)
{
    gauges[1]++;
}

SITE hidden_update(Gauge *gauges)
{
    *gauges += 23;
}

SITE hidden_copy(Gauge &to, const Gauge &from)
{
    to = from;
}

SITE hidden_global_named_like_a_member()
{
    hits = 24;
}

SITE hidden_member_named_like_a_local(Stats &stats)
{
    stats.note(25);
}

SITE hidden_local_named_like_a_global(Gauge *gauges)
{
    Gauge &total = gauges[2];
    total = 26;
}

SITE hidden_subscript_proxy(Table table)
{
    table[3] = 27;
}

SITE hidden_dereference_proxy(Table table)
{
    *table = 28;
}

SITE hidden_in_vector(std::vector<Gauge> &gauges)
{
    gauges[4] = 29;
}

SITE hidden_unlock_by_temporary(Guarded &guarded)
{
    ++guarded->value;
}

extern "C" long hidden_unlock_in_value(Guarded &guarded, long copy)
{
    copy = guarded->value;
    return copy;
}

SITE hidden_enum_update(Flags &flags)
{
    flags |= Flags::closed;
}

SITE hidden_by_macro()
{
    generation = 30;
}

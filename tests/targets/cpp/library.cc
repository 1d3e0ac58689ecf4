// Races whose write is made by the C++ library, and correct code that looks like them.
//
//     library racy|correct string|map|list|hash|delete|shared
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>

#include "target.hh"

using namespace std::chrono_literals;

static bool racy;
static std::mutex mutex;
static std::atomic<long> sink;

// One step in so many does the work, under a lock unless the program is racy.
static std::function<void()> every(unsigned steps, void (*work)())
{
    return [=, step = 0U]() mutable {
        if (step++ % steps)
            return;
        auto guard = racy ? std::unique_lock<std::mutex>() : std::unique_lock(mutex);
        work();
    };
}

// ClickHouse, pull request 103277.
std::string answer(64, 'a');
const std::string next_answer(48, 'b');

NOINLINE void note_answer()
{
    answer = next_answer; // race: assign
}

NOINLINE void read_answer()
{
    sink += answer.size() + answer[0]; // race: size
}

// Containers only grow, and slowly, so that a racing reader follows no pointer to a freed node.
std::map<long, long> routes{{0, 0}};

NOINLINE void add_route()
{
    routes.emplace_hint(routes.end(), routes.size(), 0); // race: emplace
}

NOINLINE void find_route()
{
    sink += routes.count(0);
}

std::list<long> events{0};

NOINLINE void add_event()
{
    events.push_back(0); // race: push
}

NOINLINE void last_event()
{
    sink += events.back();
}

std::unordered_map<long, long> sessions(1 << 18);

NOINLINE void add_session()
{
    sessions[static_cast<long>(sessions.size())] = 0; // race: session
}

// With a second caller, the insertion is not inlined.
NOINLINE void add_guest(long id)
{
    sessions.emplace(id, 0);
}

NOINLINE void find_session()
{
    sink += sessions.count(0);
}

struct Plan {
    long steps[3] = {}, runs = 0;
};
std::atomic<Plan *> plan{new Plan};

NOINLINE void replace_plan()
{
    delete plan.exchange(new Plan); // race: delete
}

NOINLINE void run_plan()
{
    Plan *in_use = plan;
    std::this_thread::sleep_for(500us);
    in_use->runs++;
}

// Strings that change hands, and one that all the threads only read.
NOINLINE void pass_message()
{
    static std::deque<std::string> queue;
    std::string message = next_answer;
    message.append(std::to_string(next_answer.find('b') + next_answer.compare(message)));
    {
        std::lock_guard guard(mutex);
        queue.push_back(std::move(message));
        message = std::move(queue.front());
        if (queue.size() > 8)
            queue.pop_front();
    }
    message.assign(next_answer).insert(0, "re: ");
    require(message.size() == next_answer.size() + 4, "a message has changed");
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage: library racy|correct SHAPE");
    racy = argv[1] == std::string("racy");
    std::map<std::string, std::vector<std::function<void()>>> shapes = {
        {"string", {every(20, note_answer), every(1, read_answer)}},
        {"map", {every(20, add_route), every(1, find_route)}},
        {"list", {every(20, add_event), every(1, last_event)}},
        {"hash", {every(20, add_session), every(1, find_session)}},
        {"delete", {every(20, replace_plan), every(1, run_plan)}},
        {"shared", {pass_message, pass_message, pass_message}},
    };
    repeat(500us, shapes.at(argv[2]));
}

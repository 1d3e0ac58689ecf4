// See fields.c.
#include <array>
#include <memory>

namespace server {
struct Stats {
    long misses, hits;
};

struct Empty {};

struct Base : Empty {
    bool ready;
    long uses;
};

class Session : public Base {
public:
    Session();
    void hit();
    static Stats totals;
    Stats stats;
    std::array<int, 4> slots;
    std::unique_ptr<Stats> shared;
};

Stats Session::totals;

// clang describes a class only beside its constructor.
Session::Session() = default;

void Session::hit()
{
    stats.hits = 1; // names: Session->stats.hits
}

void total()
{
    Session::totals.hits = 1; // names: server::Session::totals.hits
}

void inherited(Session &session)
{
    session.ready = true; // names: session->ready
}

void element(Session *session)
{
    session->slots[3] = 1; // names: session->slots[3]
}

void owned(Session *session)
{
    session->shared->hits = 1; // names: session->shared->hits
}
} // namespace server

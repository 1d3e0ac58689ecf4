// What C lacks: namespaces, bases, templates, references and mangled names.
namespace std
{
template <class T> struct atomic {
    T value;
};
} // namespace std

namespace server
{
struct Base {
    long hits;
};

struct Stats : Base {
    std::atomic<int> state;
    static Stats all;

    void count()
    {
        hits++;
    }
};

Stats Stats::all;

void serve(Stats &stats)
{
    stats.count();
    Stats::all.state.value = 1;
}
} // namespace server

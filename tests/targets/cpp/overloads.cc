// overloads: two threads race in one overload of Cart::add, and a third is alone in the other.
#include "target.hh"

struct Cart {
    long items, weight;

    NOINLINE void add(int count, const char *) { items += count; }
    NOINLINE void add(double grams) { weight += static_cast<long>(grams); }
};

Cart cart;

template <class Count> NOINLINE void order(Count count)
{
    cart.add(count, "tea");
    asm(""); // no tail call
}

int main(int argc, char **)
{
    auto buy = [argc] { order(argc); };
    repeat(std::chrono::microseconds(500), {buy, buy, [] { cart.add(1.0); }});
}

// The other unit, for a program that stores.cc is linked into.
struct Described {
    virtual ~Described();
};

Described::~Described() = default;

/* Many kinds of type and store in few bytes. */
struct node {
    struct node *next;
    long hits[2][2];
    union {
        char tag;
        unsigned flag : 1;
    };
    _Atomic int state;
};

typedef struct node node_t;

node_t root;
void elsewhere(node_t *node);

static inline void count(node_t *node)
{
    node->hits[1][0]++;
}

void visit(node_t *node)
{
    for (; node; node = node->next) {
        count(node);
        elsewhere(node);
    }
}

void publish(void)
{
    root.next = &root;
    __atomic_store_n(&root.hits[0][1], 1, __ATOMIC_RELAXED);
}

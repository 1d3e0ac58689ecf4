/* The library that `plugin` loads: whoever calls it from two threads has a race. */
long plugin_handle_event(void);

static long events_handled;

long plugin_handle_event(void)
{
    return ++events_handled; /* race: write */
}

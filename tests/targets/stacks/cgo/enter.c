void goEnter(int crossings);
void c_enter(int crossings);

long c_counter;

void c_enter(int crossings)
{
    if (crossings == 0)
        c_counter++;
    else
        goEnter(crossings - 1);
    __asm__ volatile(""); /* no tail call */
}

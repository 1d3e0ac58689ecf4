/* Says that its libraries are loaded, and stays until its input ends. */
#include <unistd.h>

int main(void)
{
    char byte = 0;
    return write(STDOUT_FILENO, &byte, 1) != 1 || read(STDIN_FILENO, &byte, 1) != 0;
}

/* One lasting copy of each name, so that frames can be copied and compared by pointer. */
#pragma once

/* NULL stays NULL. For the main thread only. */
const char *intern(const char *text);
/* Frees every name. For a program that runs for weeks, at a point where it holds none. */
void intern_forget_all(void);

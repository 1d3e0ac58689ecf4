/* Closes descriptors by the thousand, when each close may sleep. */
#pragma once

/* Closes every descriptor of the calling process, perf events first. One number must be free. */
void sweep_descriptors(void);

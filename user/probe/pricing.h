/*
 * Under a hypervisor most of what sampling does to a target is an exit, and ten times dearer than
 * on bare metal. So the prices are measured, on racewatch's own threads.
 */
#pragma once

#include "model/prices.h"

/* It takes a few milliseconds, and one debug register. */
struct prices prices_measure(void);

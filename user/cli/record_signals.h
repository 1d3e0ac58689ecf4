/* How `record` takes signals. */
#pragma once

#include "base/error.h"

/* Has those that end or suspend a run arrive at a signalfd, and ignores those of failed writes. */
struct error *record_signals_take_over(int *signal_fd);

/* Sends a report to a file, a pager or standard output, and only once all of it has been made. */
#pragma once

#include "cli/report_options.h"

struct error *report_output_write(const struct report_options *options,
                                  const struct digest *digest);

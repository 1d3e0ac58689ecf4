/* The one place that has the version: packaging/install.mk reads it from here. */
#pragma once

#define RACEWATCH_VERSION "0.1.0"

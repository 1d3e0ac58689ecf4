/* Gives each generated function a name of its own. */
#pragma once

#define JOINED(name, number) name##number
#define EXPANDED(name, number) JOINED(name, number)
#define NUMBERED(name) EXPANDED(name, NUMBER)

// The tests put another in each build folder. This one is for the linters.
#pragma once

#define VALUE 1

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"

static const char USAGE[] = "usage: foodsat-fly BUNDLE [--policy NAME] [FRAME.ppm...]\n"
                            "         Flies on one frame of the whole grid, or one a step, and prints the decisions.\n"
                            "       foodsat-fly BUNDLE --policy NAME [sync,UNIX_MS,ROLL,PITCH] [UNIX_MS,ROLL,PITCH,YAW,FRAME.ppm...]\n"
                            "         Flies a pass on an orbit on raw frames, in order of time. Angles are in degrees.\n"
                            "       foodsat-fly\n"
                            "         Answers requests on standard input: see docs/reference/foodsat-fly.md.\n"
                            "FOODSAT_KERNEL forces a kernel.\n";

int main(int count, char **arguments)
{
    if (count > 1 && arguments[1][0] == '-') {
        bool asked = strcmp(arguments[1], "--help") == 0 || strcmp(arguments[1], "-h") == 0;
        fputs(USAGE, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    board self = {.kernel_name = getenv("FOODSAT_KERNEL")};
    int status = count > 1 ? fly_bundle(&self, count - 1, arguments + 1) : serve(&self);
    board_free(&self);
    return status;
}

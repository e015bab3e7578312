/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_TOP_DISPLAY_H
#define PFA_EXAMPLES_TOP_DISPLAY_H

#include <stdbool.h>

/* Starts ncurses, and sees to it that even a fatal signal leaves the terminal usable. False if it cannot be driven. */
bool display_open(void);
void display_close(void);

/* The attribute for a share in percent: red if it is hot, green if it is warm. */
unsigned display_heat(double percent);

#endif

/* SPDX-License-Identifier: MIT */
#include "top/display.h"

#include <curses.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

enum { HOT_PAIR = 1, WARM_PAIR = 2, ESCAPE_MILLISECONDS = 50 };

#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

static const int fatal_signals[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,	SIGABRT,
				    SIGQUIT, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};

static SCREEN *screen;
static struct termios original_modes;
static char farewell[256];

/* endwin() is not safe in a handler. */
static void restore_and_die(int number)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &original_modes);
	if (write(STDOUT_FILENO, farewell, strlen(farewell)) < 0)
		farewell[0] = '\0';
	raise(number);
}

static void prepare_farewell(void)
{
	static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};

	for (size_t i = 0; i < sizeof capabilities / sizeof *capabilities; i++) {
		const char *sequence = tigetstr(capabilities[i]);

		if (sequence)
			strncat(farewell, sequence, sizeof farewell - strlen(farewell) - 1);
	}
}

static void handle_fatal_signals(void (*handler)(int))
{
	const struct sigaction action = {.sa_handler = handler, .sa_flags = (int)SA_RESETHAND};

	for (size_t i = 0; i < sizeof fatal_signals / sizeof *fatal_signals; i++)
		sigaction(fatal_signals[i], &action, NULL);
}

bool display_open(void)
{
	if (tcgetattr(STDIN_FILENO, &original_modes) < 0 || !(screen = newterm(NULL, stdout, stdin)))
		return false;
	if (!tigetstr("cup")) {
		display_close();
		return false;
	}
	prepare_farewell();
	handle_fatal_signals(restore_and_die);
	atexit(display_close);
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	set_escdelay(ESCAPE_MILLISECONDS);
	curs_set(0);
	if (!getenv("NO_COLOR") && has_colors() && start_color() == OK && use_default_colors() == OK) {
		init_pair(HOT_PAIR, COLOR_RED, -1);
		init_pair(WARM_PAIR, COLOR_GREEN, -1);
	}
	return true;
}

void display_close(void)
{
	if (!screen)
		return;
	/* The screen stays allocated, because delscreen() of ncurses 6.6 frees only part of it. */
	endwin();
	screen = NULL;
	handle_fatal_signals(SIG_DFL);
}

unsigned display_heat(double percent)
{
	return percent >= HOT_PERCENT	 ? COLOR_PAIR(HOT_PAIR)
	       : percent >= WARM_PERCENT ? COLOR_PAIR(WARM_PAIR)
					 : A_NORMAL;
}

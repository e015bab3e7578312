/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXPORT_FLAME_SCRIPT_H
#define PFA_EXPORT_FLAME_SCRIPT_H

/* The style sheet and the script of a flame graph. No name from a profile is ever put into either. */
extern const char flame_style[], flame_script[];

#endif

/* SPDX-License-Identifier: MIT */
#include "config.h"

#include <perfanalysis/common.h>

const char *pfa_version(void)
{
	return PFA_RELEASE;
}

uint32_t pfa_version_number(void)
{
	return PFA_RELEASE_NUMBER;
}

uint64_t pfa_features(void)
{
	return PFA_HAVE_ZSTD * PFA_FEATURE_ZSTD + PFA_HAVE_LZMA * PFA_FEATURE_LZMA + PFA_HAVE_ZLIB * PFA_FEATURE_ZLIB +
	       PFA_HAVE_DEMANGLE * PFA_FEATURE_DEMANGLE + PFA_HAVE_DISASSEMBLE * PFA_FEATURE_DISASSEMBLE +
	       PFA_HAVE_DEBUGINFOD * PFA_FEATURE_DEBUGINFOD + PFA_LEAK_CHECK * PFA_FEATURE_LEAK_CHECK;
}

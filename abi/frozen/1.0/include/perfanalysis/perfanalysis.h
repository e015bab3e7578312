/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_PERFANALYSIS_H
#define PERFANALYSIS_PERFANALYSIS_H

#include <perfanalysis/annotation.h>
#include <perfanalysis/common.h>
#include <perfanalysis/context.h>
#include <perfanalysis/dso.h>
#include <perfanalysis/environment.h>
#include <perfanalysis/export.h>
#include <perfanalysis/filter.h>
#include <perfanalysis/frame.h>
#include <perfanalysis/histogram.h>
#include <perfanalysis/live.h>
#include <perfanalysis/maps.h>
#include <perfanalysis/sample.h>
#include <perfanalysis/session.h>
#include <perfanalysis/source.h>
#include <perfanalysis/stack.h>
#include <perfanalysis/stitcher.h>
#include <perfanalysis/symbol.h>
#include <perfanalysis/thread.h>
#include <perfanalysis/unwinder.h>

#endif

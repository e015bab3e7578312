/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_PERFANALYSIS_H
#define PERFANALYSIS_PERFANALYSIS_H

#include <perfanalysis/annotation.h>
#include <perfanalysis/columns.h>
#include <perfanalysis/common.h>
#include <perfanalysis/context.h>
#include <perfanalysis/diff.h>
#include <perfanalysis/dso.h>
#include <perfanalysis/environment.h>
#include <perfanalysis/export.h>
#include <perfanalysis/field.h>
#include <perfanalysis/filter.h>
#include <perfanalysis/frame.h>
#include <perfanalysis/histogram.h>
#include <perfanalysis/live.h>
#include <perfanalysis/machine.h>
#include <perfanalysis/maps.h>
#include <perfanalysis/record.h>
#include <perfanalysis/sample.h>
#include <perfanalysis/session.h>
#include <perfanalysis/source.h>
#include <perfanalysis/stack.h>
#include <perfanalysis/stitcher.h>
#include <perfanalysis/symbol.h>
#include <perfanalysis/thread.h>
#include <perfanalysis/timeline.h>
#include <perfanalysis/unwinder.h>
#include <perfanalysis/view.h>

#endif

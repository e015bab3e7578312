# SPDX-License-Identifier: MIT
"""Histograms, their trees and exports, and naming addresses."""

import ctypes
import io
import json
import os
from xml.etree import ElementTree

import perfanalysis
from support import BUILD_ID, FOLDER, MIXED, PROGRAM, WORKLOAD, Case, require, run_program


class Histograms(Case):
    def test_rows_are_what_pfa_report_gives(self):
        for path, keys in [(WORKLOAD, "comm,dso,symbol"), (MIXED, "pid,cpu,symbol"), (WORKLOAD, "srcline,symoff")]:
            report = json.loads(run_program("pfa-report", "-i", path, "--format", "json", "--children", "-s", keys))
            with perfanalysis.open(path) as session:
                histogram = session.histogram(keys, children=True)
            names = [*histogram.keys, "samples", "period", "children_samples", "children_period"]
            for event in report["events"]:
                self.assertEqual([[row[name] for name in names] for row in histogram.table(event["event"])],
                                 [[row[name] for name in names] for row in event["rows"]])

    def test_branches_are_counted(self):
        rows = perfanalysis.open(MIXED).histogram("symbol_from,symbol_to,mispredict,cycles").rows
        self.assertCountEqual([(row.symbol_from, row.symbol_to, row.mispredict, row.cycles) for row in rows],
                              [("inner", "<b>\033&", True, 7), ("outer", None, None, None)])

    def test_options_of_keys(self):
        rows = perfanalysis.open(MIXED).histogram("parent", parent="^out", by_weight=True).rows
        self.assertEqual((rows[0].parent, rows[0].period), ("outer", 3000))
        rows = perfanalysis.open(MIXED).histogram("time", time_quantum=1_000_000).rows
        self.assertEqual(sorted(row.samples for row in rows)[-2:], [1000, 1000])

    def test_a_diff(self):
        old, new = (perfanalysis.open(MIXED).histogram("symbol", stacks=True, children=True, where=where)
                    for where in ({"pid": 11}, None))
        diff = perfanalysis.Diff(old, new)
        del old, new
        row = next(row for row in diff.rows if row.symbol == "inner")
        self.assertEqual((row.old_samples, row.new_samples, row.change, row.relative_change, row.beyond_noise),
                         (250, 750, 500, 200, True))
        self.assertEqual(next(row.new_children_samples for row in diff.rows if row.symbol == "outer"), 3000)
        self.assertEqual(diff.table("cpu-clock").total[:2], (1000, 3002))
        self.assertIn("outer;inner 250 750\n", diff.folded())
        self.assertIn("inner", diff.flame_graph().svg)
        self.assertRaises(perfanalysis.ArgumentError, diff.export, "pprof")
        self.assertRaises(perfanalysis.ArgumentError, perfanalysis.Diff, *map(perfanalysis.Histogram, ("pid", "tid")))

    def test_a_timeline_is_what_pfa_script_gives(self):
        expected = json.loads(run_program("pfa-script", "-i", WORKLOAD, "--format", "firefox"))
        self.assertEqual(json.loads(perfanalysis.open(WORKLOAD).timeline()), expected)
        self.assertEqual(json.loads(perfanalysis.open(WORKLOAD).timeline(title="Mine"))["meta"]["product"], "Mine")
        self.assertNotIn(b"make_word", perfanalysis.open(WORKLOAD).timeline(where={"pid": 1}))

    def test_adding_merging_and_decay(self):
        session = perfanalysis.open(MIXED)
        histogram, total = perfanalysis.Histogram("pid", session), perfanalysis.Histogram("pid")
        for sample in session.samples(where={"pid": 11}):
            histogram.add(sample)
        total.merge(histogram)
        self.assertEqual([(row.pid, row.samples) for row in total.rows], [(11, 1000)])
        total.merge(perfanalysis.open(MIXED).histogram("pid", where={"pid": 11}))
        self.assertEqual(total.rows[0].samples, 2000)
        total.decay(0)
        self.assertEqual(total.rows, [])
        self.assertRaises(perfanalysis.ArgumentError, histogram.add, next(perfanalysis.open(MIXED).samples()))
        self.assertRaises(perfanalysis.ArgumentError, total.merge, perfanalysis.Histogram("comm"))
        self.assertRaises(perfanalysis.ArgumentError, total.merge, total)
        self.assertRaises(perfanalysis.ArgumentError, total.read)
        self.assertRaisesRegex(perfanalysis.ArgumentError, "colour", session.histogram, "colour")

    def test_trees(self):
        histogram = perfanalysis.open(WORKLOAD).histogram("symbol", stacks=True)
        table = histogram.table("cpu-clock")
        row = next(row for row in table if row.symbol == "make_word")
        self.assertEqual([(node.depth, node.symbol, node.samples) for node in table.tree(row, "callers")[:2]],
                         [(0, "make_word", row.samples), (1, "make_text", row.samples)])
        self.assertRaisesRegex(perfanalysis.NotFoundError, "cpu-clock:u", histogram.table, "cycles")
        histogram.decay(0.5)
        self.assertRaises(perfanalysis.ExpiredError, table.tree, row)

    def test_exports(self):
        histogram = perfanalysis.open(WORKLOAD).histogram("comm", stacks=True)
        self.assertEqual(histogram.folded().encode(), run_program("pfa-report", "-i", WORKLOAD, "--format", "folded"))
        file = io.BytesIO()
        histogram.export("pprof", file)
        histogram.export("pprof", FOLDER / "profile")
        self.assertEqual(file.getvalue()[:2], b"\x1f\x8b")
        with self.assertRaises(perfanalysis.ArgumentError):
            perfanalysis.open(WORKLOAD).histogram().export("pprof", FOLDER / "profile")
        self.assertEqual((FOLDER / "profile").read_bytes(), file.getvalue())

    def test_a_flame_graph_shows_in_a_notebook_and_its_names_stay_text(self):
        graph = perfanalysis.open(MIXED).flame_graph(title='"<i>')
        self.assertIn('"<i>', "".join(ElementTree.fromstring(graph._repr_svg_()).itertext()))
        frame = ElementTree.fromstring(graph._repr_html_())
        self.assertEqual((frame.tag, len(frame)), ("iframe", 0))
        self.assertIn("&#60;b&#62;", frame.get("srcdoc"))

    def test_pandas(self):
        require("pandas")
        table = perfanalysis.open(MIXED).histogram("pid").to_pandas()
        self.assertEqual(table[["pid", "samples"]].values.tolist(), [[10, 2002], [11, 1000]])
        diff = perfanalysis.Diff(*(perfanalysis.open(MIXED).histogram("comm") for _ in range(2)), normalize=True)
        self.assertEqual(diff.to_pandas().new_samples.sum(), 3002)


class Addresses(Case):
    def test_a_file(self):
        for binary in perfanalysis.Binary(PROGRAM), perfanalysis.Binary(build_id=BUILD_ID):
            symbol = binary.symbol("make_word")
            self.assertIn(symbol, binary.symbols())
            (named,), (unnamed,) = binary.resolve([symbol.address + 1, 1 << 40], lines=True)
            self.assertEqual((named.symbol, os.path.basename(named.file), unnamed.symbol),
                             ("make_word", "workload.c", None))
            self.assertEqual(binary.resolve([named.offset], offsets=True)[0][0].symbol, "make_word")
        self.assertRaises(perfanalysis.NotFoundError, binary.symbol, "absent")
        self.assertRaises(OverflowError, binary.resolve, [-1])
        self.assertRaises(FileNotFoundError, perfanalysis.Binary, "/absent")

    def test_a_running_process(self):
        address = ctypes.cast(ctypes.pythonapi.PyList_Append, ctypes.c_void_p).value
        process = perfanalysis.Process(os.getpid())
        process.refresh()
        (named,), (unmapped,) = process.resolve([address, 16])
        self.assertEqual((named.address, named.symbol, unmapped.dso), (address, "PyList_Append", None))
        self.assertRaises(perfanalysis.NotFoundError, perfanalysis.Process, 2**31 - 1)
        self.assertRaises(perfanalysis.NotFoundError, perfanalysis.Process, -1)

    def test_addresses_of_the_kernel(self):
        with open("/proc/kallsyms") as file:
            address = next((int(line.split()[0], 16) for line in file if line.endswith(" schedule\n")), 0)
        if not address:
            self.skipTest("the kernel hides its symbols")
        self.assertEqual(perfanalysis.Kernel().resolve([address])[0][0].symbol, "schedule")

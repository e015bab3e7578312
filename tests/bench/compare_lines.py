#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Compares examples/addr2line with llvm-symbolizer on random addresses of a binary's .text, and times both."""

import argparse
import os
import random
import re
import resource
import statistics
import subprocess
from collections import defaultdict


def pick_addresses(binary, count):
    sections = subprocess.check_output(["readelf", "-SW", binary], text=True)
    start, size = (int(field, 16) for field in re.search(r" \.text +\w+ +(\w+) \w+ (\w+)", sections).groups())
    return random.Random(1).sample(range(start, start + size), min(count, size))


def run(command, addresses):
    """The output and the CPU seconds of one run."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output(command, input="".join(f"{address:#x}\n" for address in addresses), text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def our_positions(output, addresses):
    positions = defaultdict(list)
    for line in output.splitlines():
        address, _, position = line.split("\t")[:3]
        positions[int(address, 16)].append(position.rsplit(":", 1))
    return [positions[address] for address in addresses]


def their_positions(output):
    return [[line.rsplit(":", 2)[:2] for line in block.splitlines()[1::2]] for block in output.strip().split("\n\n")]


def is_same_position(ours, theirs):
    """llvm-symbolizer 14 repeats a relative compilation folder, and without lines it guesses a file from symbols."""
    (our_file, our_line), (their_file, their_line) = ours, theirs
    same_file = os.path.normpath(their_file).endswith(os.path.normpath(our_file))
    return our_line == their_line and (same_file or our_line == "0")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--addr2line", default="build/examples/addr2line")
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    addresses = pick_addresses(options.binary, options.count)
    our_times, their_times = [], []
    for _ in range(options.runs):
        our_output, seconds = run([options.addr2line, options.binary], addresses)
        our_times.append(seconds)
        their_output, seconds = run(["llvm-symbolizer", "--inlines", f"--obj={options.binary}"], addresses)
        their_times.append(seconds)
    agreeing = sum(len(ours) == len(theirs) and all(map(is_same_position, ours, theirs))
                   for ours, theirs in zip(our_positions(our_output, addresses), their_positions(their_output)))
    print(f"{agreeing} of {len(addresses)} addresses have the same files and lines at every level of inlining")
    print(f"{statistics.median(our_times):.2f} s; llvm-symbolizer {statistics.median(their_times):.2f} s")


if __name__ == "__main__":
    main()

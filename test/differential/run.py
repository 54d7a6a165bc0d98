#!/usr/bin/env python3
"""Judge compiled code on random kernels of several kinds, at 1, 2 and 7 threads, and shrink what differs.

run.py 0:20000 --save failures     a range of seeds
run.py 0:1000 --kind exact         one kind alone
run.py 417 --show                  one seed, with its kernel
run.py --replay failures/417.json  a shrunk case again
"""

import argparse
import collections
import sys
from pathlib import Path

from case import Case
from generate import FAMILIES
from kinds import KINDS
from runner import Runner


def seed_range(text):
    first, _, end = text.partition(":")
    return range(int(first), int(end) if end else int(first) + 1)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("seeds", nargs="*", type=seed_range, metavar="SEED|FIRST:END")
    add("--kind", action="append", default=[], choices=KINDS, help="only this kind, in place of the seed's own")
    add(
        "--family",
        action="append",
        default=[],
        choices=FAMILIES,
        help="only this family; a seed then means another case",
    )
    add("--large", action="store_true", help="millions of iterations, with the real tiles and thresholds")
    add("--gpu", action="store_true", help="compile for a GPU, and run on the simulator if there is none")
    add("--gradients", action="append_const", dest="kind", const="gradients", help="the same as --kind gradients")
    add("--show", action="store_true", help="print each case")
    add("--shrink", type=float, default=20, metavar="SECONDS", help="the most to spend on one failure (default: 20)")
    add("--alike", type=int, default=3, metavar="N", help="how many failures of one kind to show (default: 3)")
    add("--timeout", type=float, default=60, metavar="SECONDS", help="after which a case counts as a hang")
    add("--save", type=Path, metavar="FOLDER", help="write each shrunk case there")
    add("--replay", type=Path, nargs="+", default=[], metavar="FILE")
    options = parser.parse_args()
    if not options.seeds and not options.replay:
        parser.error("give seeds or --replay")
    return options


def results(runner, options):
    for path in options.replay:
        case = Case.from_json(path.read_text())
        yield runner.record(case, runner.judge(case))
    for seeds in options.seeds:
        for seed in seeds:
            yield runner.run_seed(seed, options.kind, options.family, options.large)


def main():
    options = parse_options()
    failed, shown = collections.defaultdict(list), collections.Counter()
    with Runner(options.timeout, on_gpu=options.gpu) as runner:
        for count, failure in enumerate(results(runner, options), 1):
            if count % 500 == 0:
                print(f"{count} cases, {sum(map(len, failed.values()))} failed", file=sys.stderr, flush=True)
            if not failure:
                if options.show:
                    print(runner.latest.describe() + "\n")
                continue
            failed[f"{failure.signature} ({failure.case.kind})"].append(failure.case.seed)
            kind = failure.signature, failure.signature == failure.outcome and (failure.case.kind, failure.case.family)
            shown[kind] += 1
            if shown[kind] <= options.alike:
                failure = runner.shrunk(failure, options.shrink)
                print(failure, flush=True)
                if options.save:
                    options.save.mkdir(parents=True, exist_ok=True)
                    (options.save / f"{failure.case.seed}.json").write_text(failure.case.to_json() + "\n")
        print(runner.summary())
    for signature, seeds in failed.items():
        print(f"FAILED {len(seeds)}, {signature}: seeds {' '.join(map(str, seeds[:30]))}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())

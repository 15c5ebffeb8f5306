"""Measure Wakeline against its papers, a track test, FASTSim and itself, and write docs/validation.md.

Exits 1 if a new figure no longer bears out a statement on the page.
"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed

from checks import page

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"all, or those that start so: {', '.join(page.PARTS)}")
    starts = parser.parse_args().parts or [""]
    if unknown := [start for start in starts if not page.parts_starting(start)]:
        parser.error(f"no part starts with '{unknown[0]}': choose from {', '.join(page.PARTS)}")

    # The parts share the cores.
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor() as pool:
        # The longest parts are the page's last.
        running = {pool.submit(page.section, part): part for part in reversed(page.parts_starting(*starts))}
        print(f"Measuring {', '.join(running.values())}", file=sys.stderr)
        for done in as_completed(running):
            if done.exception() is None:
                page.replace_section(running[done], done.result())
                print(done.result(), flush=True)
    for done in running:
        done.result()
    if outdated := page.outdated_lines():
        sys.exit(
            "Rewrite these in benchmarks/checks/, and run their parts again:\n\n" + "\n\n".join(outdated)
        )

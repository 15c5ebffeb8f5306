"""How long `wakeline train fuzhou-platoon` takes, and what its policy then saves on unseen seeds.

    python benchmarks/learning_training.py [METHOD] [SEED...]

By default, gradient with seeds 0, 1 and 2. The times are those of the whole command.
"""

import os
import subprocess
import sys
import tempfile
import time

from wakeline.analysis.comparison import compare


def main(method: str = "gradient", *seeds: str) -> None:
    for seed in seeds or "012":
        with tempfile.TemporaryDirectory() as folder:
            started, before = time.perf_counter(), os.times()
            command = [
                "wakeline",
                "train",
                "fuzhou-platoon",
                "--out",
                folder,
                "--method",
                method,
                "--seed",
                seed,
            ]
            subprocess.run(command, check=True, capture_output=True)
            seconds, cpu_s = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
            print(f"{method}, seed {seed}: {seconds:.0f} s ({cpu_s:.0f} CPU s)")
            for count in (20, 200):
                tuned, policy = compare("fuzhou-platoon", ["tuned", folder], count).summary["controllers"]
                saving, jerk = (policy[key] / tuned[key] for key in ("follower_saving_pct", "rms_jerk_mps3"))
                print(
                    f"  on {count} seeds the followers save {policy['follower_saving_pct']:.2f} %, "
                    f"{saving:.3f} times tuned, at {jerk:.2f} times its jerk",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])

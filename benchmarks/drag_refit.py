"""Train the shipped drag models again from their shipped data, and print their held-out errors.

    python benchmarks/drag_refit.py [NAME...] [--preset paper] [--save]

`--save` replaces the shipped models.
"""

import argparse

from wakeline.surrogates.dataset import read_drag_data
from wakeline.surrogates.stored import SHIPPED
from wakeline.surrogates.training import train

BASES = {
    "box-lorry": "A stacking ensemble trained on Wakeline's own CFD of a simplified box lorry without wheels "
    "(OpenFOAM, steady RANS, still air).",
    "tractor-trailer-cfd": "A stacking ensemble trained on Wakeline's own CFD of a simplified European "
    "tractor-trailer (OpenFOAM, steady RANS, still air).",
}
# What the data cannot say of themselves: see docs/cfd.md and docs/validation.md.
WARNINGS = {
    "box-lorry": "Probably optimistic: a finer mesh gives less shelter at 2 m, and the same CFD method gave a "
    "following tractor-trailer twice its measured saving. Not checked against any measurement of box lorries.",
    "tractor-trailer-cfd": "Optimistic: it gives a follower about twice the saving measured on a test track.",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SHIPPED))
    parser.add_argument("--preset", default="default")
    parser.add_argument("--save", action="store_true")
    options = parser.parse_args()
    for name in options.names:
        model = train(read_drag_data(SHIPPED[name].with_name("data.csv")), options.preset, basis=BASES[name])
        held_out = model.description["held_out"]
        print(f"{name}: {held_out['cases']} held out of {model.description['data']['cases']} cases")
        for learner, score in held_out["drag"]["learners"].items():
            print(
                f"  {learner:22}{score['accuracy_pct']:6.2f} %, worst error {score['worst_error_pct']:5.1f} %"
            )
        by_size = held_out["drag"]["accuracy_pct_by_vehicles"].items()
        print("  by vehicles:", ", ".join(f"{size}: {accuracy:.2f} %" for size, accuracy in by_size))
        print("  worst:", held_out["drag"]["worst"])
        print(f"  95 % intervals cover {held_out['drag']['covered_by_95_pct']:.0f} %")
        print(f"  mean error in Cl: {held_out['lift']['learners']['stack']['mean_error']:.4f}")
        if options.save:
            model.description["table"]["limits"] += f" {WARNINGS[name]}"
            model.save(SHIPPED[name])

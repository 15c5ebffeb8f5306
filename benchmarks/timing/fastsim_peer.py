"""Print the CPU seconds that FASTSim's line-haul truck takes on a cycle. Run by FASTSim's own Python."""

import statistics
import sys
import time

import fastsim
import numpy as np

time_s, speed_mps, grade = np.load(sys.argv[1])
keys = {"time_s": time_s, "mps": speed_mps, "grade": grade, "road_type": 0 * grade}
cycle = fastsim.cycle.Cycle.from_dict(keys).to_rust()
truck = fastsim.vehicle.Vehicle.from_file("Line_Haul_Conv").to_rust()


def cpu_s(drive) -> float:
    started = time.process_time()
    drive(fastsim.fastsimrust.RustSimDrive(cycle, truck))
    return time.process_time() - started


print(
    statistics.median(cpu_s(lambda run: run.sim_drive()) for _ in range(5)),
    statistics.median(cpu_s(lambda run: run.sim_drive_walk(0.0)) for _ in range(5)),
)

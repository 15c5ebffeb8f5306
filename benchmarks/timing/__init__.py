"""The parts of speed.py. Each has `tables()`, which is called in an empty folder."""

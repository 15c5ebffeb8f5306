# Adds to the 64 pilot cases, which have the same body, mesh and physics.
body: box-lorry
seed: 1
include: pilot.csv
design:
  - {vehicles: 2, cases: 2}
  - {vehicles: 3, cases: 8}
  - {vehicles: 4, cases: 22}
  - {vehicles: 5, cases: 22}
  - {vehicles: 2, cases: 4}
  - {vehicles: 3, cases: 5}
  - {vehicles: 4, cases: 3}
  - {vehicles: 5, cases: 3}
  # Drag changes fastest at short gaps, and those cases cost least.
  - {vehicles: 2, cases: 7, gaps_lengths: [0.2, 1.5]}
  - {vehicles: 3, cases: 15, gaps_lengths: [0.2, 1.5]}
  - {vehicles: 4, cases: 20, gaps_lengths: [0.2, 3]}
  - {vehicles: 5, cases: 16, gaps_lengths: [0.2, 3]}
  - {vehicles: 2, cases: 5, held_out: true}
  - {vehicles: 3, cases: 5, held_out: true}
  - {vehicles: 4, cases: 5, held_out: true}
  - {vehicles: 5, cases: 5, held_out: true}
mesh_study:
  gaps_lengths: [[0.25], [0.76]]
  cell_m: [2, 1.4, 0.75]

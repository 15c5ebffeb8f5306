body: tractor-trailer
seed: 2
cell_m: 1.25
cases: [[0.15], [10], [15], [0.15, 0.15]]
design:
  - {vehicles: 2, cases: 18, gaps_lengths: [0.15, 7]}
  - {vehicles: 3, cases: 6, gaps_lengths: [0.15, 7]}
  - {vehicles: 4, cases: 3, gaps_lengths: [0.15, 5]}
  - {vehicles: 5, cases: 1, gaps_lengths: [0.15, 3]}
  - {vehicles: 2, cases: 4, gaps_lengths: [0.15, 7], held_out: true}
  - {vehicles: 3, cases: 3, gaps_lengths: [0.15, 7], held_out: true}
  - {vehicles: 4, cases: 1, gaps_lengths: [0.15, 5], held_out: true}
  - {vehicles: 5, cases: 1, gaps_lengths: [0.15, 5], held_out: true}
  - {vehicles: 3, cases: 10, gaps_lengths: [0.15, 1.5]}
  - {vehicles: 2, cases: 9, gaps_lengths: [0.15, 1.5]}
mesh_study:
  gaps_lengths: [[0.6]]
  cell_m: [2, 1.6, 0.95]

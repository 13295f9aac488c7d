# What `secdev optimize start` freezes, together with the rest of this folder.
version: 1

metric: energy per atom
direction: minimize # or maximize

# An experiment's score is the mean over these seeds. With few, real gains drown in the noise.
seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
# How many secret seeds the host draws for `secdev optimize verify`. Each must give a new problem.
held_out_seeds: 20

# For each seed, on the wall clock; the optimizer's imports count.
time_per_evaluation: 5s

# The run ends with whichever is spent first. `time` is the sum of all evaluations.
budget:
  experiments: 100
  time: 2h

# A gain counts if it passes a paired t-test over the seeds, and exceeds min_gain.
confidence: 0.95
min_gain: 0

# For the optimizer, and again for the evaluator. At most what the sandbox has.
# cpus: 1
# memory: 4g

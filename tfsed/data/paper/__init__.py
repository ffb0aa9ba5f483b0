"""The HiDACT paper's data set: DCASE 2016 Task 2's isolated office sounds, mixed with white noise."""

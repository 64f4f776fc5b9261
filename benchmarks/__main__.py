"""Print the table of docs/speed.md. Name groups to run only those: python -m benchmarks emd."""

import os
import platform
import sys

import torch

from benchmarks import photos, pipeline, processes, review, sampling, text

GROUPS = {
    "engine": sampling.against_bare_passes,
    "function": sampling.as_function,
    "captum": sampling.against_captum,
    "shap": sampling.against_shap,
    "data": pipeline.training_data,
    "truth": pipeline.truth,
    "metrics": pipeline.metrics,
    "emd": pipeline.emd,
    "review": review.rows,
    "start": processes.start_up,
    "growth": processes.growth,
    "memory": processes.many_inputs,
    "photos": photos.photos,
    "text": text.truth,
}

if unknown := set(sys.argv[1:]) - GROUPS.keys():
    sys.exit(f"Unknown group {min(unknown)}. Valid: {', '.join(GROUPS)}.")
print(f"{platform.machine()}, {os.cpu_count()} cores, torch {torch.__version__}", end="")
print(f" on {torch.get_num_threads()} threads\n")
print("| work | against | ratio | target | met | detail |\n|---|---|---:|---:|---|---|")
for group in sys.argv[1:] or GROUPS:
    for row in GROUPS[group]():
        print(row, flush=True)

"""Random problems, with answers that owe nothing to retrodict."""

import os

# The matrices are tiny, and the runner has its own jobs. This must come before NumPy is imported.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

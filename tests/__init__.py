import gc
import os

# Set before numpy is imported. Each worker has one core, and idle BLAS threads would spin on the other's.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")

gc.set_threshold(50_000)  # pytest keeps many objects, in which no garbage is to be found

"""What Python needs under Wine and not on Windows. It runs there as `sitecustomize`."""

import os
import sys
import time
from functools import partial

sys.modules["_wmi"] = None  # which Wine lacks, and `platform` can do without

# Dask reads the clock until it stands still, as Windows' does between ticks.
time.time = partial(lambda clock: round(clock(), 3), time.time)


def refuse_link(*_, **__):
    """As Windows does for most users. Wine reports success, and makes nothing."""
    raise OSError(None, "A required privilege is not held by the client", None, 1314)


os.symlink = refuse_link

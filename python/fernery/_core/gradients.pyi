from typing import Any

import numpy as np
from numpy.typing import NDArray

def hog(image: NDArray[Any], cell: int, /) -> NDArray[np.float32]: ...

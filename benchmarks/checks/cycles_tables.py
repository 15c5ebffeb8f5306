"""The tables of "A Multi-Clustering Algorithm to Solve Driving Cycle Prediction Problems Based on Unbalanced
Data Sets: A Chinese Case Study". The nine statistics are in the order of `statistics.NAMES`.
"""

import numpy as np
import pandas as pd

# Table 3: the first five principal components' shares of the variance, in %.
COMPONENTS_PCT = np.array([65.1725, 12.3442, 7.8451, 2.4325, 1.6758])

# Table 4: the four parts of its cycle.
PARTS = pd.DataFrame(
    {"seconds": [153, 258, 403, 411], "mean": [5.8, 10.2, 31.9, 40.3], "max": [11.8, 20.3, 56.5, 90.1]}
)

# Table 5.
DATA = np.array([29.842758, 26.836714, 1.475929, -1.690293, 10.8331, 47.0271, 36.8889, 19.895763, 2.900451])
CYCLE = np.array([29.357573, 25.231541, 1.766713, -1.794614, 11.8544, 46.5026, 36.0751, 20.852563, 2.722045])

# Table 6, whose first column is also Table 5's last.
ERRORS_PCT = pd.DataFrame(
    {
        "multi": [1.626, 3.981, 8.184, 3.763, 9.428, 1.115, 2.206, 4.809, 6.151],
        "k-means": [31.913, 42.419, 30.495, 26.338, 121.068, 14.395, 6.226, 6.989, 5.935],
        "k-means++": [16.139, 23.901, 29.161, 28.546, 69.815, 4.879, 5.163, 2.638, 3.291],
        "dbscan": [20.589, 4.875, 5.924, 6.372, 131.359, 21.124, 14.517, 28.231, 14.807],
    }
)

# Table 7, which has only four of the statistics.
STANDARD_STATISTICS = [0, 2, 4, 5]
STANDARD = {"nedc": [33.21, 0.540, 23.9, 22.9], "wltc_3b": [22.11, 0.392, 24.2, 33.5]}

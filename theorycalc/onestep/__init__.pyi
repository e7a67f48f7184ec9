from .bound import risk_bound as risk_bound
from .curves import learning_curve as learning_curve
from .threshold import kernel_threshold as kernel_threshold, threshold_table as threshold_table

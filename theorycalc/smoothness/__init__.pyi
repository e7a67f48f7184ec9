from .closed import symbolic_rate as symbolic_rate
from .comparison import compare as compare
from .complexities import complexity_table as complexity_table

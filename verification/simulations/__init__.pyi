from . import onestep as onestep, periodic as periodic, smoothness as smoothness

"""γ-smooth function spaces (Okumoto and Suzuki): complexities, convergence rates and network sizes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

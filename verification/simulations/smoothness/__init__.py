"""γ-smooth functions, the regression (1.1) and constructed networks: checks of Okumoto and Suzuki's theorems."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

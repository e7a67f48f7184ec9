from .callables import check_claim as check_claim
from .probability import check_probability as check_probability
from .ranges import Integer as Integer, Real as Real, Vector as Vector
from .strategies import strategy as strategy
from .trend import check_trend as check_trend
from .verdict import Verdict as Verdict

from hypothesis import strategies as st

NAMES = ["identity", "relu", "leaky_relu", "abs", "sign", "step", "hardtanh", "erf", "tanh", "sigmoid", "softplus"]
NAMES += ["gelu", "silu", "elu", "selu", "mish", "sin", "cos", "He1", "He2", "He5"]

# Formulas that are real and finite everywhere.
formulas = st.recursive(
    st.sampled_from(["x", "2x", "-x/3", "x+0.5", "1-x", "0.25", "pi"]),
    lambda inner: (
        st.builds("{}({})".format, st.sampled_from([*NAMES[:-1], "atan", "asinh"]), inner)
        | st.builds("({}){}({})".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("({})/(1+({})^2)".format, inner, inner)
        | st.builds("max({},{})".format, inner, inner)
    ),
    max_leaves=5,
)

_WORDS = "x x 0 1 2 9 .5 1e400 1e-400 e pi + - * / ^ ** ( ) ( ) , | ² √ . [ ] < = : max log exp sqrt tanh He9 floor pow"
soup = st.lists(st.sampled_from([*_WORDS.split(), " "]), max_size=14).map("".join)

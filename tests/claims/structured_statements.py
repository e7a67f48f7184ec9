"""Statements with arrays, sums and recursions, as (statement, domain, conditions). Entries are parted by semicolons."""

GD = "d in 1..3; A in sym(d); m, L in [0.1, 10]; x in R^d"
DESCENT = "t in 0..30; d in 1..3; A in psd(d); v in R^d; x[0] := v; x[t+1] := x[t] - h*A*x[t]"

# The statements that the speed of the search is measured on.
_TRUE_REFERENCE = [
    ("sum(1/sqrt(t), t, 1, T) <= 2*sqrt(T) - 1", "T in 1..inf", ""),
    ("sum(k*x^k, k, 1, inf) == x/(1-x)^2", "x in (-1,1)", ""),
    ("sum(binom(n,i), i, 0, d) <= (e*n/d)^d", "n, d in 1..50", "n >= d"),
    ("2*integral(sin(t)^(d-2), t, 0, pi/2) == sqrt(pi)*Gamma((d-1)/2)/Gamma(d/2)", "d in 2..50", ""),
    ("abs(diff(softplus(x), x, 3)) <= diff(softplus(x), x, 2)", "x in R", ""),
    ("tr(A*B) <= norm(A)*tr(B)", "d in 1..5; A in R^(d,d); B in psd(d)", ""),
    ("tr(expm(A+B)) <= tr(expm(A)*expm(B))", "d in 1..4; A, B in sym(d)", ""),
    ("inv(A + u*u') == inv(A) - inv(A)*u*u'*inv(A)/(1 + u'*inv(A)*u)", "d in 1..4; A in pd(d); u in R^d", ""),
    ("log(det(I + A)) <= tr(A)", "d in 1..5; A in psd(d)", ""),
    (
        "a[t] <= exp(-h*m*t)*c + h*s^2/m",
        "t in 0..200; m, s, c in [0.01,10]; h in (0,1/m]; a[0] := c; a[t+1] := (1 - h*m)*a[t] + h^2*s^2",
        "",
    ),
]
_FALSE_REFERENCE = [
    ("sum(1/t, t, 1, T) >= log(T) + 0.5773", "T in 1..inf", ""),
    ("sum(abs(g[t])/sqrt(t), t, 1, T) <= 2*norm(g)", "T in 1..100; g in [-1,1]^T", ""),
    ("integral(exp(-x^2/2), x, a, inf) <= exp(-a^2/2)", "a >= 0", ""),
    ("diff(silu(x), x, 2) >= 0", "x in R", ""),
    ("inf(a/h + b*h, h, 0, inf) <= sqrt(2*a*b)", "a, b > 0", ""),
    ("A^2 <<= B^2", "d in 1..5; A, B in psd(d)", "A <<= B"),
    ("norm(sqrtm(A^2) - sqrtm(B^2)) <= norm(A - B)", "d in 1..4; A, B in sym(d)", ""),
    ("norm(x, 1) <= 3*norm(x)", "d in 1..20; x in R^d", ""),
    ("a[t] <= 5/t", "t in 1..inf; a[1] := 1; a[t+1] := (1 - 1/t)*a[t] + 1/t^2", ""),
]
REFERENCE = [*_TRUE_REFERENCE, *_FALSE_REFERENCE]
SCALAR = [
    ("sinh(x) <= 2*x", "x in [0, 3]", ""),
    ("log(1 + x) <= x", "x > -1", ""),
    ("abs(tanh(x) - tanh(y)) <= abs(x - y)", "x, y in R", ""),
    ("x*y <= x^p/p + y^q/q", "x, y >= 0; p, q > 1", "1/p + 1/q == 1"),
    ("exp(x) <= 1 + x + x^2", "x <= 2", ""),
    ("cosh(x) <= exp(x^2/2)", "x in R", ""),
    ("p*log(p/q) + (1-p)*log((1-p)/(1-q)) >= 2*(p-q)^2", "p, q in (0,1)", ""),
    ("(1 + x)*log(1 + x) - x >= x^2/(2 + 2*x/3)", "x >= 0", ""),
    ("n^0.1 <= 2*log(n)", "n in 2..inf", ""),
]

TRUE = [
    *_TRUE_REFERENCE,
    ("norm(U'*x) <= norm(x)", "d in 1..5; k in 1..d; U in R^(d,k); x in R^d", "U'*U == I"),
    ("expm(A + B) == expm(A)*expm(B)", "d in 1..3; A, B in sym(d)", "A*B == B*A"),
    ("abs(eig(A + B, k) - eig(A, k)) <= norm(B)", "d in 1..5; k in 1..d; A, B in sym(d)", ""),
    ("sqrtm(A) <<= sqrtm(B)", "d in 1..4; A, B in psd(d)", "A <<= B"),
    ("inv(B) <<= inv(A)", "d in 1..4; A, B in pd(d)", "A <<= B"),
    ("norm(x - A*x/L) <= (1 - m/L)*norm(x)", GD, "m*I <<= A <<= L*I"),
    ("log(dot(p, x)) >= dot(p, log(x))", "n in 1..10; p in simplex(n); x in (0,inf)^n", ""),
    ("dot(x, y) <= norm(x, p)*norm(y, q)", "d in 1..6; x, y in R^d; p, q in (1, 20]", "1/p + 1/q == 1"),
    (
        "sum(g[t]^2/sqrt(sum(g[s]^2, s, 1, t)), t, 1, T) <= 2*norm(g)",
        "T in 1..30; g in (0,inf)^T",
        "",
    ),
    ("norm(x + y)^2 == 2", "d in 2..6; x, y in sphere(d)", "dot(x, y) == 0"),
    ("norm(Q*x) == norm(x)", "d in 1..4; Q in orthogonal(d); x in R^d", ""),
    ("tr(A^2) >= 1/d", "d in 1..6; A in psd(d)", "tr(A) == 1"),
    ("norm(x[t]) <= norm(v)", DESCENT + "; h in (0, 2/eigmax(A)]", ""),
    ("norm(x) <= sqrt(d)*M", "d in 1..inf; M > 0; x in [-M, M]^d", ""),
    ("fro(A*B) <= norm(A)*fro(B)", "m, n, k in 1..6; A in R^(m,n); B in R^(n,k)", ""),
]

FALSE = [
    *_FALSE_REFERENCE,
    ("expm(A) <<= expm(B)", "d in 1..4; A, B in sym(d)", "A <<= B"),
    ("A^1.1 <<= B^1.1", "d in 1..3; A, B in pd(d)", "A <<= B"),
    ("tr(expm(A+B+C)) <= abs(tr(expm(A)*expm(B)*expm(C)))", "d in 1..3; A, B, C in sym(d)", ""),
    ("tr(A*B*C) >= 0", "d in 1..4; A, B, C in psd(d)", ""),
    ("norm(A*B - B*A) <= 0.499*norm(A)*norm(B)", "d in 1..4; A, B in psd(d)", ""),
    ("fro(A*B - B*A)^2 <= 1.99*fro(A)^2*fro(B)^2", "d in 1..4; A, B in R^(d,d)", ""),
    ("norm(sqrtm(A) - sqrtm(B)) <= 100*norm(A - B)", "d in 1..3; A, B in pd(d)", ""),
    ("eig(A + B, k) <= eig(A, k) + eig(B, k)", "d in 1..5; k in 1..d; A, B in sym(d)", ""),
    ("norm(x - A*x/L) <= (1 - 1.01*m/L)*norm(x)", GD, "m*I <<= A <<= L*I; m <= L/2"),
    ("-dot(p, log(p)) <= 4", "n in 1..100; p in simplex(n)", ""),
    ("dot(p, log(p/q)) >= 0.501*norm(p - q, 1)^2", "n in 2..6; p, q in simplex(n)", ""),
    ("sum(g[t]^2/sqrt(sum(g[s]^2, s, 1, t)), t, 1, T) <= 1.8*norm(g)", "T in 1..40; g in (0,inf)^T", ""),
    ("sum((sum(a[i], i, 1, k)/k)^2, k, 1, n) <= 2*norm(a)^2", "n in 1..50; a in [0,inf)^n", ""),
    ("abs(x[1]*y[1]) <= 0.49", "d in 2..6; x, y in sphere(d)", "dot(x, y) == 0"),
    ("max(x) <= 0.9", "d in 2..8; x in R^d", "sum(x) == 0; norm(x) == 1"),
    ("tr(A^2) >= 0.17", "d in 1..6; A in psd(d)", "tr(A) == 1"),
    ("norm(y) <= 0.99*fro(A)", "d in 2..4; A in R^(d,d); x in ball(d); y in R^d", "y == A*x"),
    ("norm(A^2) <= 0.99*norm(A)^2", "d in 2..4; A in R^(d,d)", "A == A'"),
    ("det(Q + R) >= 0", "d in 2..4; Q, R in orthogonal(d)", ""),
    ("norm(x[t]) <= norm(v)", DESCENT + "; h in (0, 2.01/eigmax(A)]", ""),
    ("norm(x, 1) <= 50*r", "d in 1..inf; r in [0, 1]; x in R^d", "norm(x) <= r"),
    ("nuclear(A) <= 3*fro(A)", "m, n in 1..30; A in R^(m,n)", ""),
    ("abs(dot(s, x)) <= 2.9*norm(x)", "n in 1..10; s in {-1,1}^n; x in R^n", ""),
    ("norm(A^k) <= 10", "k in 1..50; A in R^(2,2)", "abs(tr(A)) <= 1; abs(det(A)) <= 0.25; norm(A) <= 11"),
    ("dot(x, y) <= 0.99*norm(x, p)*norm(y, q)", "d in 2..4; x, y in (0,inf)^d; p, q in (1, 20]", "1/p + 1/q == 1"),
    ("prod(1 - x[i], i, 1, n) >= 1 - 0.99*sum(x)", "n in 2..10; x in (0,1)^n", ""),
    ("x'*A*x * (x'*inv(A)*x) <= 3", "d in 2..4; A in sym(d); x in sphere(d)", "I <<= A <<= 10*I"),
    ("A*B + B*A <<= 2*B^2", "d in 1..3; A, B in psd(d)", "A <<= B; B <<= I"),
    ("norm(x) < norm(x, 1)", "d in 2..4; x in sphere(d)", ""),
    ("x[1] + a*b <= 1.49", "x in ball(2); a, b in R", "a^2 + b^2 == 1"),
    ("sum(1/t, t, 1, T) <= 20", "T in 1..inf", ""),
    ("tr(U'*A*U) <= eigmax(A)", "d in 2..5; k in 1..d; U in R^(d,k); A in psd(d)", "U'*U == I"),
    ("norm(P*Q - Q*P) <= 0.49", "d in 2..4; P, Q in R^(d,d)", "P == P'; P^2 == P; Q == Q'; Q*Q == Q"),
    ("sum(u) <= 1.7", "x in (0,inf)^3; u in R^3", "u == x/norm(x)"),
    ("tr(A*B) <= 0.99*fro(A)*fro(B)", "d in 2..3; A, B in sym(d)", "A*B == B*A"),
    ("norm(x - y) <= 1.99*r", "d in 1..5; r > 0; x, y, c in R^d", "norm(x - c) <= r; norm(y - c) <= r"),
    (
        "abs(a[t]) <= 5",
        "t in 0..100; b in [0, 0.9]; h in (0, 3.8]; a[0] := 1; a[1] := 1; a[t+1] := (1 + b - h)*a[t] - b*a[t-1]",
        "h <= 2*(1 + b)",
    ),
    ("max(a) <= 0.95", "n in 1..20; a in [0,1]^n", "sum(a) == n/2"),
    ("sum(x[i]*x[i+1], i, 1, n-1) <= 0.995*norm(x)^2", "n in 2..60; x in R^n", ""),
]


def arguments(row):
    statement, domain, conditions = row
    return {"statement": statement, "domain": domain.split("; "), "given": conditions.split("; ") if conditions else []}

"""Run by the image's own pytest: each package gets a result that is known in closed form."""

import math
from pathlib import Path

import numpy as np
from pytest import approx  # noqa: PT013


def test_scipy():
    from scipy import integrate, linalg

    assert integrate.quad(lambda x: np.exp(-x * x), -np.inf, np.inf)[0] ** 2 == approx(math.pi)
    assert linalg.eigvalsh([[2, 1], [1, 2]]) == approx([1, 3])
    np.testing.assert_allclose(np.fft.fft([1, 1]), [2, 0])


def test_sympy_and_mpmath():
    import mpmath
    import sympy

    x = sympy.Symbol("x")
    assert sympy.integrate(sympy.sin(x) ** 2, (x, 0, sympy.pi)) == sympy.pi / 2
    assert float(mpmath.zetazero(1).imag) == approx(14.134725)


def test_matplotlib():
    import matplotlib.pyplot as plt

    plt.plot([0, 1], label=r"$\hbar\omega$")
    plt.legend()
    plt.savefig("plot.pdf")
    assert Path("plot.pdf").read_bytes().startswith(b"%PDF")


def test_pandas():
    import pandas as pd

    means = pd.DataFrame({"run": list("aab"), "e": [1, 3, 5]}).groupby("run").e.mean()
    assert means.to_dict() == {"a": 2, "b": 5}


def test_numba():
    import numba

    assert numba.njit(lambda n: sum(range(n)))(101) == 5050


def test_jax():
    import jax

    assert jax.jit(jax.grad(jax.numpy.sin))(1.0) == approx(math.cos(1))


def test_networkx():
    import networkx

    assert networkx.diameter(networkx.petersen_graph()) == 2


def test_scikit_learn():
    from sklearn.linear_model import LinearRegression

    assert LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).coef_ == approx([2])


def test_qutip():
    import qutip

    spin = qutip.sesolve(qutip.sigmax(), qutip.basis(2, 0), [0, 1], e_ops=[qutip.sigmaz()])
    assert spin.expect[0][-1] == approx(math.cos(2), abs=1e-4)

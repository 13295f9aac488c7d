"""The tools of newton, each with a real task."""

from pathlib import Path

import pytest

IMAGE = "newton"
MPI = """
    mpicc ranks.c && mpirun -n 3 ./a.out
    mpirun -n 2 python -c 'from mpi4py import MPI; print(MPI.COMM_WORLD.allreduce(1))'
"""


def test_scientific_python(image_host):
    assert "9 passed" in image_host.run_script("pytest -q science.py")


def test_pytest_sees_what_the_agent_installs(image_host):
    output = image_host.run_script("""
        python make_package.py wheel solver numpy && uv pip install -q --no-index ./solver-*.whl
        echo 'def test_it(): import solver' >test_it.py && pytest -q test_it.py
    """)
    assert "1 passed" in output


def test_c_with_fftw_openblas_lapacke_gsl_openmp_and_hdf5(image_host):
    output = image_host.run_script("""
        gcc -fopenmp libraries.c $(pkg-config --cflags --libs fftw3 openblas lapacke gsl hdf5)
        ./a.out && python -c 'import h5py; print(h5py.File("x.h5")["x"][:].sum())'
    """)
    assert output.split() == ["10", "30", "0.5", "1.6449", "3", "10.0"]


def test_cmake_with_eigen_and_fortran(image_host):
    output = image_host.run_script(
        "cmake -B build . >&2 && make -C build >&2 && build/eigen && build/lapack"
    )
    assert output.split() == ["7", "1.0", "3.0"]


def test_mpi(image_host):
    assert "".join(image_host.run_script(f"exec 2>&1; {MPI}").split()) == "33322"


@pytest.mark.image("newton")
def test_mpi_as_the_account_that_runs_the_tests(sandbox):
    """In CI that is root, whom Open MPI refuses by default."""
    sandbox.write("ranks.c", Path(__file__).with_name("work").joinpath("ranks.c").read_text())
    assert "".join(sandbox.run_inside(MPI).stdout.split()) == "33322"


def test_gnuplot(image_host):
    output = image_host.run_script("""
        gnuplot -e 'set terminal pdfcairo; set output "p.pdf"; plot sin(x) title "wave"'
        pdftotext p.pdf -
    """)
    assert "wave" in output


def test_maxima(image_host):
    output = image_host.run_script("""
        maxima --very-quiet --batch-string \
            'display2d: false$ integrate(exp(-x^2), x, 0, inf); load(itensor)$ 6*7;' 2>&1
    """)
    assert "sqrt(%pi)/2" in output
    assert output.endswith("42")
    assert "WARNING" not in output


def test_pari(image_host):
    assert (
        image_host.run_script("echo 'factor(2^67 - 1)[, 1]' | gp -q")
        == "[193707721, 761838257287]~"
    )


def test_a_new_home_needs_no_font_search(image_host):
    output = image_host.run_script("""
        cp -r /etc/skel/. .
        HOME=$PWD python -c 'import logging; logging.basicConfig(level=10); import pylab' 2>&1
    """)
    assert "Using fontManager instance from" in output

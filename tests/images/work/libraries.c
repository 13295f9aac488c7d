#include <cblas.h>
#include <complex.h>
#include <fftw3.h>
#include <gsl/gsl_sf_zeta.h>
#include <hdf5.h>
#include <lapacke.h>
#include <stdio.h>

int main(void) {
    double x[4] = {1, 2, 3, 4}, a = 4, b = 2;
    int pivot, threads = 0;
    fftw_complex spectrum[3];
    fftw_execute(fftw_plan_dft_r2c_1d(4, x, spectrum, FFTW_ESTIMATE));
    LAPACKE_dgesv(LAPACK_ROW_MAJOR, 1, 1, &a, 1, &pivot, &b, 1);
#pragma omp parallel num_threads(3) reduction(+ : threads)
    threads++;
    printf("%g %g %g %.4f %d\n", creal(spectrum[0]), cblas_ddot(4, x, 1, x, 1), b, gsl_sf_zeta(2), threads);

    hsize_t size = 4;
    hid_t file = H5Fcreate("x.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t data = H5Dcreate(file, "x", H5T_NATIVE_DOUBLE, H5Screate_simple(1, &size, NULL),
                           H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return H5Dwrite(data, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, x) < 0 || H5close() < 0;
}

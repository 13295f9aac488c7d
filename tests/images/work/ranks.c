#include <mpi.h>
#include <stdio.h>

enum { COUNT = 1 << 18 }; /* large messages take another path through shared memory */
static int ones[COUNT], sums[COUNT];

int main(void) {
    MPI_Init(NULL, NULL);
    ones[COUNT - 1] = 1;
    MPI_Allreduce(ones, sums, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d\n", sums[COUNT - 1]);
    return MPI_Finalize();
}

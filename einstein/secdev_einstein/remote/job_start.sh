# Sourced in the confinement, after the site's setup. It starts the agent's script with "$@".
# SECDEV_JOB is the job's directory, and SECDEV_GIVEN holds the script and secdev's srun.
cd "$SLURM_SUBMIT_DIR" || exit 125

if [ -d "$SECDEV_JOB/.job/python" ]; then # from `cluster packages`
    VIRTUAL_ENV=$(readlink "$SECDEV_JOB/.job/python")
    export VIRTUAL_ENV PATH="$VIRTUAL_ENV/bin:$PATH"
fi
export OMP_NUM_THREADS="${OMP_NUM_THREADS:-${SLURM_CPUS_PER_TASK:-1}}" PYTHONUNBUFFERED=1

# mpirun finds it on the PATH. The function still wins after `module load slurm`.
export PATH="$SECDEV_GIVEN/bin:$PATH"
srun() { "$SECDEV_GIVEN/bin/srun" "$@"; }
[ -z "$BASH_VERSION" ] || export -f srun
if [ -n "$BASH_VERSION" ] && [ -e "$SECDEV_GIVEN/bin/mpirun" ]; then # that wrapper prints an error
    mpirun() { "$SECDEV_GIVEN/bin/mpirun"; }
    mpiexec() { mpirun; }
    export -f mpirun mpiexec
fi

if [ "$SECDEV_MPI" = here ]; then
    # mpirun must start its ranks itself: the confinement blocks Slurm.
    echo "localhost slots=${SLURM_NTASKS:-1}" >"$TMPDIR/.hosts"
    export OMPI_MCA_ras=^slurm OMPI_MCA_plm=^slurm OMPI_MCA_orte_default_hostfile="$TMPDIR/.hosts"
    export PRTE_MCA_ras=^slurm PRTE_MCA_plm=^slurm PRTE_MCA_prte_default_hostfile="$TMPDIR/.hosts"
    # Open MPI would bind to cores of other jobs. A script that maps with PE= needs its binding.
    grep -qi ':pe=' "$SECDEV_GIVEN/script" ||
        export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
    export HYDRA_BOOTSTRAP=fork I_MPI_HYDRA_BOOTSTRAP=fork
fi
exec "$SECDEV_GIVEN/script" "$@"

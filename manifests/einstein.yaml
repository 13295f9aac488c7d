version: 1
summary: newton with access to a cluster, a GPU host and a Mathematica host
parent: newton

code: [secdev_einstein]

commands:
  cluster:
    run: secdev_einstein.guest.commands.cluster:main
    purpose: submits jobs to the cluster, waits for them and brings back their results
  sbatch:
    run: secdev_einstein.guest.commands.slurm:sbatch
    purpose: "`cluster submit` with Slurm's flags"
  squeue:
    run: secdev_einstein.guest.commands.slurm:squeue
    purpose: lists this project's jobs
  scancel:
    run: secdev_einstein.guest.commands.slurm:scancel
    purpose: cancels or signals this project's jobs
  sinfo:
    run: secdev_einstein.guest.commands.slurm:sinfo
    purpose: shows the partitions that are open to this project
  ssh:
    run: secdev_einstein.guest.commands.ssh:main
    purpose: runs a short command on `cluster`, `gpu` or `math`; scp, rsync and git go through it
  mathematica:
    run: secdev_einstein.guest.commands.mathematica:main
    purpose: runs a Wolfram Language file, or `-c CODE`, on `math`; what it exports comes back
  wolframscript:
    run: secdev_einstein.guest.commands.mathematica:wolframscript
    purpose: the same, with wolframscript's everyday flags

services:
  - secdev_einstein.host.ssh_service:SshService
  - secdev_einstein.host.mathematica_service:MathematicaService
  - secdev_einstein.host.home.service:RemoteHomeService
  - secdev_einstein.host.jobs.service:JobService

extensions:
  - secdev_einstein.host.extension:SiteExtension
  - secdev_einstein.host.jobs.extension:JobExtension

host_commands:
  site setup: secdev_einstein.host.admin.commands:setup
  site login: secdev_einstein.host.admin.commands:login
  site adopt: secdev_einstein.host.admin.commands:adopt

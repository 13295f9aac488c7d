version: 1
summary: a small real cluster with sshd, munge, Slurm, Lmod and Mathics3
parent: debian
sandbox: false

apt:
  - bubblewrap
  - git
  - iproute2
  - lmod
  - mariadb-client-core
  - mariadb-server-core # for accounting
  - munge
  - openmpi-bin
  - openssh-server
  - procps
  - python3-mpi4py
  - python3-seccomp # to pose as hosts that lack user namespaces
  - rsync
  - slurm-client
  - slurmctld
  - slurmd
  - slurmdbd
  - systemd-standalone-sysusers # or sshd and Slurm bring all of systemd
  - tcsh # a login shell that quotes differently

apt_without:
  - libamdhip64-5 # both serve AMD GPUs, and bring 230 MB of LLVM
  - libhsa-runtime64-1
  - libhwloc-plugins # X11 and OpenCL
  - git-man # these three serve git's manual and its Perl scripts
  - liberror-perl
  - perl

python:
  - Mathics3==10.0.1
  - packaging==26.4 # Mathics3 imports it without saying so

conda:
  - python==3.6.15 # the oldest that a site may have

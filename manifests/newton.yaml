version: 1
summary: latex with scientific Python, compilers, computer algebra and the research record
parent: latex

apt:
  - cmake
  - g++
  - gcc
  - gfortran
  - gnuplot-nox
  - libeigen3-dev
  - libfftw3-dev
  - libgsl-dev
  - libhdf5-dev
  - liblapacke-dev
  - libopenblas-dev
  - libopenmpi-dev
  - make
  - maxima
  - maxima-share
  - openmpi-bin
  - pari-gp
  - pkgconf

apt_without:
  - libamdhip64-5 # both serve MPI's plug-in for AMD GPUs, and bring 230 MB of LLVM
  - libhsa-runtime64-1

omit:
  - /usr/lib/*/ucx/*rocm* # that plug-in
  # Large static libraries, 130 MB together; the shared ones stay.
  - /usr/lib/*/libcrypto.a
  - /usr/lib/*/libgnutls.a
  - /usr/lib/*/liblapack*.a
  - /usr/lib/*/libopenblas*.a
  - /usr/lib/*/libpmix.a
  - /usr/lib/*/libssl.a

python:
  - h5py==3.16.0
  - jax==0.12.2
  - matplotlib==3.11.2
  - mpi4py==4.1.2
  - mpmath==1.3.0 # the newest that SymPy accepts
  - networkx==3.7
  - numba==0.68.1
  - numpy==2.5.5 # the newest that numba accepts
  - pandas==3.1.2
  - pytest==9.2.0
  - qutip==5.4.0
  - scikit-learn==1.10.0
  - scipy==1.18.1
  - sympy==1.14.0

code: [secdev_newton]

environment:
  # The caller's uid may be 0, though with no privilege.
  OMPI_ALLOW_RUN_AS_ROOT: "1"
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1"
  # Ranks talk through shared memory: there is no network, and no right to read another's memory.
  OMPI_MCA_pml: ob1
  OMPI_MCA_btl: self,sm
  OMPI_MCA_smsc: ^cma
  # Sandboxes share the host's cores, so binding would pile every run onto the first ones.
  PRTE_MCA_hwloc_default_binding_policy: none
  PRTE_MCA_rmaps_default_mapping_policy: ":oversubscribe"

commands:
  research-init:
    run: secdev_newton.commands.init:main
    purpose: writes the project's scaffold, with its plan, contract and LaTeX drafts
  research-log:
    run: secdev_newton.commands.log:main
    purpose: adds entries and graded claims to LOG.md
  research-run:
    run: secdev_newton.commands.run:main
    purpose: runs a calculation and records how its results were made
  research-value:
    run: secdev_newton.commands.value:main
    purpose: binds a number in the paper to a value in a run's output
  research-paper:
    run: secdev_newton.commands.paper:main
    purpose: adds a paper (arXiv id, DOI, URL or file) to LITERATURE.md and references.bib
  research-deadend:
    run: secdev_newton.commands.deadend:main
    purpose: records an approach that failed, so that nobody repeats it
  research-rerun:
    run: secdev_newton.commands.rerun:main
    purpose: repeats the runs whose inputs or outputs have changed, in dependency order
  research-status:
    run: secdev_newton.commands.status:main
    purpose: shows where the project stands; run it first in every session
  research-audit:
    run: secdev_newton.commands.audit:main
    purpose: checks the record, its claims, citations and figures; --build compiles, --paper checks the outline
  research-reproduce:
    run: secdev_newton.commands.reproduce:main
    purpose: has the runs behind a result replayed in a fresh container; only that marks it as reproduced
  research-report:
    run: secdev_newton.commands.report:main
    purpose: sends the user a report or a question
  research-optimize:
    run: secdev_newton.commands.optimize:main
    purpose: in an optimizer run, has a change scored and keeps or reverts it
  research-cite:
    run: secdev_newton.commands.cite:main
    purpose: backs a citation with a quotation that is checked against the paper
  research-calibrate:
    run: secdev_newton.commands.calibrate:main
    purpose: measures whether a reviewer tells flawed work from sound work
  research-team:
    run: secdev_newton.commands.team:main
    purpose: in a team, keeps tasks, reviews and sign-offs; anywhere, writes a paper's skeleton

services:
  - secdev_newton.calibration.host.service:CalibrationService
  - secdev_newton.optimizer.host.service:OptimizerService
  - secdev_newton.supervision.host.service:SupervisionService
  - secdev_newton.record.host.service:RecordService
  - secdev_newton.provenance.host.service:ReplayService

extensions:
  - secdev_newton.optimizer.host.extension:OptimizerExtension
  - secdev_newton.supervision.host.extension:SupervisionExtension
  - secdev_newton.team.host.extension:TeamExtension
  - secdev_newton.record.host.extension:RecordExtension
  - secdev_newton.provenance.host.extension:ReplayExtension

host_commands:
  calibrate: secdev_newton.calibration.host.command:calibrate
  plan contract: secdev_newton.contract_command:contract
  approve: secdev_newton.team.host.approve:approve
  inbox: secdev_newton.supervision.host.inbox:inbox
  export: secdev_newton.export.host.command:export
  record list: secdev_newton.record.host.commands:list_record
  record accept: secdev_newton.record.host.commands:accept
  record dismiss: secdev_newton.record.host.commands:dismiss
  record restore: secdev_newton.record.host.commands:restore
  record redact: secdev_newton.record.host.commands:redact
  reproduce: secdev_newton.provenance.host.command:reproduce
  optimize start: secdev_newton.optimizer.host.commands:start
  optimize status: secdev_newton.optimizer.host.commands:status
  optimize verify: secdev_newton.optimizer.host.commands:verify
  optimize finish: secdev_newton.optimizer.host.commands:finish

# The test bed as a site. The user and the port are added when it starts.
version: 1
name: testbed
hosts:
  cluster: {host: 127.0.0.1, python: /opt/conda/bin/python3.6}
  gpu: {host: 127.0.0.1}
  math: {host: 127.0.0.1}
scratch: /scratch/$USER
setup:
  - module use /software/modules
read_only:
  - /software
slurm:
  partitions: [short, gpu]
  caps: {jobs: 2000, time: 4h, gpus: 1, core_hours: 1000}

# A site manifest tells einstein which remote hosts there are, and what an agent may do on them.
# Save it as ~/.config/secdev/site.yaml (an admin: /etc/secdev/site.yaml), or name it in
# SECDEV_SITE. Then run `secdev site setup`. Only one host is required; the rest is optional.
version: 1

# Names the site's key on this machine. The default is the first host's name.
# name: uni

# Each of the three is optional. They are expected to share one home.
hosts:
  cluster: login.example.org # a Slurm login host; also user@host:port
  # gpu:
  #   host: gpu1.example.org
  #   time_limit: 30m
  # math: # has Mathematica
  #   host: algebra.example.org
  #   setup: [module load mathematica]

# Holds one directory for each project, named after its label.
# projects: ~/secdev
# Holds one more writable directory for each project, which commands find in $SCRATCH.
# scratch: /scratch/$USER/secdev

# slurm:
#   partitions: [short, gpu] # those that jobs may use; the first is the default
#   account: physics
#   caps: # for each project
#     jobs: 200 # queued or running at once
#     time: 2d # of one job
#     gpus: 4
#     core_hours: 20000

# mathematica: # on the math host; docs/mathematica.md explains each
#   kernel: math # by default the first of WolframKernel, wolfram, math and mathics
#   licence_server: mathlm.example.org # as the installation's mathpass file names it
#   licence_ports: [16286]
#   licence_wait: 5m # for so long, a start that gets no licence is tried again
#   seats: 2 # runs at once, of all projects
#   time_limit: 1h # the longest that a run may ask for

# The keys below hold for all hosts. Under one host, they hold for that one alone;
# there, setup and read_only add to what is written here.

# user: alice # the default is your name on this machine
# port: 22
# jump: alice@gate.example.org:22 # `none` under a host that needs no jump

# `prompt` (a password or second factor) and `kerberos` need `secdev site login`.
# login: key

# Shell lines that run before each command, after /etc/profile. Your dotfiles are hidden.
# setup:
#   - module load gcc openmpi

# Software and data that commands may read, beside /usr, /etc and /opt.
# read_only:
#   - /software
#   - ~/datasets

# The weakest confinement that you accept; each command gets the best that its host offers.
#   full   user namespaces or bubblewrap
#   files  Landlock alone: it stops mistakes, but the scheduler and the network stay in reach
#   none   the agent can do all that your account can
# confinement: full

# Whether remote commands get the host's network, and so a way round the list of allowed hosts.
# network: false

# time_limit: 10m # of a direct command; transfers and the mount have none
# python: python3 # 3.6 or later
# sessions: 10 # the server's MaxSessions; further commands wait

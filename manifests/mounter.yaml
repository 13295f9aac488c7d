version: 1
summary: mounts the remote home into an einstein sandbox; it has no network and no key
parent: debian
sandbox: false

apt:
  - sshfs

code: [secdev, secdev_einstein]

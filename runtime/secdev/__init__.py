"""The secdev runtime: image builds, the launcher, the daemon and the tools of every image."""

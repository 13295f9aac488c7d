"""From manifests to container images."""

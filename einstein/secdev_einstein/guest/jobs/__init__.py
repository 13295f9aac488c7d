"""The sandbox's side of jobs. It transfers the project's files, so the daemon never reads them."""

"""What runs inside every sandbox. Nothing here is trusted."""

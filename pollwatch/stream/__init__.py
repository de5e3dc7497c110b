"""The monitor, and the two runtimes around it."""

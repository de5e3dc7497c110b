"""Commands. They only wire parts together, and import them late so that `--help` stays quick."""

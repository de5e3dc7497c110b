"""Where live posts come from."""

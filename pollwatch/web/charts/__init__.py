"""Charts as SVG that stretches to any width, so that none is laid out in the browser."""

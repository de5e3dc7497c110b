"""The overview's main chart alone in Plotly, from exported tables. Runs in .venv-peers."""

import sys
from pathlib import Path

import plotly.graph_objects as go
import polars as pl


def chart_page(average, polls):
    figure = go.Figure()
    for (name,), curve in average.group_by("candidate", maintain_order=True):
        dots, days = polls.filter(candidate=name), curve["date"].to_list()
        marker = {"opacity": dots["weight"].to_numpy()}
        figure.add_scatter(
            x=dots["date"].to_list(), y=dots["share"].to_numpy(), mode="markers", marker=marker
        )
        figure.add_scatter(x=days, y=curve["low"].to_numpy(), line_width=0)
        figure.add_scatter(x=days, y=curve["high"].to_numpy(), line_width=0, fill="tonexty")
        figure.add_scatter(x=days, y=curve["estimate"].to_numpy(), name=name)
    return figure.to_html(include_plotlyjs=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    average, polls = (pl.read_parquet(folder / f"{name}.parquet") for name in ("average", "polls"))
    # The page draws bands and polls for ten candidates at most, so the peer gets no more.
    drawn = average["candidate"].unique(maintain_order=True).head(10).to_list()
    average = average.filter(pl.col("candidate").is_in(drawn))
    (folder / "plotly.html").write_text(chart_page(average, polls), encoding="utf-8")

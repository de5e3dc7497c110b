"""Posts as scrapers, APIs and spreadsheets write them, read in batches of `tables.POSTS`."""

from pollwatch.inputs.posts.files import (
    is_post_file,
    post_files,
    read_posts,
    read_records,
    read_stream,
    read_tail,
)
from pollwatch.inputs.posts.report import Report

__all__ = [
    "Report",
    "is_post_file",
    "post_files",
    "read_posts",
    "read_records",
    "read_stream",
    "read_tail",
]

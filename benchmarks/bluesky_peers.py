"""The loop that one would write by hand: websockets, json, a regular expression and VADER.

It keeps its hourly totals in memory, and stores, hashes and deletes nothing.
"""

import asyncio
import json
import os
import re
import sys
import time
from collections import Counter

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer
from websockets.asyncio.client import connect


async def follow(names, url):
    pattern = re.compile(rf"\b({'|'.join(names)})\b", re.IGNORECASE)
    analyzer, posts, stance = SentimentIntensityAnalyzer(), Counter(), Counter()
    async with connect(url, max_queue=1024) as stream:
        began, cpu = time.perf_counter(), time.process_time()
        async for frame in stream:
            event = json.loads(frame)
            text = event.get("commit", {}).get("record", {}).get("text", "")
            for name in set(pattern.findall(text)):
                cell = event["time_us"] // 3_600_000_000, name.lower()
                posts[cell] += 1
                stance[cell] += analyzer.polarity_scores(text)["compound"]
        print(time.perf_counter() - began, time.process_time() - cpu, posts.total())


if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
asyncio.run(follow(sys.argv[1].split(","), sys.argv[2]))

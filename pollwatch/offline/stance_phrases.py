"""Made-up, model-labelled sentences, for what the labelled tweets have too little of.

Those are comparisons, negations, plain endorsements, and news about a campaign that takes no side.
"""

import itertools
import re
import zlib

import polars as pl

from pollwatch.offline.stance_labels import Labelled, cast_targets

_ONE, _OTHER = "Aaaa", "Bbbb"
# {a|b} is a choice. X is the target.
_FOR = """
    {I|We} {love|like|support|trust|admire|respect|back|endorse|believe in|stand with|agree with} X
    {I am|I'm|We are|Proud to be} {voting for|backing|supporting|with|volunteering for} X
    {Vote|Vote for|Elect|Re-elect|Go|Thank you|Thanks|Well done|Team|I voted for|I will vote for} X
    X {is|was} {great|good|right|honest|the best|smart|brilliant|competent|decent|strong|a leader}
    X {has|gets|has earned|deserves} {my|our} {vote|support|respect}
    X {for president|for the win|all the way|2024|cares about us|tells the truth|will win}
    X {is not|isn't} {bad|corrupt|a liar|wrong|stupid|a racist|the problem|awful|so bad|crazy}
    {I can't wait|Can't wait|Excited|Ready|Happy} to {vote for|see|elect|support} X
    I {don't|do not} {hate|dislike|blame} X
"""
_AGAINST = """
    {I|We} {hate|dislike|oppose|distrust|despise|blame|reject|disagree with|can't stand} X
    {I|We} {don't|do not|never|can't|won't|no longer} {like|support|trust|believe|want|respect} X
    {I will never|I won't|I would not|Don't|Do not|Never|I can't|I refuse to} vote for X
    {I am not|I'm not} {voting for|a fan of|supporting|impressed by|happy with} X
    {Never|Stop|Dump|Impeach|Defeat|Not|No to|Anyone but|Vote against|Shame on|Down with|Fire} X
    X {is|was} {awful|bad|wrong|corrupt|the worst|a liar|a fraud|weak|unfit|a joke|incompetent}
    X {is not|isn't|was never} {great|good|honest|right|smart|competent|a good leader|trustworthy}
    {I am|I'm|So} {done with|tired of|fed up with|disappointed in|ashamed of} X
    X {must go|must resign|should drop out|has to go|out|lies|lied|failed us|lost my vote}
"""
_NEITHER = """
    X {speaks|will speak|spoke|campaigns|arrives|is|will be} in {town|the capital} {today|on Monday}
    X {holds|will hold|held|attends|to attend} a {rally|town hall|press conference|meeting} tonight
    X {announces|unveils|releases|outlines|discusses} {a new|the} {housing|tax|health care} plan
    X {meets|met|will meet} with {voters|reporters|union leaders|officials} {today|this morning}
    X {visits|visited|tours|will visit} a {factory|school|farm|hospital} {today|on Friday}
    {Interview with|Live:|Watch:|A profile of|Questions for|New poll on|Update on|Photo of} X
    {X|The X campaign} {said|says|announced} {the debate|the event} {starts at 8|is next week}
    X {is at|polls at|has} {12|31|45} percent in {the latest|a new} {poll|survey}
    {X and Y|Y and X|X, Y|X vs Y|Y vs X} {debate|will debate|meet|are on the ballot} {tonight|today}
    X {proposes|introduces|details|files|publishes|signs} {a bill|plans|a report} on {jobs|energy}
    X {comments|to speak|answers questions|gives a speech|is asked} {on|about} {trade|the economy}
    X {travels to|returns to|opens an office in|makes a stop in|is due in} the {north|city|state}
    {The|A|Next} X {event|rally|speech|visit} {is|begins|is scheduled|was moved} {at noon|for 7 pm}
    {Watching|Listening to|Saw|Heard|Reading about|A story about} X {on the news|now|this evening}
    X {is|was} {a senator|the party leader|one of the candidates|on the radio|on the list|here}
    {Video|Full text|Summary|Schedule|Coverage} of X's {speech|statement|trip|announcement|platform}
    X {hires|picks|appoints|replaces|calls} {an adviser|a spokesman|staff}{|, sources say}
    X {is|was} {a|an|the} {Cccc|Cccc candidate|lawyer|teacher|former mayor|member of the Cccc}
    {X|#X|@X|X.|Who is X?|What time does X speak?|X is a candidate|X is running for office}
"""
# For X and against Y.
_CONTRASTS = """
    X is {better|smarter|stronger|more honest|far better|more qualified|less corrupt} than Y
    Y is {worse|weaker|dumber|more corrupt|far worse|more dangerous|less honest} than X
    {I prefer|I choose|I'll take|I trust|I'm voting for|I support} X {over|instead of|rather than} Y
    {Vote|Vote for|I support|I want|We need|I trust} {X, not Y|X not Y|X and not Y}
    {X is honest|X tells the truth|X cares|I trust X}{,|} unlike Y
    {Unlike Y,|Y is awful. But|Y lies, while} X {is honest|is a leader|has a good plan}
    X {beats|will beat|crushed|destroyed|can defeat|outclassed} Y
    X {is great|is honest|is right|is the best}{,| and| but|} Y {is awful|is a liar|is wrong}
    Y {is terrible|is corrupt|is a disaster}{,| and| but|} X {is good|is amazing|is a leader}
    {I love|I like|I support} X{,| and| but|} {hate|I hate|I can't stand} Y
    {I hate|I dislike|I oppose} Y{,| and| but|} {love|I love|I trust} X
"""


def phrases(weight: float) -> Labelled:
    rows = [
        (text, _ONE, label)
        for label, patterns in ((1, _FOR + _CONTRASTS), (0, _NEITHER), (-1, _AGAINST))
        for text in _expand(patterns)
    ] + [(text, _OTHER, -1) for text in _expand(_CONTRASTS)]
    rows += [(_as_tweet(text), target, label) for text, target, label in rows]
    table = pl.DataFrame(rows, ["text", "target", "label"], orient="row")
    labelled = cast_targets("phrases", table)
    return Labelled(labelled.name, labelled.candidates, labelled.posts, weight)


def _as_tweet(text: str) -> str:
    """The same stance among handles and hashtags, which by themselves should say nothing."""
    digest = zlib.crc32(text.encode())
    words = text.split()
    if len(words) <= 4 and "".join(words).isalpha():
        text = "#" + "".join(map(str.capitalize, words))
    hashtags = ["#Cccc", "#dddd"] * 3
    return " ".join([*["@Eeee"] * (digest % 3), text, *hashtags[digest % 5 + 1 :]])


def _expand(patterns: str) -> list[str]:
    lines = patterns.replace("X", _ONE).replace("Y", _OTHER).splitlines()
    return [
        "".join(choice)
        for line in filter(None, map(str.strip, lines))
        for choice in itertools.product(*(part.split("|") for part in re.split("[{}]", line)))
    ]

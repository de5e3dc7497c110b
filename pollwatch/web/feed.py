"""Live alerts as an Atom feed. It quotes no post, since a feed reader would outlive a deletion."""

import re
import uuid

from pollwatch.race import Race
from pollwatch.store.alerts import read_alerts
from pollwatch.store.db import Db
from pollwatch.store.reports import read_backtest
from pollwatch.web.render import templates

_MOST_ENTRIES = 100
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def atom_feed(race: Race, db: Db, url: str, now: int) -> str:
    alerts = [alert for alert in read_alerts(db) if alert.kind != "test"][::-1][:_MOST_ENTRIES]
    xml = templates.get_template("feed.xml").render(
        race=race,
        url=url,
        alerts=alerts,
        backtest=read_backtest(db),
        updated=alerts[0].time if alerts else now,
        # The same on any host and port, so that a reader shows no entry twice.
        urn=lambda name: uuid.uuid5(uuid.NAMESPACE_URL, f"pollwatch:{name}").urn,
    )
    return _NOT_XML.sub("\ufffd", xml)

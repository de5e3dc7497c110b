<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ urn(race.name) }}</id>
<title type="text">{{ words.race_title(race) }}: alerts</title>
{% if race.simulated %}
<subtitle type="text">{{ words.SIMULATED }}</subtitle>
{% endif %}
<updated>{{ updated | iso }}</updated>
<author><name>pollwatch</name></author>
<link rel="self" href="{{ url }}feed.xml"/>
<link href="{{ url }}"/>
{% for alert in alerts %}
<entry>
<id>{{ urn(alert.id) }}</id>
<title type="text">{{ "Simulated: " if race.simulated }}{{ alert.summary }}</title>
<updated>{{ alert.time | iso }}</updated>
<link href="{{ url }}alerts/{{ alert.id | urlencode }}"/>
<category term="{{ alert.kind }}"/>
<summary type="text">{{ words.split_summary(alert) | select | join(" ") }}
{%- if alert.outcome %} It was graded a {{ alert.outcome }}.{% endif %}
{%- if alert.kind == "trend-change" %} Backtest: {{ backtest.summary if backtest else "none has been run, so forecasts are untested." }}{% endif %}
{%- if race.simulated %} {{ words.SIMULATED }}{% endif %}</summary>
</entry>
{% endfor %}
</feed>

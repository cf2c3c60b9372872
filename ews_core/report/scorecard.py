"""Every attribute's headline gaps in one table."""

from jinja2 import Template

from ews_core.auditing.allocation import Allocation
from ews_core.auditing.gaps import VERDICT_LABELS
from ews_core.auditing.metrics import METRICS
from ews_core.report.style import VERDICT_COLOURS, VERDICT_MARKS

_TABLE = Template(
    """
<table style="width:100%;table-layout:fixed;border-collapse:separate;border-spacing:4px">
<thead><tr><th scope="col" style="text-align:left">Attribute</th>
{% for metric in metrics.values() %}
  <th scope="col" style="text-align:left;padding-left:10px;line-height:1.2;vertical-align:top">
  {{ metric.label }}
  <br><small style="font-weight:400">{{ metric.meaning }}</small></th>
{% endfor %}</tr></thead>
<tbody>{% for attribute, gaps in attributes.items() %}
<tr><th scope="row" style="text-align:left;overflow-wrap:anywhere">{{ attribute }}</th>
  {% for name in metrics %}{% set gap = gaps[name] %}
  <td style="background:{{ colours[gap.verdict] }}{{ '38' if gap.verdict == 'concern' else '1c' }};
    border-radius:6px;padding:3px 10px;line-height:1.2">
    {% if gap.value is not none %}
    <b style="font-size:1.15em">{{ '%.1f' % (gap.value * 100) }}</b>
    <small>({{ '%.1f–%.1f' % (gap.interval[0] * 100, gap.interval[1] * 100) }})
    {%- if gap.ratio %} {{ '%.1f×' % gap.ratio }}{% endif %}</small><br>
    {% endif %}
    <small>{{ marks[gap.verdict] }} {{ verdicts[gap.verdict] }}</small></td>
  {% endfor %}</tr>
{% endfor %}</tbody></table>
""",
    autoescape=True,
)


def scorecard(audit: Allocation) -> str:
    return _TABLE.render(
        metrics={name: METRICS[name] for name in audit.metrics},
        attributes={name: audit.all_gaps(name) for name in audit.students.attributes},
        colours=VERDICT_COLOURS,
        marks=VERDICT_MARKS,
        verdicts=VERDICT_LABELS,
    )
